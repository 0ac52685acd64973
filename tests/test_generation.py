import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import course_lib as cl
from course_lib.generation import choose, probabilities
from tests.helpers import POSITIONS, close, random_ids, reference_model, tiny


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
@pytest.mark.parametrize("cache", [True, False])
def test_greedy_output_equals_transformers(kind, cache, tmp_path):
    theirs, ids = reference_model(kind, eos_token_id=None), random_ids(2, 5)
    theirs.save_pretrained(tmp_path)
    keep = torch.tensor([[0, 0, 0, 1, 1], [1, 1, 1, 1, 1]])
    expected = theirs.generate(ids, attention_mask=keep, max_new_tokens=12, pad_token_id=0)
    assert torch.equal(
        cl.generate(cl.load(tmp_path), ids, 12, keep=keep == 1, cache=cache), expected
    )


@pytest.mark.parametrize("positions", POSITIONS)
@pytest.mark.parametrize("cache", [True, False])
def test_a_prompt_padded_on_the_right_goes_on_from_its_last_real_token(positions, cache):
    model, ids = tiny(positions=positions), random_ids(2, 5)
    keep = torch.tensor([[1, 1, 0, 0, 0], [1, 1, 1, 1, 1]]) == 1
    together = cl.generate(model, ids, 8, keep=keep, cache=cache)
    assert torch.equal(together[0, 5:], cl.generate(model, ids[:1, :2], 8)[0, 2:])


@given(st.floats(0.2, 3), st.integers(1, 30), st.floats(0.05, 1), st.integers(0, 99))
def test_sampling_filters_equal_transformers(temperature, top_k, top_p, seed):
    import transformers as hf

    logits = expected = torch.randn(3, 20, generator=torch.Generator().manual_seed(seed))
    for step in (
        hf.TemperatureLogitsWarper(temperature),
        hf.TopKLogitsWarper(top_k),
        hf.TopPLogitsWarper(top_p),
    ):
        expected = step(None, expected)
    close(probabilities(logits, temperature, top_k, top_p), expected.softmax(-1))


def test_draws_follow_the_probabilities_and_the_seed():
    draws = choose(torch.tensor([0.1, 0.6, 0.3]).log().expand(20_000, 3), 1.0, top_k=2)
    close(draws.bincount() / 20_000, torch.tensor([0, 2 / 3, 1 / 3]), 0.02)
    a, b, c = (cl.generate(tiny(), random_ids(), top_p=0.9, seed=seed) for seed in (1, 1, 2))
    assert torch.equal(a, b) and not torch.equal(a, c)


def test_a_text_stops_at_its_end_token(storyteller):
    prompts = ["Mia grew up in Spain. Mia speaks", "The river was wide. Tom went to the bank and"]
    ids, keep = storyteller.tokenizer.batch(prompts, side="left")
    new = cl.generate(storyteller, ids, 30, keep=keep)[:, ids.shape[1] :]
    assert storyteller.tokenizer.labels(new[0])[:4] == ["spanish", ".", "</s>", "<pad>"]
    assert new.shape[1] < 30
    assert cl.generate(storyteller, ids, 30, keep=keep, stop=False).shape[1] == ids.shape[1] + 30


def test_a_length_past_the_table_is_refused_before_any_work():
    probe = cl.Probe("final")
    with pytest.raises(cl.InputError, match="49 positions.*ends at 48"):
        cl.generate(tiny(), random_ids(), 41, probe=probe)
    assert not probe.seen
    assert cl.generate(tiny(positions="rope"), random_ids(), 45).shape == (2, 54)


