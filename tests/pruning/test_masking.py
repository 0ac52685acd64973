import pytest
import torch

import course_lib as cl
from course_lib.pruning import mask, mean_outputs
from tests.helpers import close, random_ids, tiny


@pytest.mark.parametrize("changes", [{}, {"kv_heads": 2, "activation": "swiglu"}])
def test_masking_equals_zeroing_the_columns_that_read_the_unit(changes):
    model, cut, ids = tiny(**changes), tiny(**changes), random_ids()
    cut.stack.layers[0].attention.out.weight.data[:, 6:12] = 0
    cut.stack.layers[2].ffn.down.weight.data[:, :10] = 0
    close(model(ids, probe=mask(heads={0: [1]}, neurons={2: range(10)})), cut(ids))
    assert torch.equal(model(ids), tiny(**changes)(ids))


@pytest.mark.parametrize("positions", ["rope", "alibi"])
def test_uneven_and_empty_layers_go_by_original_ids(positions):
    kept = {"kept_heads": [[1, 2, 3], [], [3]], "kept_neurons": [[0, 7], range(24), []]}
    model, ids = tiny(kv_heads=2, positions=positions, **kept), random_ids()
    assert [layer.attention.kv_of_head for layer in model.stack.layers] == [[0, 1, 1], [], [0]]
    probe = mask(heads={0: [3]}, neurons={0: [7]}) + cl.Probe(["*.heads", "*.neurons", "*.weights"])
    model(ids, probe=probe)
    assert probe.seen["layers.0.attention.heads"].any(dim=(0, 2, 3)).tolist() == [True, True, False]
    assert probe.seen["layers.0.ffn.neurons"].any(dim=(0, 1)).tolist() == [True, False]
    assert torch.equal(cl.generate(model, ids, 4), cl.generate(model, ids, 4, cache=False))
    with pytest.raises(cl.ProbeError, match=r"no head 0.*\[1, 2, 3\]"):
        model(ids, probe=mask(heads={0: [0]}))


def test_a_mean_is_over_all_tokens_and_stands_in_everywhere(storyteller):
    texts, site = ["It rained.", "Mia grew up in France."], "layers.1.attention.heads"
    ids, keep = storyteller.tokenizer.batch(texts)
    plain = cl.Probe(site)
    storyteller(ids, keep, probe=plain)
    expected = plain.seen[site][:, 2][keep].mean(dim=0)
    probe = mask(heads={1: [2]}, means=mean_outputs(storyteller, texts)) + cl.Probe(site)
    storyteller(ids, keep, probe=probe)
    close(probe.seen[site][:, 2], expected.expand(2, ids.shape[1], -1))
    close(probe.seen[site][:, 3], plain.seen[site][:, 3])


@pytest.mark.parametrize(
    ("units", "message"),
    [
        ({"heads": {0: [4]}}, "no head 4"),
        ({"heads": {0: [-1]}}, "no head -1"),
        ({"neurons": {1: [24]}}, "no neuron 24"),
        ({"heads": {3: [0]}}, "No site"),
        ({"heads": [1, 2]}, "Map each layer"),
        ({"heads": {0: 1}}, "Map each layer"),
        ({"heads": {0: [0.5]}}, "Map each layer"),
        ({"heads": {0: [True, False]}}, "Map each layer"),
        ({"heads": {0: torch.tensor([True, False])}}, "Map each layer"),
    ],
)
def test_a_unit_that_is_not_there_is_refused(units, message):
    with pytest.raises(cl.CourseError, match=message):
        tiny()(random_ids(), probe=mask(**units))
