"""The plain GPT equals the instrumented model, and GPT-2 as transformers runs it."""

import ast
import inspect
import math

import pytest
import torch

import course_lib as cl
from course_lib import plain
from tests.helpers import close, random_ids, reference_model, tiny


@pytest.mark.parametrize(
    "changes",
    [
        {"activation": "gelu_tanh"},
        {"activation": "relu", "norm_eps": 0.1, "tie_embeddings": False},
        {"kept_neurons": [[0, 5], [1, 2], [7, 9]], "dropout": 0.5},
    ],
)
@pytest.mark.parametrize("shape", [(1, 1), (3, 48)])
def test_it_gives_the_models_logits(changes, shape):
    model, ids = tiny(head_size=5, **changes), random_ids(*shape)
    gpt = cl.to_plain(model)
    close(gpt(ids), model(ids))
    assert sum(p.numel() for p in gpt.parameters()) == cl.accounting.total_parameters(model.config)


def test_its_defaults_are_gpt2s(tmp_path):
    theirs, ids = reference_model("gpt2"), random_ids()
    theirs.save_pretrained(tmp_path)
    gpt = plain.GPT(vocab_size=50, max_seq_len=64, d_model=32, n_layers=2, n_heads=4, d_ff=128)
    gpt.load_state_dict(cl.to_plain(cl.load(tmp_path)).state_dict())
    expected = theirs(ids, labels=ids)
    close(gpt(ids), expected.logits)
    close(plain.next_token_loss(gpt, ids), expected.loss)


@pytest.mark.pretrained
def test_it_runs_distilgpt2():
    model = cl.load("distilbert/distilgpt2")
    ids, gpt = torch.tensor([model.tokenizer.encode("The cat sat on the")]), cl.to_plain(model)
    close(gpt(ids), model(ids), 1e-3)
    assert torch.equal(plain.generate(gpt, ids, 5), cl.generate(model, ids, 5))


def test_a_new_one_starts_near_uniform_learns_and_samples():
    torch.manual_seed(0)
    gpt, ids = plain.GPT(50, 8, 16, 2, 2, 32), random_ids(1)
    assert plain.next_token_loss(gpt, ids).item() == pytest.approx(math.log(50), abs=0.1)
    assert plain.generate(gpt, ids, 3, temperature=1)[0, 9:].unique().numel() > 1
    optimizer = torch.optim.AdamW(gpt.parameters(), lr=0.02)
    for _ in range(60):
        optimizer.zero_grad()
        plain.next_token_loss(gpt, ids).backward()
        optimizer.step()
    assert torch.equal(plain.generate(gpt, ids[:, :1], 8), ids)


def test_training_it_leaves_the_model_alone():
    model = tiny(head_size=5)
    for parameter in cl.to_plain(model).parameters():
        parameter.data.zero_()
    close(model(random_ids()), tiny(head_size=5)(random_ids()))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"positions": "rope", "head_size": 6}, "positions is 'rope'"),
        ({"activation": "swiglu"}, "activation"),
        ({"kv_heads": 2}, "share keys"),
        ({"kept_heads": [[0], [1], [2]]}, "heads do not add up"),
        ({"kept_neurons": [[0], [1], [2, 3]]}, "neurons"),
        ({"recurrent": True}, "recurrent"),
    ],
)
def test_another_architecture_is_refused(changes, cause):
    with pytest.raises(cl.ConfigError, match=cause):
        cl.to_plain(tiny(**{"head_size": 5} | changes))


def test_it_imports_only_torch():
    nodes = list(ast.walk(ast.parse(inspect.getsource(plain))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert {module.partition(".")[0] for module in modules} == {"torch"}
