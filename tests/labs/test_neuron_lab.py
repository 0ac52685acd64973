import gc
import weakref

import pytest
import torch

import course_lib as cl
from course_lib.labs import HeadLab, NeuronLab, release_models
from course_lib.labs.models import MENU, STORY
from course_lib.labs.neuron_lab import NEURON_RANKING_LABELS
from tests.helpers import close
from tests.labs.helpers import click, controls, move, shown_value, story_model


def panel(lab, title):
    return next(each for each in lab.scene.panels if each.title.startswith(title))


def table(lab):
    return {name: values for name, *values in panel(lab, "Loss and size").rows}


@pytest.mark.parametrize("by", NEURON_RANKING_LABELS.values())
def test_all_that_is_shown_equals_a_fresh_masked_run(storyteller, by):
    lab = NeuronLab(storyteller, by=by, percent=90, layer=2, focus=(2, 1))
    move(lab, "percent", 75)
    move(lab, "layers", (0, 1))
    ids = torch.tensor([storyteller.tokenizer.encode(STORY)])
    cut = cl.pruning.score(storyteller, ids, by=by).lowest(0.75, [0, 1])
    assert lab.cut == cut

    probe = cl.pruning.mask(neurons=cut) + cl.Probe("layers.2.*")
    chances = storyteller(ids, probe=probe)[0, -1].softmax(-1)
    bars, neurons = panel(lab, "Next token"), panel(lab, "Layer 2’s neurons, cut")
    close(bars.series["cut"][0], chances[storyteller.tokenizer.encode("french")[1]])
    shown = [int(label) for label in neurons.columns]
    close(neurons.values, probe.seen["layers.2.ffn.neurons"][0][:, shown])
    weights = panel(lab, "Layer 2, head 1, cut").values.nan_to_num()
    close(weights, probe.seen["layers.2.attention.weights"][0, 1])
    assert not torch.equal(weights, panel(lab, "Layer 2, head 1, uncut").values.nan_to_num())
    losses = [cl.evaluation.loss(storyteller, ids, each) for each in (None, probe)]
    assert table(lab)["loss"] == [f"{loss:.2f}" for loss in losses]
    assert table(lab)["parameters"] == ["166k", "117k"]  # 384 neurons of 64 + 1 + 64 each


def test_a_click_cuts_one_neuron_or_spares_it_from_the_slider(storyteller):
    lab = NeuronLab(storyteller, layers=(1, 1))
    neuron = int(panel(lab, "Layer 1’s neurons, uncut").columns[3])
    click(lab, "paint", (0, 3), (1, 3))
    assert lab.cut == {1: [neuron]}
    assert panel(lab, "Layer 1’s neurons, cut").values.isnan().all(dim=0).nonzero().tolist() == [
        [3]
    ]
    assert len(lab.set(percent=100).cut[1]) == 256  # it stays cut, wherever the slider goes
    click(lab, "paint", (0, 3))
    for percent in (100, 0, 100):
        assert neuron not in lab.set(percent=percent).cut.get(1, [])
    click(lab, "paint", (0, 3))
    assert len(lab.cut[1]) == 256 and lab.settings.clicked == set()


def test_clicked_alone_goes_against_the_slider_as_it_stands(storyteller):
    by_index = {"by": "index", "percent": 50, "layers": (0, 0)}  # which cuts 128 to 255
    expected = {0: [3, *range(128, 255)]}
    assert NeuronLab(storyteller, clicked=[(0, 3), (0, 255)], **by_index).cut == expected
    assert NeuronLab(storyteller, **by_index).set(clicked=[(0, 3), (0, 255)]).cut == expected


def test_the_pages_reach_every_neuron_once(storyteller):
    lab = NeuronLab(storyteller)
    pages = range(1, controls(lab)["page"].high + 1)
    seen = [label for page in pages for label in lab.set(page=page).scene.panels[0].columns]
    assert sorted(map(int, seen)) == list(range(256))


def test_only_later_layers_attention_is_shown(storyteller):
    lab = NeuronLab(storyteller, layers=(1, 2))
    assert (panel(lab, "Later").first_layer, len(panel(lab, "Later").maps)) == (2, 1)
    assert "No attention comes after" in lab.set(layers=(2, 2)).scene.notices[0]


def test_the_sliders_follow_the_model(storyteller):
    lab = NeuronLab({"three": storyteller, "five": story_model(layers=5)}, clicked=[(2, 7)])
    move(lab, "model", "five")
    assert shown_value(lab, "layers") == (0, 4) and lab.cut == {}
    lab.set(layer=4).reset()
    assert controls(lab)["layer"].high == 2 and lab.cut == {2: [7]}
    for change in ({"layers": (2, 1)}, {"layers": (0, 3)}, {"layer": 3}, {"clicked": [(0, 256)]}):
        with pytest.raises(cl.InputError):
            lab.set(**change)


def test_a_layer_with_no_neurons_left():
    lab = NeuronLab(story_model(kept_neurons=[[], [3, 8]]), percent=50)
    assert "no neurons" in lab.scene.notices[0] and table(lab)["neurons"] == ["2", "1"]


def test_released_labs_free_a_downloaded_model_and_go_on_working(monkeypatch):
    monkeypatch.setattr("course_lib.labs.models.subject.load", lambda name: story_model())
    downloaded, own = story_model(), story_model(layers=1)
    downloaded.hub_id = "owner/model"
    labs, alive = (
        [HeadLab(downloaded), NeuronLab(downloaded), HeadLab(own)],
        weakref.ref(downloaded),
    )
    del downloaded
    gc.collect()
    assert alive() is not None
    release_models()
    assert alive() is None and labs[2].model is own
    assert labs[1].set(percent=50).cut and labs[0].set(off=[(1, 1)]).scene.panels


@pytest.mark.pretrained
@pytest.mark.parametrize("name", [name for name in MENU if "/" in name])
def test_each_model_on_the_menu(name):
    lab = NeuronLab(name, "The capital of France is [MASK].", percent=50)
    assert not torch.equal(*lab.scene.panels[2].series.values())
    assert lab.model.hub_id == name
    for text in ["a", "我爱你", "word " * 5000]:
        move(lab, "text", text)
        assert lab.error is None and lab.cut
