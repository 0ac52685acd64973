"""A traced graph must be right on batches of other shapes, with padding on either side."""

import pytest
import torch
from torch.export import Dim

import course_lib as cl
from tests.helpers import KINDS, close, random_ids, tiny

FAMILIES = KINDS | {
    "sinusoidal": {"positions": "sinusoidal", "tie_embeddings": False},
    "adjacent pairs": {"positions": "rope", "rope_pairs": "adjacent"},
    "translator": {"task": "translate", "encoder_layers": 1, "target_vocab_size": 30},
}
CUT = {"heads": {0: [1], 1: range(4)}, "neurons": {0: range(24), 1: [3]}}
CASES = [(family, False) for family in FAMILIES if family != "no residuals"]
CASES += [(family, True) for family in ("llama", "alibi", "classifier", "translator")]


def padded(batch, tokens):
    keep = torch.ones(batch, tokens, dtype=torch.bool)
    keep[0, : tokens // 3] = keep[-1, tokens - tokens // 4 :] = False
    return random_ids(batch, tokens, seed=tokens), keep


def source_for(model, batch, tokens):
    return (
        dict(zip(("source", "source_keep"), padded(batch, tokens + 2))) if model.translates else {}
    )


def made(family, pruned):
    model = tiny(layers=2, **FAMILIES[family])
    return cl.pruning.prune(model, CUT) if pruned else model


def assert_agrees(graph, model, shapes):
    for shape in shapes:
        inputs, source = padded(*shape), source_for(model, *shape)
        close(graph(*inputs, **source), model(*inputs, **source))


@pytest.mark.slow
@pytest.mark.parametrize(("family", "pruned"), CASES)
def test_export(family, pruned):
    model, ids = made(family, pruned), random_ids(2, 6)
    source, axes = source_for(model, 2, 6), {0: Dim.DYNAMIC, 1: Dim.DYNAMIC}
    program = torch.export.export(
        model,
        (ids, torch.ones_like(ids, dtype=torch.bool)),
        source,
        dynamic_shapes=dict.fromkeys(["ids", "keep", *source], axes),
    )
    assert_agrees(program.module(), model, [(2, 6), (5, 13), (1, 4), (3, 1)])


def test_export_with_no_more_than_an_example_and_without_gradients():
    model = tiny(layers=1, width=400, ffn_width=400)  # large enough for the tuned products
    with torch.no_grad():
        graph = torch.export.export(model, (random_ids(2, 6), torch.ones(2, 6) == 1)).module()
    assert_agrees(graph, model, [(2, 6)])


@pytest.mark.slow
@pytest.mark.parametrize(("family", "pruned"), CASES)
def test_compile_gives_one_graph(family, pruned):
    torch.compiler.reset()
    model = made(family, pruned)
    graph = torch.compile(model, fullgraph=True, backend="eager")
    assert_agrees(graph, model, [(2, 6), (5, 13), (3, 7)])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The tensor attributes")
def test_the_lstm_traces_as_far_as_torchs_own_lstm_does():
    model = tiny(layers=2, recurrent=True, positions="none")
    axes = {0: Dim.DYNAMIC}
    program = torch.export.export(model, padded(2, 6), dynamic_shapes=(axes, axes))
    assert_agrees(program.module(), model, [(2, 6), (5, 6)])
    with torch._dynamo.config.patch(allow_rnn=True):
        graph = torch.compile(model, fullgraph=True, backend="eager")
        assert_agrees(graph, model, [(2, 6), (5, 13)])


@pytest.mark.slow
def test_compile_with_the_default_backend():
    torch.compiler.reset()
    model = cl.pruning.prune(tiny(layers=1, **FAMILIES["llama"]), heads={0: [1]})
    with torch.no_grad():
        assert_agrees(torch.compile(model, fullgraph=True, dynamic=True), model, [(2, 6), (5, 13)])
