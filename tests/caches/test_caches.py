import weakref

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import course_lib as cl
from course_lib import caches
from course_lib.evaluation import cached_losses, token_losses
from course_lib.layers import Layout, causal_mask, window_mask
from tests.helpers import POSITIONS, close, random_ids, tiny

LOSSLESS = {
    "plain": cl.KVCache,
    "preallocated": lambda: caches.preallocated(20),
    "growing": lambda: caches.preallocated(1, grow=True),
    "wide window": lambda: caches.window(18, 2),
    "wide heavy hitters": lambda: caches.heavy_hitters(10, 10),
    "all in the tail": lambda: caches.quantised("int4"),
}
EVICTING = {
    "window": lambda: caches.window(4),
    "sinks": lambda: caches.window(3, 2),
    "heavy hitters": lambda: caches.heavy_hitters(3, 2),
}
ROUNDING = {name: lambda name=name: caches.quantised(name, group=4) for name in caches.FORMATS}
EVERY = LOSSLESS | EVICTING | ROUNDING


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def uneven(positions="rope"):
    """Grouped queries, pruned so that one layer's groups are uneven and another is empty."""
    return cl.pruning.prune(tiny(positions=positions, kv_heads=2), {0: [1], 1: range(4)})


def fed(model, ids, cache, sizes, keep=None):
    keep = torch.ones_like(ids, dtype=torch.bool) if keep is None else keep
    parts = zip(ids.split(sizes, 1), keep.split(sizes, 1))
    return torch.cat([model(*part, cache=cache) for part in parts], dim=1)


@pytest.mark.parametrize("positions", POSITIONS)
@pytest.mark.parametrize("kind", LOSSLESS)
def test_a_cache_that_has_lost_nothing_equals_no_cache(kind, positions):
    model, ids = uneven(positions), random_ids(2, 6)
    keep = torch.tensor([[0, 0, 1, 1, 1, 1], [1, 1, 1, 1, 1, 1]]) == 1
    close(fed(model, ids, LOSSLESS[kind](), [3, 2, 1], keep)[keep], model(ids, keep)[keep])
    expected = cl.generate(model, ids, 12, keep=keep, cache=False)
    assert torch.equal(cl.generate(model, ids, 12, keep=keep, cache=LOSSLESS[kind]()), expected)


@pytest.mark.parametrize("kind", EVICTING | ROUNDING)
def test_it_does_not_matter_in_what_pieces_a_text_comes(kind):
    model, ids = uneven(), random_ids(2, 15)
    singly = fed(model, ids, EVERY[kind](), 1)
    for sizes in (15, [3, 2, 1, 9], 4):
        close(fed(model, ids, EVERY[kind](), sizes), singly)
    assert (singly - model(ids)).abs().max() > 1e-4


@pytest.mark.parametrize("positions", POSITIONS)
@pytest.mark.parametrize("size", [1, 4])
def test_a_window_cache_equals_a_window_mask(positions, size):
    model, ids = uneven(positions), random_ids(2, 12)
    close(model(ids, cache=caches.window(size)), model(ids, mask=window_mask(12, size)))


def test_sinks_stay_in_view():
    model, ids = tiny(), random_ids(2, 12)
    visible = window_mask(12, 3) | (causal_mask(12) & (torch.arange(12) < 2))
    close(model(ids, cache=caches.window(3, 2)), model(ids, mask=visible))


@pytest.mark.parametrize("positions", ["rope", "alibi"])
def test_positions_go_by_slot(positions):
    """With one layer, keys know nothing of the past: it is as if the middle had never been."""
    model, ids = tiny(positions=positions, layers=1), random_ids(2, 200)
    without_middle = torch.cat([ids[:, :2], ids[:, -5:]], dim=1)
    close(model(ids, cache=caches.window(5, 2), at=-1), model(without_middle, at=-1))


