import copy

import pytest
import torch

import course_lib as cl
from course_lib.labs.models import MENU, STORY, Experiment
from course_lib.labs.sublayer_lab import PARTS, SublayerLab, read
from tests.helpers import close, tiny

OFF = [(0, "ffn"), (2, "attention")]


def small(**changes):
    model = tiny(vocab_size=200, **changes)
    with_words = cl.build(model.config, cl.data.story_tokenizer())
    with_words.load_state_dict(model.state_dict())
    return with_words


def silenced(model, off):
    """A copy in which these sublayers' last matrix and bias are zero: skipping with no probe."""
    model = copy.deepcopy(model).requires_grad_(False)
    for layer, part in off:
        block = model.stack.layers[layer]
        for parameter in (block.ffn.down if part == "ffn" else block.attention.out).parameters():
            parameter.zero_()
    return model


def titles(lab):
    return [panel.title.partition(":")[0] for panel in lab.scene.panels[1:]]


@pytest.mark.parametrize("changes", [{}, {"norm_place": "post"}, {"residuals": False}])
def test_a_reading_is_that_of_a_model_with_those_sublayers_silenced(changes):
    model = small(**changes)
    experiment = Experiment(model, STORY)
    reading, reference = read(experiment, OFF), silenced(model, OFF)
    ids = torch.tensor([experiment.ids])
    close(reading.lens, cl.inspection.logit_lens(reference, ids)[:, 0].softmax(dim=-1))
    assert reading.loss == pytest.approx(cl.evaluation.loss(reference, ids), abs=1e-4)
    assert reading.shares.isfinite().all()


def test_a_classifiers_loss_is_on_the_whole_models_answer():
    model = small(task="classify", causal=False, labels=("no", "yes", "maybe"))
    experiment = Experiment(model, STORY)
    ids = torch.tensor([experiment.ids])
    chances = silenced(model, OFF)(ids)[0].softmax(dim=-1)
    reading = read(experiment, OFF)
    close(reading.lens[-1], chances)
    assert reading.loss == pytest.approx(-chances[model(ids).argmax()].log().item(), abs=1e-4)
    assert "Class" in titles(SublayerLab(model, off=OFF))


def test_a_share_is_the_change_in_the_stream_over_the_new_stream(storyteller):
    experiment, probe = Experiment(storyteller, STORY), cl.Probe("layers.1.*")
    storyteller(torch.tensor([experiment.ids]), probe=probe)
    old, new = probe.seen["layers.1.middle"], probe.seen["layers.1.output"]
    close(read(experiment).shares[1, 1], ((new - old).norm(dim=-1) / new.norm(dim=-1)).median())


def test_with_everything_off_the_lens_never_moves(storyteller):
    everything = [(layer, part) for layer in range(3) for part in PARTS]
    lens = read(Experiment(storyteller, STORY), everything).lens
    close(lens, lens[:1].expand_as(lens))


def test_a_stroke_switches_off_unless_all_of_it_is_off(storyteller):
    lab = SublayerLab(storyteller)
    lab.on_event({"action": "paint", "cells": [[1, 2]]})
    assert lab.settings.off == {(2, "ffn")}
    assert lab.scene.panels[0].values.isnan().nonzero().tolist() == [[1, 2]]
    stroke = {"action": "paint", "cells": [[1, 2], [0, 2]]}
    lab.on_event(stroke)
    assert lab.settings.off == {(2, "ffn"), (2, "attention")}
    lab.on_event(stroke)
    assert not lab.settings.off


def test_a_new_text_keeps_the_switches_and_a_new_model_clears_them(storyteller):
    lab = SublayerLab({"first": storyteller, "second": small(layers=1)}, off=OFF)
    lab.set(text="Leo bought tea")
    fresh = SublayerLab(storyteller, "Leo bought tea", off=OFF)
    assert lab.view.frame["panels"] == fresh.view.frame["panels"]
    assert not lab.set(model="second").settings.off


@pytest.mark.parametrize("off", [[(3, "ffn")], [(-1, "ffn")], [(0, "mlp")], [0], [("ffn", 0)], 2])
def test_a_sublayer_that_is_not_there_is_refused(storyteller, off):
    lab = SublayerLab(storyteller)
    with pytest.raises(cl.InputError):
        lab.set(off=off)
    assert not lab.settings.off


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.pretrained] * ("/" in n)) for n in MENU]
)
def test_every_model_on_the_menu_reads_texts_of_any_length(name):
    lab = SublayerLab(name, "The day was [MASK].", off=OFF)
    assert titles(lab)[0] == "Loss" and titles(lab).count("Logit lens") == 2
    assert lab.still().mimebundle()[0]
    assert lab.set(text="").scene.notices and not lab.scene.panels
    assert lab.set(text="The").scene.panels
    assert "Loss" in titles(lab) or lab.scene.notices
    assert "long" in lab.set(text="the " * 5000).scene.notices[0] and lab.scene.panels
