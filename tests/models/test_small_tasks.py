"""The two tasks without words, and the three models that contest them."""

import pytest
import torch

import course_lib as cl
from course_lib.data import signals
from course_lib.models.contenders import CONTENDERS, TASKS, contender, patches


@pytest.mark.parametrize("make", [signals.series, signals.images])
def test_the_seed_alone_decides_the_examples(make):
    before = torch.get_rng_state()
    torch.testing.assert_close(make(5, seed=1), make(5, seed=1))
    assert not torch.equal(make(5, seed=1)[0], make(5, seed=2)[0])
    assert torch.equal(torch.get_rng_state(), before)
    with pytest.raises(cl.InputError, match="count"):
        make(0)


def test_the_future_continues_the_two_waves_of_the_past(monkeypatch):
    noisy, future = signals.series(50)
    monkeypatch.setattr(signals, "NOISE", 0)
    past, same_future = signals.series(50)
    assert torch.equal(future, same_future)
    assert (noisy - past).std() == pytest.approx(0.3, abs=0.02)
    # In a sum of two sines, each value is the same linear function of the four before it.
    runs = torch.cat([past, future], dim=1).double().unfold(1, 5, 1)
    rule = torch.linalg.lstsq(runs[:, :60, :4], runs[:, :60, 4:]).solution
    torch.testing.assert_close(runs[..., :4] @ rule, runs[..., 4:], atol=1e-3, rtol=0)


def test_each_image_shows_the_shape_that_its_label_names(monkeypatch):
    monkeypatch.setattr(signals, "NOISE", 0)
    images, labels = signals.images(200)
    assert labels.bincount().min() > 35
    for image, label in zip(images, labels):
        shape = image[image.any(dim=1)][:, image.any(dim=0)]
        rows, columns = shape.shape
        hollow = not shape[rows // 2 - 1 : rows // 2 + 1, columns // 2 - 1 : columns // 2 + 1].any()
        full_row = bool(shape.all(dim=1).any())
        kinds = [["cross", "plus"], ["ring", "square"]]
        assert signals.SHAPES[label] == kinds[hollow][full_row]


def test_patches_are_neighbouring_values_in_reading_order():
    image = torch.arange(256.0).view(1, 16, 16)
    assert torch.equal(patches(image)[0, 6], image[0, 4:8, 8:12].flatten())
    assert patches(torch.arange(64.0)[None])[0, 2].tolist() == [8, 9, 10, 11]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("model", CONTENDERS)
def test_a_contender_has_the_agreed_size_and_uses_all_of_it(model, task):
    net, (inputs, _) = contender(model, task), getattr(signals, task)(3)
    assert sum(each.numel() for each in net.parameters()) == pytest.approx(20_000, rel=0.01)
    answers = net(inputs)
    assert answers.shape == (3, TASKS[task])
    torch.testing.assert_close(contender(model, task)(inputs[1:2]), answers[1:2])
    assert not torch.allclose(contender(model, task, seed=1)(inputs), answers)
    answers.square().sum().backward()
    assert all(each.grad is not None for each in net.parameters())


@pytest.mark.parametrize(("model", "task"), [("gru", "series"), ("cnn", "sounds")])
def test_an_unknown_name_is_refused(model, task):
    with pytest.raises(cl.InputError, match="Choose from"):
        contender(model, task)
