"""A call that a release accepted is accepted today, and means the same."""

import json
from dataclasses import dataclass
from pkgutil import resolve_name

import ipywidgets
import pytest
import torch

import course_lib as cl
from scripts.releases import RELEASES
from scripts.releases.names import PINS, commands, parameters
from tests.helpers import close, random_ids, tiny
from tests.labs.helpers import move, shown_value

each_release = pytest.mark.parametrize("commit", RELEASES)


def pinned(commit, part):
    return json.loads((PINS / f"{commit}.json").read_bytes())[part]


def breaks(old, new):
    """Why a call written for the `old` parameters may fail with the `new`, if it may."""

    def split(written):
        end = next((i for i, each in enumerate(written) if each[0] == "*"), len(written))
        defaults = dict(each.partition("=")[::2] for each in written if each not in "*/")
        return [each.partition("=")[0] for each in written[:end]], defaults

    (old_order, old_defaults), (new_order, new_defaults) = split(old), split(new)
    if new_order[: len(old_order)] != old_order:
        return "order"
    if not old_defaults.keys() <= new_defaults.keys():
        return "gone"
    if any(default and new_defaults[name] != default for name, default in old_defaults.items()):
        return "default"
    added = new_defaults.keys() - old_defaults.keys()
    return "required" if any(name[0] != "*" and not new_defaults[name] for name in added) else None


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        (lambda a, b=1, *, c=2: 0, None),
        (lambda a=0, b=1, c=2, *, d=3, **more: 0, None),
        (lambda b=1, a=0, *, c=2: 0, "order"),
        (lambda a, *, b=1, c=2: 0, "order"),
        (lambda a, b=1: 0, "gone"),
        (lambda a, b=5, *, c=2: 0, "default"),
        (lambda a, b=1, *, c=2, d: 0, "required"),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(new, reason):
    assert breaks(["a", "b=1", "*", "c=2"], parameters(new)) == reason


@each_release
def test_every_released_name_is_there_and_takes_the_same_calls(commit):
    faults = {}
    for path, old in pinned(commit, "names").items():
        try:
            thing = resolve_name(path)
        except (ImportError, AttributeError) as error:
            faults[path] = str(error)
            continue
        if old is not None and (reason := breaks(old, parameters(thing) or [])):
            faults[path] = f"{reason}: {old} became {parameters(thing)}"
    assert faults == {}


@each_release
def test_every_released_command_takes_the_same_flags(commit):
    today = commands()
    for name, (required, *flags) in pinned(commit, "commands").items():
        assert set(flags) <= set(today[name]), name
        assert int(today[name][0].split()[0]) <= int(required.split()[0]), name


def test_a_lab_written_with_ipywidgets_as_its_controls_still_works():
    from course_lib.labs.lab import Scene, buttons
    from course_lib.labs.line_panel import Lines
    from course_lib.labs.model_lab import ModelLab, prediction_bars

    @dataclass(frozen=True)
    class Settings:
        model: str
        text: str = "Mia speaks"
        layer: int = 0
        side: str = "left"
        gain: float = 1.0

    class Mine(ModelLab):
        def __init__(self):
            first, controls = self.offer("storyteller")
            controls["text"].rows = 1
            controls["layer"] = ipywidgets.IntSlider(description="Layer")
            controls["side"] = buttons("Side", "left", "right")
            controls["gain"] = ipywidgets.FloatText(description="Gain")
            super().__init__(Settings(first), controls)

        def limits(self, settings):
            return {"layer": self.load(settings.model).config.layers - 1}

        def compute(self, settings):
            self.view.announce("Working")
            self.kept["last"] = run = self.experiment(settings.model, settings.text).before
            bars = prediction_bars(self.load(settings.model), run.probabilities, run.probabilities)
            return Scene([Lines(f"{settings.layer} {settings.side}", {"": ([0], [1])}), bars])

    lab = Mine()
    lab.controls["layer"].value = 2
    move(lab, "side", "right")
    move(lab, "gain", 2.5)
    assert lab.widget.frame["panels"][0]["title"] == "2 right" and lab.settings.gain == 2.5
    assert lab.controls["side"].value == "right" and shown_value(lab, "layer") == 2
    with pytest.raises(cl.InputError, match="from 0 to 2"):
        lab.set(layer=3)
    assert cl.labs.model_lab.ModelLab is ModelLab


def test_attention_and_the_block_keep_their_released_methods():
    model = tiny(task="translate", encoder_layers=1, positions="rope")
    block, x = model.stack.layers[1], torch.randn(2, 9, 20)
    attention, layout, source = block.attention, cl.layers.Layout.of(x), model.encode(random_ids())
    parts = attention.query, attention.key, attention.value
    q, k, v = (cl.layers.split_heads(part(x), 6) for part in parts)
    rotated = [cl.layers.rope(each, torch.arange(9)) for each in (q, k)]
    close(attention.place(q, k, layout)[:2], rotated)
    *recalled, bias, _ = attention.recall(q, k, v, layout, cl.layers.LayerCache())
    heads = attention.mix(*recalled, cl.layers.causal_mask(9), bias, cl.Probe(), None)
    close(heads, cl.layers.attend(*rotated, v, cl.layers.causal_mask(9))[0])

    y = block.add(x, attention, block.attention_norm)
    y = y + block.cross_attention.across(block.cross_norm(y), source)
    close(block.with_source(x, layout, source), y + block.ffn(block.ffn_norm(y)))


def test_a_cache_may_still_ask_for_turned_keys():
    class Mine(cl.layers.LayerCache):
        turned = True

    model, probe, cache = tiny(positions="rope"), cl.Probe("layers.0.*.keys"), cl.KVCache(Mine)
    model(random_ids(), probe=probe, cache=cache)
    close(cache.layers[0].held[0], cl.layers.rope(*probe.seen.values(), torch.arange(9)))
    assert cl.caches.PreallocatedCache.turned and not cl.layers.LayerCache().turned


def test_descend_takes_the_steps_that_train_does():
    ours, theirs, ids, done = tiny(dropout=0.2), tiny(dropout=0.2), random_ids(), []
    options = {"learning_rate": 0.01, "seed": 4, "progress": False}
    loss = cl.evaluation.next_token_loss
    old = cl.training.descend(ours, lambda: loss(ours, ids), 3, after_step=done.append, **options)
    assert old == cl.train(theirs, iter([ids] * 3), 3, **options) and done == [1, 2, 3]
