"""Stopping and resuming must give the model of one unbroken run, to the last bit."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

import course_lib as cl
from course_lib.evaluation import next_token_loss
from tests.helpers import random_ids, tiny

ROWS = random_ids(40)
OPTIONS = {"batch_size": 4, "held_out": ROWS[:4], "check_every": 3, "seed": 5}


def noisy(model, batch):
    """It draws random numbers in the held-out checks too."""
    return next_token_loss(model, batch) * (1 + torch.rand(()))


def trainer(objective=noisy):
    return cl.Trainer(tiny(layers=1, dropout=0.2), ROWS, 7, objective=objective, **OPTIONS)


def assert_unbroken(run):
    model = tiny(layers=1, dropout=0.2)
    assert run.history == cl.train(model, ROWS, 7, objective=noisy, progress=False, **OPTIONS)
    assert all(map(torch.equal, run.model.parameters(), model.parameters()))


def test_the_steps_are_those_of_a_plain_loop():
    model, generator, losses = tiny(dropout=0.2).train(), torch.Generator().manual_seed(5), []
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.01, fused=True)
    torch.manual_seed(5)
    for rate in (3e-3, 0.55 * 3e-3, 3e-4):
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        loss = next_token_loss(model, ROWS[torch.randint(40, (16,), generator=generator)])
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        losses.append(loss.item())
    run = cl.Trainer(tiny(dropout=0.2), ROWS, 3, seed=5)
    assert run.run(progress=False).loss == pytest.approx(losses, abs=1e-6)
    torch.testing.assert_close(run.model.state_dict(), model.state_dict())


def test_sittings_equal_one_run_whatever_happens_between_them():
    run = trainer()
    for steps, done in ((0, 0), (1, 1), (2, 3), (2, 5), (99, 7), (None, 7)):
        torch.rand(3)
        before = torch.get_rng_state()
        run.run(steps, progress=False)
        assert run.done == done and not run.model.training
        assert torch.equal(torch.get_rng_state(), before)
    assert_unbroken(run)
    with pytest.raises(cl.InputError, match="steps is -1"):
        run.run(-1)


@pytest.mark.parametrize("at", [1, 2, 4, 5, 10])  # the fourth and tenth calls are held-out checks
def test_an_interrupt_while_measuring_a_loss_loses_nothing(at):
    calls = []

    def interrupted(model, batch):
        calls.append(noisy(model, batch))
        if len(calls) == at:
            signal.raise_signal(signal.SIGINT)
        return calls[-1]

    run = trainer(interrupted)
    with pytest.raises(KeyboardInterrupt):
        run.run(progress=False)
    run.run(progress=False)
    assert_unbroken(run)


def test_an_interrupt_while_the_weights_move_waits_for_the_end_of_the_step():
    run, handler = trainer(), signal.getsignal(signal.SIGINT)
    with register_optimizer_step_post_hook(lambda *_: signal.raise_signal(signal.SIGINT)):
        for done in range(1, 8):
            with pytest.raises(KeyboardInterrupt):
                run.run(progress=False)
            assert run.done == done and signal.getsignal(signal.SIGINT) is handler
    run.run(progress=False)
    assert_unbroken(run)


def test_it_trains_in_another_thread():
    run = trainer()
    with ThreadPoolExecutor() as pool:
        pool.submit(run.run, progress=False).result()
    assert_unbroken(run)


def test_any_module_trains_on_an_iterator_of_batches():
    line, x = torch.nn.Linear(1, 1), torch.linspace(-1, 1, 8)[:, None]
    options = {"objective": lambda model, x: (model(x) - 2 * x).square().mean(), "progress": False}
    cl.train(line, iter([x] * 200), 200, learning_rate=0.1, weight_decay=0, **options)
    assert line.weight.item() == pytest.approx(2, abs=0.01)
    with pytest.raises(cl.InputError, match="ran out at step 2"):
        cl.train(line, iter([x] * 2), 3, **options)
