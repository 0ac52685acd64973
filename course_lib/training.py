"""The training loop: take a batch, measure the loss, and nudge every weight downhill."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from course_lib.errors import InputError, TrainingError, check_count
from course_lib.evaluation import next_token_loss
from course_lib.models import Model, mode
from course_lib.models.inputs import check_ids

Objective = Callable[[Model, Tensor], Tensor]


@dataclass(repr=False)
class History:
    """What happened at each step. `held_out` maps some steps to the loss on unseen rows."""

    loss: list[float] = field(default_factory=list)
    gradient_norm: list[float] = field(default_factory=list)  # before clipping
    learning_rate: list[float] = field(default_factory=list)
    held_out: dict[int, float] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"History({len(self.loss)} steps)"


def learning_rate_at(step: int, steps: int, peak: float, warmup: int) -> float:
    """Climb to the peak in a straight line, then sink to a tenth of it along half a cosine."""
    if step < warmup:
        return peak * (step + 1) / warmup
    done = (step - warmup) / max(steps - warmup - 1, 1)
    return peak * (0.55 + 0.45 * math.cos(math.pi * done))


def train(
    model: Model,
    rows: Tensor,  # (rows, tokens)
    steps: int = 300,
    *,
    batch_size: int = 16,
    learning_rate: float = 3e-3,
    warmup: int | None = None,  # steps; a tenth of them by default
    weight_decay: float = 0.01,
    clip: float | None = 1.0,  # the largest gradient norm that a step may use
    held_out: Tensor | None = None,
    check_every: int = 25,
    objective: Objective = next_token_loss,
    seed: int = 0,
    progress: bool = True,
) -> History:
    """Train the model in place with AdamW, on random batches of `rows`."""
    trainer = Trainer(
        model,
        rows,
        steps,
        batch_size=batch_size,
        learning_rate=learning_rate,
        warmup=warmup,
        weight_decay=weight_decay,
        clip=clip,
        held_out=held_out,
        check_every=check_every,
        objective=objective,
        seed=seed,
    )
    return trainer.run(progress=progress)


def descend(
    model: nn.Module,
    next_loss: Callable[[], Tensor],  # the model's loss on its next batch
    steps: int,
    *,
    learning_rate: float,
    warmup: int | None = None,
    weight_decay: float = 0.01,
    clip: float | None = 1.0,
    after_step: Callable[[int], None] = lambda done: None,
    seed: int = 0,
    progress: bool = True,
) -> History:
    """The loop itself, for any loss. It moves the parameters that require a gradient."""
    descent = Descent(model, steps, learning_rate, warmup, weight_decay, clip)
    with descent.under_way(steps, progress) as turns:
        torch.manual_seed(seed)  # for dropout
        for _ in turns:
            descent.step(next_loss)
            after_step(descent.done)
    return descent.history


def check_learning_rate(rate: float) -> None:
    """Refuse a rate that would move nothing, or move uphill."""
    if not 0 < rate < math.inf:
        raise InputError(f"learning_rate is {rate}. Pass a number above 0, such as 3e-3.")


class Descent:
    """A model, its optimiser, and how far the two have come along a schedule of `steps`."""

    def __init__(
        self,
        model: nn.Module,
        steps: int,
        learning_rate: float,
        warmup: int | None,
        weight_decay: float,
        clip: float | None,
    ) -> None:
        check_count("steps", steps)
        warmup = steps // 10 if warmup is None else warmup
        check_count("warmup", warmup, least=0)
        check_learning_rate(learning_rate)
        if clip is not None and not clip > 0:
            raise InputError(f"clip is {clip}. Pass a number above 0, or None for no clipping.")
        self.model, self.steps, self.history = model, steps, History()
        self.learning_rate, self.warmup = learning_rate, warmup
        self.clip = math.inf if clip is None else clip
        self.optimizer = torch.optim.AdamW(
            model.parameters(), weight_decay=weight_decay, fused=True
        )

    @property
    def done(self) -> int:
        """The steps taken so far."""
        return len(self.history.loss)

    def step(self, next_loss: Callable[[], Tensor]) -> None:
        """One step downhill. If it is interrupted, it happens in full or not at all."""
        self.optimizer.zero_grad()
        loss = next_loss()
        loss.backward()  # how would the loss change if each weight grew a little?
        norm = torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.clip)
        _check_finite(loss, norm)
        rate = learning_rate_at(self.done, self.steps, self.learning_rate, self.warmup)
        self.optimizer.param_groups[0]["lr"] = rate
        with _uninterrupted():
            self.optimizer.step()  # move each weight the other way
            self._record(loss.item(), norm.item(), rate)

    @contextmanager
    def under_way(self, steps: int, progress: bool) -> Iterator[Iterator[None]]:
        """Turns for so many steps. Afterwards the mode and the random numbers are as before."""

        def turns() -> Iterator[None]:
            for _ in bar:
                yield
                bar.set_postfix_str(f"loss {self.history.loss[-1]:.2f}", refresh=False)

        bar = tqdm(range(steps), "training", leave=False, disable=not progress, unit="step")
        with mode(self.model, training=True), torch.random.fork_rng(devices=[]), bar:
            try:
                yield turns()
            finally:
                self.optimizer.zero_grad()

    def _record(self, loss: float, norm: float, rate: float) -> None:
        self.history.loss.append(loss)
        self.history.gradient_norm.append(norm)
        self.history.learning_rate.append(rate)


class Trainer(Descent):
    """`train`, with the same options, in as many sittings as you like.

    It keeps the optimiser's state, its place in the schedule and its random numbers. However it is
    stopped, by `run(steps)` or by an interrupt, going on gives the model of one unbroken run.
    """

    model: Model

    def __init__(
        self,
        model: Model,
        rows: Tensor,  # (rows, tokens)
        steps: int = 300,
        *,
        batch_size: int = 16,
        learning_rate: float = 3e-3,
        warmup: int | None = None,
        weight_decay: float = 0.01,
        clip: float | None = 1.0,
        held_out: Tensor | None = None,
        check_every: int = 25,
        objective: Objective = next_token_loss,
        seed: int = 0,
    ) -> None:
        for ids in [rows] if held_out is None else [rows, held_out]:
            check_ids(model.config, ids)
        check_count("batch_size", batch_size)
        check_count("check_every", check_every)
        super().__init__(model, steps, learning_rate, warmup, weight_decay, clip)
        self.rows, self.held_out, self.objective = rows, held_out, objective
        self.batch_size, self.check_every, self.seed = batch_size, check_every, seed
        self._dice = torch.Generator()  # for batches, whatever the model draws
        self._random_states: list[Tensor] = []  # as the last whole step or check left them

    def run(self, steps: int | None = None, *, progress: bool = True) -> History:
        """Take this many more steps, or all that are left. It never goes past the schedule."""
        left = self.steps - self.done
        if steps is not None:
            check_count("steps", steps, least=0)
            left = min(left, steps)
        with self.under_way(left, progress) as turns:
            self._restore_random_states()
            self._check()  # an interrupt may have cut the last one short
            for _ in turns:
                self.step(self._next_loss)
                self._check()
        return self.history

    def measure(self, rows: Tensor) -> float:
        """The model's mean loss on these rows, as it stands. Training is not affected."""
        with mode(self.model, training=False):
            batches = rows.to(self.model.device).split(self.batch_size)
            losses = [self.objective(self.model, batch).item() * len(batch) for batch in batches]
        return sum(losses) / len(rows)

    def __repr__(self) -> str:
        return f"Trainer({self.done} of {self.steps} steps done)"

    def _next_loss(self) -> Tensor:
        places = torch.randint(len(self.rows), (self.batch_size,), generator=self._dice)
        return self.objective(self.model, self.rows[places].to(self.model.device))

    def _check(self) -> None:
        """Measure the held-out loss, if that is due."""
        due = self.done > 0 and (self.done % self.check_every == 0 or self.done == self.steps)
        if due and self.held_out is not None and self.done not in self.history.held_out:
            loss = self.measure(self.held_out)
            with _uninterrupted():
                self.history.held_out[self.done] = loss
                self._keep_random_states()

    def _record(self, loss: float, norm: float, rate: float) -> None:
        super()._record(loss, norm, rate)
        self._keep_random_states()

    def _keep_random_states(self) -> None:
        self._random_states = [self._dice.get_state(), torch.get_rng_state()]
        if (device := self.model.device).type != "cpu":
            self._random_states.append(torch.get_device_module(device).get_rng_state(device))

    def _restore_random_states(self) -> None:
        if not self._random_states:
            self._dice.manual_seed(self.seed)
            torch.manual_seed(self.seed)  # for dropout
            return
        for_batches, on_the_cpu, *on_the_device = self._random_states
        self._dice.set_state(for_batches)
        torch.set_rng_state(on_the_cpu)
        for state in on_the_device:
            torch.get_device_module(self.model.device).set_rng_state(state, self.model.device)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C, or a kernel's interrupt, until the end. Only the main thread gets one."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    held = []
    signal.signal(signal.SIGINT, lambda *arguments: held.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            handler(*held[0])


def _check_finite(loss: Tensor, norm: Tensor) -> None:
    if not norm.isfinite():
        raise TrainingError(
            f"Training has diverged: the loss is {loss.item():.3g} and its gradient is not finite. "
            "Build the model again, and use a lower learning_rate or a longer warmup."
        )
