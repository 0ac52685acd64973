import pytest
import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

import course_lib as cl
from course_lib.labs.depth_lab import DepthLab, DepthSettings, batch, profile, spread, untrained
from tests.helpers import close


def test_spread_is_0_for_equal_rows_and_1_for_rows_that_cancel():
    row = torch.tensor([1.0, 2.0, -4.0])
    assert spread(torch.stack([row, row])) == 0
    assert spread(torch.stack([row, -row])) == 1
    assert spread(torch.stack([row.expand(2, 3), -row.expand(2, 3)])) == 0  # within each text


def test_the_two_models_differ_only_in_their_residuals():
    first, second = (untrained(DepthSettings(layers=2), on) for on in (True, False))
    close(parameters_to_vector(first.parameters()), parameters_to_vector(second.parameters()), 0)
    assert first.config.replace(residuals=False) == second.config


@pytest.mark.parametrize("residuals", [True, False])
def test_a_gradients_size_is_the_slope_of_the_loss_in_its_steepest_direction(residuals):
    settings = DepthSettings(layers=3)
    model = untrained(settings, residuals).double()
    parameters = list(model.stack.layers[1].parameters())
    loss = cl.evaluation.next_token_loss(model, batch())
    direction = parameters_to_vector(torch.autograd.grad(loss, parameters))
    moved = parameters_to_vector(parameters) + 1e-5 * direction / direction.norm()
    vector_to_parameters(moved, parameters)
    slope = (cl.evaluation.loss(model, batch()) - loss.item()) / 1e-5
    assert profile(settings, residuals).gradients[1].item() == pytest.approx(slope, rel=0.01)


def test_at_48_layers_only_residuals_keep_gradients_steady_and_tokens_apart():
    kept, lost = (
        [profile(DepthSettings(48, seed=seed), on) for seed in range(5)] for on in (True, False)
    )
    assert all(0.5 < each.gradients[0] / each.gradients[-1] < 3 for each in kept)
    assert all(each.spreads[-1] > 0.5 for each in kept)
    firsts = [each.gradients[0] for each in lost]
    assert max(firsts) > 10 * min(firsts)
    assert all(each.spreads[-1] < 1e-5 for each in lost)


def test_it_works_with_gradients_off_and_leaves_the_random_numbers_alone():
    profile.cache_clear()
    state = torch.get_rng_state()
    with torch.no_grad():
        lab = DepthLab(layers=3)
    assert torch.equal(state, torch.get_rng_state())
    for chart in lab.view.frame["panels"][:2]:
        points = [point for line in chart["series"] for point in line["points"]]
        assert len(points) == 6 and all(0 <= y <= 1 for _, y in points)
