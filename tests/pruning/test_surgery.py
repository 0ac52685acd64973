import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import course_lib as cl
from course_lib.pruning import mask, prune, pruned_config, zero_weights
from tests.helpers import KINDS, close, random_ids, reference_model, tiny

KEEP = torch.tensor([[0, 0, 1, 1, 1, 1], [1, 1, 1, 1, 1, 1]]) == 1


def units(count):
    some = st.sets(st.integers(0, count - 1)) | st.just(range(count))
    return st.dictionaries(st.integers(0, 2), some)


cuts = st.fixed_dictionaries(
    {"heads": units(4), "neurons": units(24), "layers": st.sets(st.integers(0, 2), max_size=2)}
)


def size(model):
    return sum(parameter.numel() for parameter in model.parameters())


@pytest.mark.parametrize("kind", KINDS)
@given(cuts)
def test_removal_equals_masking_and_counts_follow_the_formula(kind, cut):
    model, ids = tiny(**KINDS[kind]), random_ids(2, 6)
    small, expected = prune(model, **cut), model(ids, KEEP, probe=mask(**cut))
    real = KEEP if expected.ndim == 3 else slice(None)
    close(small(ids, KEEP)[real], expected[real])
    close(small(ids, KEEP, probe=cl.Probe("*.weights"))[real], expected[real])
    assert size(small) == sum(cl.accounting.parameters(pruned_config(model.config, **cut)).values())
    if model.config.causal:
        cache, parts = cl.KVCache(), zip(ids.split([3, 2, 1], 1), KEEP.split([3, 2, 1], 1))
        close(torch.cat([small(*part, cache=cache) for part in parts], 1)[real], expected[real])


@pytest.mark.parametrize("family", ["gpt2", "llama", "bert", "distilbert-classifier"])
def test_each_family_is_cut_saved_and_opened_again(family, tmp_path):
    reference_model(family).save_pretrained(tmp_path / "theirs")
    model, ids = cl.load(tmp_path / "theirs"), random_ids()
    cut = {"heads": {0: [1], 1: range(4)}, "neurons": {0: range(40), 1: [3, 7]}}
    cl.save(prune(model, **cut), tmp_path / "ours")
    close(cl.load(tmp_path / "ours")(ids), model(ids, probe=mask(**cut)))


def test_pruning_twice_goes_by_original_ids_and_survives_saving(tmp_path):
    model, ids = tiny(kv_heads=2, positions="alibi"), random_ids()
    once = prune(model, {2: [1]}, {2: [0, 1]}, layers=[0])
    cl.save(prune(once, {1: [3]}, {1: [5]}), tmp_path)  # layer 2 has become layer 1
    twice = cl.load(tmp_path)
    assert twice.config.head_ids(1) == (0, 2) and twice.config.layer_ids == (1, 2)
    assert twice.config.neuron_ids(1)[:4] == (2, 3, 4, 6)
    close(twice(ids), model(ids, probe=mask({2: [1, 3]}, {2: [0, 1, 5]}, layers=[0])))
    with pytest.raises(cl.ProbeError, match=r"no head 1\. .*\[0, 2\]"):
        prune(twice, {1: [1]})


def test_a_shared_key_goes_with_its_last_reader():
    model = tiny(kv_heads=2, attention_bias=False)
    head = 2 * 20 * 6  # rows of the queries and columns of the output; or of keys and values
    assert size(model) - size(prune(model, {0: [0, 2]})) == 2 * head
    assert size(model) - size(prune(model, {0: [0, 1]})) == 3 * head


def test_the_original_shares_nothing_with_the_result():
    model, ids = tiny().double(), random_ids()
    before = model(ids)
    for small in (prune(model), prune(model, {0: [1]}), zero_weights(model, 0.5)):
        assert small(ids).dtype == torch.float64 and not small.training
        for parameter in small.parameters():
            parameter.detach().zero_()
    assert torch.equal(model(ids), before)


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        ({"heads": {0: [4]}}, "no head 4"),
        ({"heads": {0: [-1]}}, "no head -1"),
        ({"neurons": {3: [0]}}, "no layer 3"),
        ({"layers": [-1]}, "no layer -1"),
        ({"layers": range(3)}, "all 3 layers"),
        ({"heads": 0.3}, "list of ids"),
        ({"layers": 1}, "list of layers"),
    ],
)
def test_a_cut_that_makes_no_sense_is_refused(cut, message):
    with pytest.raises(cl.CourseError, match=message):
        prune(tiny(), **cut)


def test_zeroed_weights_equal_torchs_own_magnitude_pruning():
    from torch.nn.utils.prune import l1_unstructured

    model, expected = tiny(), tiny()
    for module in expected.stack.modules():
        if isinstance(module, torch.nn.Linear):
            l1_unstructured(module, "weight", 0.4)
    sparse = zero_weights(model, 0.4)
    close(sparse(random_ids()), expected(random_ids()))
    assert size(sparse) == size(model)
    with pytest.raises(cl.InputError, match="from 0 to 1"):
        zero_weights(model, 40)
