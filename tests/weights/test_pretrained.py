import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import hf_hub_download

import course_lib as cl
from course_lib.weights.foreign_tokenizer import read_tokenizer
from tests.helpers import assert_agrees

pytestmark = pytest.mark.pretrained

MODELS = {
    "distilbert/distilgpt2": "AutoModelForCausalLM",
    "openai-community/gpt2": "AutoModelForCausalLM",
    "HuggingFaceTB/SmolLM2-135M": "AutoModelForCausalLM",
    "google-bert/bert-base-uncased": "AutoModelForMaskedLM",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": (
        "AutoModelForSequenceClassification"
    ),
}
AWKWARD = [
    "",
    "  two spaces,\ta tab\nand a line ",
    "Café naïve ÅNGSTRÖM, don't!",
    "我爱你 🙂",
    "In 1984 it cost $1,234.56",
    "<img src=x> [MASK] <|endoftext|> $a_$",
]


@pytest.mark.parametrize("name", MODELS)
def test_a_real_model_agrees_with_transformers(name, tmp_path):
    import transformers

    ours = cl.load(name)
    theirs = getattr(transformers, MODELS[name]).from_pretrained(
        name, attn_implementation="eager", dtype=torch.float32
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    for text in AWKWARD + cl.data.prose():
        assert ours.tokenizer.encode(text) == tokenizer.encode(text)

    texts = [cl.data.prose()[0], "A short one."]
    for side in ["right"] if ours.config.task == "classify" else ["right", "left"]:
        ids, keep = ours.tokenizer.batch(texts, side)
        assert ids.shape[1] >= 32
        assert_agrees(ours, theirs, ids, keep)

    cl.save(ours, tmp_path / "copy")
    copy = cl.load(tmp_path / "copy")
    assert torch.equal(copy(ids, keep), ours(ids, keep))
    assert [copy.tokenizer.encode(t) for t in AWKWARD] == [tokenizer.encode(t) for t in AWKWARD]
    shutil.rmtree(tmp_path / "copy")


def test_gpt2s_tokenizer_from_its_older_files_and_its_labels(tmp_path):
    for name in ("vocab.json", "merges.txt"):
        shutil.copy(Path(hf_hub_download("distilbert/distilgpt2", name)), tmp_path)
    older, usual = read_tokenizer(tmp_path, {}), cl.load("distilbert/distilgpt2").tokenizer
    assert [older.encode(text) for text in AWKWARD] == [usual.encode(text) for text in AWKWARD]
    for tokenizer in (older, usual):
        assert tokenizer.labels(tokenizer.encode("我爱你 a\n")) == [
            *("我 1/2", "我 2/2", "爱 1/3", "爱 2/3", "爱 3/3", "你 1/2", "你 2/2"),
            *("␣a", "\\n"),
        ]


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M"])
def test_a_real_decoder_writes_what_transformers_writes(name):
    import transformers

    ours = cl.load(name)
    theirs = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    ids, keep = ours.tokenizer.batch(["The old bridge over the river was", "Once"], side="left")
    options = {"max_new_tokens": 8, "do_sample": False, "pad_token_id": ours.tokenizer.pad_id}
    expected = theirs.generate(ids, attention_mask=keep.long(), **options)
    for cache in (True, False, cl.KVCache()):
        assert torch.equal(cl.generate(ours, ids, 8, keep=keep, cache=cache), expected)
    assert torch.equal(cl.generate(ours, ids[:1], 8), expected[:1])  # one vector at a time


@pytest.mark.parametrize("name", [name for name in MODELS if "/gpt2" not in name])
@torch.no_grad()
def test_removal_equals_masking_in_a_real_model(name):
    model = cl.load(name)
    cut = cl.pruning.choose(model, heads=0.3, neurons=0.5, by="random", scope="model")
    cut["heads"][2], cut["neurons"][3] = range(model.config.heads), range(model.config.ffn_width)
    ids = torch.tensor([model.tokenizer.encode("The old bridge over the river was lovely.")])
    expected = model(ids, probe=cl.pruning.mask(**cut))
    assert (
        cl.pruning.prune(model, **cut)(ids) - expected
    ).abs().max() < 1e-4 * expected.abs().max()
