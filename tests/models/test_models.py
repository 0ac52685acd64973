from copy import deepcopy

import pytest
import torch

import course_lib as cl
from course_lib.layers import LayerCache, causal_mask, window_mask
from tests.helpers import POSITIONS, close, random_ids, tiny

TASKS = [
    {},
    {"causal": False, "task": "masked_token", "norm_place": "post"},
    {"causal": False, "task": "classify", "labels": ("a", "b", "c")},
]


@pytest.mark.parametrize("positions", POSITIONS)
@pytest.mark.parametrize("record", [[], ["*"]])
def test_the_last_token_cannot_change_earlier_outputs(positions, record):
    model, ids = tiny(positions=positions), random_ids()
    other = torch.cat([ids[:, :-1], ids[:, -1:] - 1], dim=1)
    a, b = model(ids, probe=cl.Probe(record)), model(other, probe=cl.Probe(record))
    assert torch.equal(a[:, :-1], b[:, :-1]) and not torch.equal(a, b)
    close(a, model(ids), 1e-5)


@pytest.mark.parametrize("positions", POSITIONS)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("real", [slice(0, 2), slice(3, 5)])
def test_padding_on_either_side_changes_nothing(positions, task, real):
    model, ids = tiny(positions=positions, **task), random_ids(2, 5)
    keep = torch.tensor([[False] * 5, [True] * 5])
    keep[0, real] = True
    logits = model(ids, keep=keep)
    close(logits[0, real] if logits.ndim == 3 else logits[0], model(ids[:1, real])[0])
    close(logits[1], model(ids[1:])[0])
    assert logits.isfinite().all()


@pytest.mark.parametrize("positions", POSITIONS)
@pytest.mark.parametrize("kv_heads", [4, 2])
def test_six_tokens_as_three_two_one_equal_one_pass(positions, kv_heads):
    model, ids, cache = tiny(positions=positions, kv_heads=kv_heads), random_ids(2, 6), cl.KVCache()
    keep = torch.tensor([[0, 0, 1, 1, 1, 1], [1, 1, 1, 1, 1, 1]]) == 1
    parts = zip(ids.split([3, 2, 1], 1), keep.split([3, 2, 1], 1))
    logits = torch.cat([model(some, real, cache=cache) for some, real in parts], dim=1)
    close(logits[keep], model(ids, keep)[keep])
    assert cache.nbytes == 2 * 3 * 2 * kv_heads * 6 * 6 * 4  # K and V, layers, batch, ..., float32


def test_a_cache_may_ask_to_see_the_weights():
    class Watching(LayerCache):
        wants_weights = True

        def observe(self, weights):
            self.weights = weights

    cache, probe = cl.KVCache(Watching), cl.Probe("layers.1.attention.weights")
    tiny()(random_ids(), cache=cache)
    tiny()(random_ids(), probe=probe)
    close(cache.layers[1].weights, *probe.seen.values())


def test_a_cache_that_would_mislead_is_refused():
    model, ids, cache = tiny(), random_ids(), cl.KVCache()
    model(ids, cache=cache)
    with pytest.raises(cl.InputError, match="another model"):
        tiny()(ids, cache=cache)
    with pytest.raises(cl.InputError, match="holds 2 texts"):
        model(ids[:1], cache=cache)
    with pytest.raises(cl.InputError, match="ends at 48"):
        model(random_ids(2, 40), cache=cache)
    with pytest.raises(cl.InputError, match="causal"):
        tiny(causal=False)(ids, cache=cl.KVCache())
    with pytest.raises(ZeroDivisionError):
        model(ids, cache=cache, probe=cl.Probe(edit={"layers.1.input": lambda x: 1 / 0}))
    with pytest.raises(cl.InputError, match="halfway"):
        model(ids, cache=cache)


@pytest.mark.parametrize("task", TASKS)
def test_resuming_at_a_layer_equals_the_whole_run(task):
    model, ids, probe = tiny(**task), random_ids(), cl.Probe("*.input")
    expected = model(ids, probe=probe)
    close(model(ids, resume=(2, probe.seen["layers.2.input"])), expected)


def test_logits_at_one_token():
    model, ids = tiny(), random_ids()
    close(model(ids, at=-1), model(ids)[:, -1])
    close(model(ids, at=torch.tensor([1, 4])), model(ids)[[0, 1], [1, 4]])