@pytest.mark.parametrize("kind", EVICTING)
@pytest.mark.parametrize("real", [slice(None, 3), slice(-3, None)], ids=["right", "left"])
def test_padding_changes_nothing_that_is_evicted(kind, real):
    model, ids, keep = uneven(), random_ids(2, 9), torch.ones(2, 9, dtype=torch.bool)
    keep[0], keep[0, real] = False, True
    rest, cache = random_ids(2, 8, seed=1), EVERY[kind]()
    model(ids, keep, cache=cache)
    alone = model(torch.cat([ids[:1, real], rest[:1]], dim=1), cache=EVERY[kind]())
    close(model(rest, cache=cache)[0], alone[0, 3:])


def test_heavy_hitters_by_hand():
    cache = caches.HeavyHitterCache(size=1, recent=2)
    rows = [[1], [0.1, 0.9], [0.1, 0.8, 0.1], [0.0, 1.0, 0.0], [0.3, 0.3, 0.4]]
    held = []
    for position, row in enumerate(rows):
        x = torch.full((1, 1, 1, 2), float(position))
        keys, _, layout = cache.update(x, x, Layout.of(torch.zeros(1, 1), first=position))
        cache.observe(torch.tensor(row).view(1, 1, 1, -1))
        assert keys[0, 0, :, 0].tolist() == layout.positions[0].tolist()
        held.append(layout.positions[0].tolist())
    # Token 0 has had 1.2 against token 1's 1.7; then token 2 has had 1.1 against the same 1.7.
    assert held[2:] == [[0, 1, 2], [1, 2, 3], [1, 3, 4]]


def test_a_stride_evicts_a_whole_pass_at_once():
    cache = caches.window(6, 2, stride=3)
    tiny()(random_ids(1, 14), cache=cache)
    assert cache.layers[0].layout.positions.tolist() == [[0, 1, 8, 9, 10, 11, 12, 13]]


def test_a_bundled_rope_model_writes_past_its_length_in_constant_memory():
    model, cache = cl.load("positions-rope"), caches.window(60, 4)
    ids = torch.tensor([model.tokenizer.encode("Mia grew up in")])
    sizes = [cache.nbytes for _ in cl.stream(model, ids, 250, cache=cache, stop=False)]
    assert model.config.max_length == 100 and set(sizes[60:]) == {2 * 2 * 64 * 64 * 4}
    rows = cl.data.story_ids(8, 301, seed=1)
    windowed = cached_losses(model, rows, caches.window(60, 4))
    assert windowed[:, 200:].mean() < 0.75 * token_losses(model, rows)[:, 200:].mean()


def storages(thing):
    if isinstance(thing, torch.Tensor):
        return {thing.untyped_storage().data_ptr(): thing.untyped_storage().nbytes()}
    if isinstance(thing, Layout):
        return {}
    parts = thing if isinstance(thing, list | tuple) else getattr(thing, "__dict__", {}).values()
    return {where: size for part in parts for where, size in storages(part).items()}


@pytest.mark.parametrize("kind", EVERY)
@pytest.mark.parametrize("tokens", [3, 8, 15])
def test_the_bytes_reported_are_those_of_the_memory_held(kind, tokens):
    model, cache = uneven(), EVERY[kind]()
    model(random_ids(2, tokens), cache=cache)
    assert cache.nbytes == sum(storages(list(cache.layers.values())).values())
    if kind in ROUNDING or kind == "plain":
        counted = cl.accounting.cache_bytes(
            model.config, tokens, 2, kind.replace("plain", "float32"), 4
        )
        assert cache.nbytes == sum(counted.values())


def test_the_formula_on_a_7b_model():
    counted = cl.accounting.cache_bytes(cl.accounting.PRESETS["Llama 2 7B"], 2048, format="float16")
    assert sum(counted.values()) == 2**30


@given(st.sampled_from(["int8", "int4"]), st.integers(1, 9), st.integers(0, 1), st.integers(0, 99))
def test_rounding_is_off_by_half_a_step_at_most(format, size, dim, seed):
    x = torch.randn(5, size, generator=torch.Generator().manual_seed(seed)) * torch.arange(size)
    step = (x.amax(dim, True) - x.amin(dim, True)) / {"int8": 255, "int4": 15}[format]
    slack = 1e-3 * x.abs().amax(dim, True)  # the scales are float16
    assert ((caches.quantise(x, format, dim).restore() - x).abs() <= step / 2 + slack).all()