@pytest.mark.parametrize(
    "option",
    [{"temperature": -1}, {"top_k": 0}, {"top_p": 0}, {"top_p": 1.5}, {"max_new_tokens": -1}],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(cl.InputError, match=next(iter(option))):
        cl.generate(tiny(), random_ids(), **option)


def test_an_encoder_cannot_generate():
    with pytest.raises(cl.InputError, match="no next token"):
        cl.generate(tiny(causal=False, task="masked_token"), random_ids())


def test_a_stream_works_only_when_asked_and_can_be_taken_up_again():
    model, ids, cache = tiny().train(), random_ids(), cl.KVCache()
    tokens = cl.stream(model, ids, 12, cache=cache)
    assert cache.length == 0
    so_far = torch.cat([ids, torch.stack([next(tokens) for _ in range(5)], dim=1)], dim=1)
    assert cache.length == 13 and model.training and torch.is_grad_enabled()
    assert torch.equal(cl.generate(model, so_far, 7, cache=cache), cl.generate(model, ids, 12))


@pytest.mark.parametrize("prompt", [random_ids(2, 12, seed=1), random_ids(), random_ids()[:, :4]])
def test_a_cache_of_another_text_is_refused(prompt):
    model, cache = tiny(), cl.KVCache()
    model(random_ids(), cache=cache)
    with pytest.raises(cl.InputError, match="does not go on from"):
        cl.generate(model, prompt, cache=cache)


def test_an_interrupt_leaves_the_model_as_it_was():
    def interrupt(x):
        raise KeyboardInterrupt

    model, ids = tiny().train(), random_ids()
    expected = cl.generate(model, ids)
    with pytest.raises(KeyboardInterrupt):
        cl.generate(model, ids, probe=cl.Probe(edit={"layers.1.input": interrupt}))
    assert model.training and torch.equal(cl.generate(model, ids), expected)


def test_streamed_text_adds_up_to_the_whole(storyteller):
    prompt = "mia grew up in spain. mia"
    pieces = list(cl.stream_text(storyteller, prompt))
    assert len(pieces) > 2 and f"<s> {prompt}{''.join(pieces)}" == cl.complete(storyteller, prompt)


def test_part_of_a_character_waits_for_the_rest():
    import tokenizers

    backend = tokenizers.ByteLevelBPETokenizer()
    backend.train_from_iterator(["a"], vocab_size=256, show_progress=False)
    tokenizer = cl.data.Tokenizer(tokenizers.Tokenizer.from_str(backend.to_str()))
    ids = tokenizer.encode("a我b")
    assert len(ids) == 5 and list(tokenizer.decode_stream(ids[1:], after=ids[:1])) == ["我", "b"]


@pytest.mark.parametrize("cached", [True, False])
def test_the_flops_of_generation_equal_torchs_count(cached):
    from torch.utils.flop_counter import FlopCounterMode

    model = tiny(kv_heads=2)
    with FlopCounterMode(display=False) as counter:  # the probe has attention written out
        cl.generate(model, random_ids(1, 5), 4, cache=cached, probe=cl.Probe("*.weights"))
    assert (
        sum(cl.accounting.generation_flops(model.config, 5, 4, cached)) == counter.get_total_flops()
    )


@pytest.mark.parametrize("cache", [True, False])
def test_a_full_length_prompt_has_room_for_one_new_token(cache):
    model, ids = tiny(), random_ids(2, 48)
    assert torch.equal(cl.generate(model, ids, 1, cache=cache)[:, -1], model(ids)[:, -1].argmax(-1))
    with pytest.raises(cl.InputError, match="49 positions"):
        cl.generate(model, ids, 2, cache=cache)


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ({"stop": "."}, "stream_text"),
        ({"stop": [13]}, "True or False"),
        ({"temperature": "1"}, "'1'"),
    ],
)
def test_an_option_of_the_wrong_type_is_refused(option, words):
    with pytest.raises(cl.InputError, match=words):
        cl.generate(tiny(), random_ids(), **option)


@pytest.mark.parametrize("options", [{}, {"cache": False}, {"temperature": 1.0}])
def test_generated_ids_can_be_trained_on(storyteller, options):
    prompt = torch.tensor([[5, 6]])
    step = next(cl.stream(storyteller, prompt, 2, **options))
    assert not step.is_inference()
    assert not cl.generate(storyteller, prompt, 2, **options).is_inference()


def test_what_the_caller_keeps_from_generation_works_with_autograd(storyteller):
    prompt, cache, probe = torch.tensor([[5, 6]]), cl.KVCache(), cl.Probe("final")
    cl.generate(storyteller, prompt, 2, cache=cache)
    cl.generate(storyteller, prompt, 2, probe=probe)
    assert not cache.layers[0].held[0].is_inference() and not probe.seen["final"].is_inference()