def test_a_mask_replaces_the_causal_rule():
    ids, everything = random_ids(), torch.ones(9, 9, dtype=torch.bool)
    close(tiny()(ids, mask=everything), tiny(causal=False)(ids))
    close(tiny(causal=False)(ids, mask=causal_mask(9)), tiny()(ids))
    alone = tiny(positions="none")
    close(alone(ids, mask=window_mask(9, 1))[:, 4:5], alone(ids[:, 4:5]))


@pytest.mark.parametrize("positions", POSITIONS)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_other_number_formats(positions, dtype):
    model, ids = tiny(positions=positions), random_ids()
    keep = (torch.arange(9) > 1).expand(2, 9)
    expected = model(ids, keep)
    for probe in (None, cl.Probe("*.weights")):
        logits = model.to(dtype)(ids, keep, probe=probe)
        assert logits.dtype == dtype
        close(logits.float(), expected, 0.15)


@pytest.mark.parametrize("positions", POSITIONS)
def test_no_tensor_is_made_on_the_default_device(positions):
    """With the default set to "meta", one that ignores the model's device breaks the run."""
    model, ids = tiny(positions=positions, kv_heads=2), random_ids()
    probe = cl.pruning.mask(heads={0: [1]}, neurons={1: [2]}) + cl.Probe("*.weights")
    expected = cl.generate(model, ids, 3, probe=probe)
    with torch.device("meta"):
        assert torch.equal(cl.generate(model, ids, 3, probe=probe), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ids": "a cat"}, "not a tensor"),
        ({"ids": torch.tensor([1, 2])}, r"\(batch, tokens\)"),
        ({"ids": torch.ones(1, 2)}, "integers"),
        ({"ids": torch.tensor([[]])}, "no tokens"),
        ({"ids": torch.tensor([[50]])}, "vocabulary of 50"),
        ({"ids": torch.tensor([[-1]])}, "vocabulary of 50"),
        ({"ids": random_ids(1, 49)}, "ends at 48"),
        ({"keep": torch.ones(2, 9)}, "boolean"),
        ({"keep": torch.ones(2, 8) == 1}, "keep has shape"),
        ({"mask": torch.ones(9, 9).tril()}, "may attend"),
        ({"mask": causal_mask(8)}, "does not fit"),
        ({"cache": True}, "KVCache"),
        ({"probe": {"heads": 1}}, "cl.Probe"),
        ({"at": 9}, "9 tokens"),
        ({"segments": torch.ones(2, 9).long()}, "0 segments"),
        ({"resume": (3, torch.zeros(2, 9, 20))}, "layer below 3"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(cl.InputError, match=message):
        tiny()(**{"ids": random_ids()} | arguments)


@pytest.mark.parametrize(
    "change",
    [
        {"width": 0},
        {"layers": 1.5},
        {"kv_heads": 3},
        {"norm": "batch"},
        {"dropout": 1},
        {"norm_eps": 0},
        {"causal": "no"},
        {"task": "masked_token"},
        {"kept_heads": [[0]]},
        {"kept_neurons": [[24], [], []]},
        {"depth": 2},
    ],
)
def test_a_config_that_makes_no_sense_is_refused(change):
    with pytest.raises(cl.ConfigError):
        tiny(**change)


def test_build_is_seeded_and_leaves_the_global_seed_alone():
    config, state = tiny().config, torch.get_rng_state()
    a, b, c = (cl.build(config, seed=seed)(random_ids()) for seed in (1, 1, 2))
    assert torch.equal(a, b) and not torch.equal(a, c)
    assert torch.equal(state, torch.get_rng_state())


def test_devices():
    assert cl.build(tiny().config, device="auto")(random_ids()).shape == (2, 9, 50)
    with pytest.raises(cl.InputError, match="no device 'tpu'"):
        cl.load("storyteller", device="tpu")


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("task", [*TASKS, {"task": "translate", "encoder_layers": 1}])
def test_a_hook_fires_on_every_module(task, tied):
    model, called = tiny(tie_embeddings=tied, **task), set()
    modules = {name for name, _ in model.named_modules()} - {"stack.layers"}
    for name in modules:
        model.get_submodule(name).register_forward_hook(lambda *_, name=name: called.add(name))
    model(random_ids(), **{"source": random_ids()} if model.translates else {})
    assert "output" in called and called == modules


def test_a_tied_head_stays_tied_in_a_copy_and_adds_no_parameter():
    model = deepcopy(original := tiny()).double()
    assert model.output.weight is model.embedding.tokens.weight is not original.output.weight
    assert not any(name.startswith("output") for name in model.state_dict())
    model.output.register_forward_hook(lambda _, __, logits: logits * 0)
    assert not model(random_ids()).any() and original(random_ids()).any()