def test_formats_by_hand():
    x = torch.tensor([-1.0, 14.0, 2.2, 0.0])
    assert caches.quantise(x, "int4").codes.tolist() == [0x0F, 0x31]
    assert caches.quantise(x, "int8").codes.tolist() == [0, 255, 54, 17]
    # FP8 has three bits of fraction: 2.2 is scaled to 70.4, between 64 and 72.
    close(caches.quantise(x, "fp8").restore(), torch.tensor([-1, 14, 72 / 32, 0]))
    for format in caches.FORMATS:
        for value in (0.0, 3.0, 1e6):
            assert caches.quantise(torch.full((3,), value), format).restore().isfinite().all()


def test_a_loud_key_channel_or_a_loud_value_token_spoils_no_other():
    keys, values, cache = (
        torch.randn(1, 1, 8, 6),
        torch.randn(1, 1, 8, 6),
        caches.QuantisedCache("int4", 8),
    )
    keys[..., 0] *= 1000
    values[:, :, 0] *= 1000
    cache.update(keys, values, Layout.of(torch.zeros(1, 8)))
    new_keys, new_values, _ = cache.update(
        keys[:, :, :1], values[:, :, :1], Layout.of(torch.zeros(1, 1))
    )
    close(new_keys[:, :, :8, 1:], keys[..., 1:], 0.2)
    close(new_values[:, :, 1:8], values[:, :, 1:], 0.2)


def test_losses_through_a_plain_cache_equal_those_without():
    model, ids = tiny(positions="rope"), random_ids(2, 150)
    close(cached_losses(model, ids, cl.KVCache()), token_losses(model, ids))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: caches.window(0), "size is 0"),
        (lambda: caches.window(2.5), "size is 2.5"),
        (lambda: caches.window(4, -1), "sinks is -1"),
        (lambda: caches.window(4, True), "sinks is True"),
        (lambda: caches.window(4, stride=5), "stride of 4 or less"),
        (lambda: caches.heavy_hitters(4, 0), "recent is 0"),
        (lambda: caches.preallocated(0), "tokens is 0"),
        (lambda: caches.quantised("int2"), "Choose from"),
        (lambda: caches.quantised("int8", group=0), "group is 0"),
    ],
)
def test_a_size_that_makes_no_sense_is_refused(make, message):
    with pytest.raises(cl.InputError, match=message):
        make()


@pytest.mark.parametrize("kind", EVERY)
def test_another_model_and_the_end_of_a_learned_table_are_refused_before_any_work(kind):
    model, ids, cache = tiny(max_length=16), random_ids(), EVERY[kind]()
    model(ids, cache=cache)
    longer = torch.cat([ids, ids[:, :1]], dim=1)
    with pytest.raises(cl.InputError, match="another model"):
        cl.stream(tiny(), longer, 2, cache=cache)
    with pytest.raises(cl.InputError, match="ends at 16"):
        cl.stream(model, longer, 8, cache=cache)
    with pytest.raises(cl.InputError, match="ends at 16"):
        model(ids, cache=cache)
    assert cl.generate(model, longer, 7, cache=cache).shape == (2, 17)  # the last is not fed


def test_what_does_not_fit_a_cache_is_refused():
    model, ids = tiny(), random_ids()
    assert cl.generate(model, ids, 4, cache=caches.preallocated(12)).shape == (2, 13)
    with pytest.raises(cl.InputError, match="13 slots, and the cache has 12"):
        cl.stream(model, ids, 5, cache=caches.preallocated(12))
    with pytest.raises(cl.InputError, match="several passes"):
        model(ids, cache=caches.window(4), probe=cl.Probe("final"))
    with pytest.raises(cl.InputError, match="Leave `mask` out"):
        model(ids, cache=caches.window(4), mask=causal_mask(9))


@pytest.mark.parametrize("kind", EVERY)
def test_no_step_keeps_the_layouts_of_all_earlier_ones_alive(kind):
    model, cache = tiny(positions="rope"), EVERY[kind]()
    steps = cl.stream(model, random_ids(1, 2), 18, cache=cache)
    layouts = [weakref.ref(cache.layers[0].layout) for _ in steps]
    assert sum(layout() is not None for layout in layouts) == 1
