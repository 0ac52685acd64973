"""The scale lab's numbers agree with theory, with autograd and with torch's distributions."""

import math

import pytest
import torch

from course_lib.errors import InputError
from course_lib.labs.scale_lab import HEAD_SIZES, KEYS, Sample, ScaleLab, ScaleSettings
from tests.labs.helpers import move


def shown(lab):
    return [(panel.title, panel.content()) for panel in lab.scene.panels]


@pytest.mark.parametrize("head_size", HEAD_SIZES)
@pytest.mark.parametrize("sigma", [0.5, 2.0])
def test_variance_follows_the_formula(head_size, sigma):
    scaled, unscaled = (Sample.draw(ScaleSettings(head_size, sigma, on)) for on in (True, False))
    assert scaled.variance == pytest.approx(sigma**4, rel=0.2)
    assert unscaled.variance == pytest.approx(head_size * scaled.variance)


def test_entropy_is_that_of_a_categorical_distribution():
    sample = Sample.draw(ScaleSettings(16, 1.0, False))
    expected = torch.distributions.Categorical(logits=sample.scores).entropy().mean()
    assert sample.entropy == pytest.approx(expected.item())


def test_gradient_is_the_median_trace_of_the_jacobian():
    sample = Sample.draw(ScaleSettings(16, 1.0, False))
    jacobians = torch.vmap(torch.func.jacrev(lambda row: row.softmax(dim=0)))(sample.scores)
    traces = jacobians.diagonal(dim1=1, dim2=2).sum(dim=1)
    assert sample.gradient == pytest.approx(traces.median().item())


def test_equal_weights_give_the_numbers_in_the_caption():
    flat = Sample(torch.zeros(3, KEYS))
    assert flat.entropy == pytest.approx(math.log(KEYS))
    caption = ScaleLab().scene.panels[1].caption
    assert f"{flat.entropy:.2f}" in caption and f"{flat.gradient:.2f}" in caption


def test_ranked_weights_are_sorted_within_each_row():
    sample = Sample(torch.tensor([[0.1, 0.7, 0.2], [0.5, 0.1, 0.4]]).log())
    assert sample.ranked.tolist() == pytest.approx([0.6, 0.3, 0.1])


def test_small_inputs_can_stand_in_for_the_scaling():
    small, scaled = ScaleSettings(256, 0.25, False), ScaleSettings(256, 1.0, True)
    torch.testing.assert_close(Sample.draw(small).weights, Sample.draw(scaled).weights)


@pytest.mark.parametrize("settings", [(1024, 4.0, False), (1, 0.1, True)])
def test_extreme_settings_stay_finite(settings):
    sample = Sample.draw(ScaleSettings(*settings))
    assert all(map(math.isfinite, (sample.variance, sample.entropy, sample.gradient)))
    assert sample.weights.sum(dim=-1).tolist() == pytest.approx([1] * len(sample.scores))


def test_the_scene_depends_on_the_settings_alone():
    wandered = ScaleLab().set(head_size=1024, sigma=3.0).set(head_size=8, sigma=0.5, scaled=True)
    torch.manual_seed(123)
    state = torch.get_rng_state()
    assert shown(ScaleLab(8, 0.5, True)) == shown(wandered)
    assert torch.equal(state, torch.get_rng_state())


def test_before_stays_put_and_after_can_match_it():
    lab = ScaleLab()
    before, _, after, _ = shown(lab)
    assert before[1] != after[1]
    move(lab, "scaled", True)
    assert shown(lab)[0] == before
    assert shown(lab)[2][1] == before[1]


@pytest.mark.parametrize(
    "bad", [{"head_size": 0}, {"sigma": -1.0}, {"sigma": math.nan}, {"scaled": "yes"}]
)
def test_bad_settings_are_refused_by_name(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        ScaleLab(**bad)
