import pytest
import torch

import course_lib as cl
from course_lib.labs.cache_size_lab import DECODERS, CacheSizeLab
from tests.helpers import random_ids, tiny
from tests.labs.helpers import controls, move


def table(lab):
    return {name: (before, after) for name, before, after in lab.scene.panels[0].rows}


def bars(lab, panel):
    shown = lab.scene.panels[panel]
    unit = {"GB": 1e9, "MB": 1e6}[shown.title[-2:]]
    return {label: round(size * unit) for label, size in zip(shown.labels, shown.series[""])}


@pytest.mark.parametrize("format", ["float32", "int8", "fp8", "int4"])
def test_it_shows_the_bytes_of_a_real_cache(format, monkeypatch):
    monkeypatch.setitem(DECODERS, "tiny", tiny(positions="rope").config)
    lab = CacheSizeLab("tiny", kv_heads=2, tokens=128, batch=2, format=format)
    cache = cl.KVCache() if format == "float32" else cl.caches.quantised(format)
    with torch.no_grad():
        tiny(positions="rope", kv_heads=2)(random_ids(2, 128), cache=cache)
    assert bars(lab, 1)["cache after"] == bars(lab, 2)[format] == cache.nbytes
    assert bars(lab, 1)["cache before"] == 2 * 3 * 4 * 6 * 128 * 2 * 2


@pytest.mark.parametrize(
    ("preset", "parameters", "bytes_a_token"),
    [
        ("Llama 2 7B", 6.74e9, 524_288),
        ("Llama 3 8B", 8.03e9, 131_072),
        ("Llama 2 70B", 69e9, 327_680),
    ],
)
def test_large_models_are_counted_and_never_built(preset, parameters, bytes_a_token, monkeypatch):
    monkeypatch.setattr(torch.nn.Module, "__init__", lambda *_, **__: pytest.fail("built a layer"))
    shown = bars(CacheSizeLab(preset, tokens=2**20, batch=256), 1)
    assert shown["parameters"] == pytest.approx(2 * parameters, rel=1e-3)
    assert shown["cache before"] == shown["cache after"] == bytes_a_token * 2**28


def test_choosing_a_model_brings_its_own_key_value_heads():
    lab = CacheSizeLab(kv_heads=1)
    for preset, own, most in (("Llama 2 70B", 8, 64), ("SmolLM2-135M", 3, 9), ("GPT-2", 12, 12)):
        move(lab, "preset", preset)
        assert (lab.settings.kv_heads, controls(lab)["kv_heads"].high) == (own, most)
        assert all(before == after for before, after in table(lab).values())
    assert lab.set(preset="Llama 2 70B", kv_heads=64).settings.kv_heads == 64


def test_a_design_that_could_not_be_run_gets_a_note():
    assert not CacheSizeLab(tokens=4096, kv_heads=8).scene.footnotes
    assert "4,096 tokens" in CacheSizeLab(tokens=8192).scene.footnotes[0]
    assert "divides 32" in CacheSizeLab(kv_heads=5).scene.footnotes[0]


@pytest.mark.parametrize(
    "bad", [{"preset": "BERT-base"}, {"kv_heads": 33}, {"tokens": 0}, {"batch": 3}, {"format": "x"}]
)
def test_a_bad_argument_is_refused_by_name(bad):
    with pytest.raises(cl.InputError, match=next(iter(bad))):
        CacheSizeLab(**bad)
