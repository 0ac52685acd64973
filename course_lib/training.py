"""The training loop: take a batch, compute the loss and its gradient, and update the weights."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from course_lib import _released, seeds
from course_lib.errors import (
    InputError,
    TrainingError,
    check_count,
    check_flag,
    check_number,
    check_type,
)
from course_lib.evaluation import next_token_loss
from course_lib.models import check_model, mode
from course_lib.models.inputs import check_ids

Objective = Callable[[Any, Any], Tensor]  # a model's loss on a batch
__getattr__ = _released.attributes(__name__)


@dataclass(repr=False)
class History:
    """What happened at each step. `held_out` maps some steps to the validation loss."""

    loss: list[float] = field(default_factory=list)
    gradient_norm: list[float] = field(default_factory=list)  # before clipping
    learning_rate: list[float] = field(default_factory=list)
    held_out: dict[int, float] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"History({len(self.loss)} steps)"


def learning_rate_at(step: int, steps: int, peak: float, warmup: int) -> float:
    """Linear warm-up to the peak, then cosine decay to a tenth of it."""
    if step < warmup:
        return peak * (step + 1) / warmup
    done = (step - warmup) / max(steps - warmup - 1, 1)
    return peak * (0.55 + 0.45 * math.cos(math.pi * done))


def train(
    model: nn.Module,
    rows: Tensor | Iterator[Any],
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
    progress: bool = True,
) -> History:
    """Train the model in place: a `Trainer` with these arguments, run to its end."""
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


class Trainer(_released.TrainerMethods):
    """Trains the parameters that require a gradient with AdamW, in as many runs as you like.

    `rows` are token ids, (rows, tokens), from which it draws random batches. Or they are an
    iterator of batches of any kind, for any module, with an `objective(model, batch)` to match.

    It keeps the optimiser's state, its place in the schedule and its random state. However it is
    stopped, by `run(steps)` or by an interrupt, going on gives the model of one unbroken run.
    """

    uses_global_generator = True  # as dropout does; if nothing does, False leaves it untouched

    def __init__(
        self,
        model: nn.Module,
        rows: Tensor | Iterator[Any],
        steps: int = 300,
        *,
        batch_size: int = 16,
        learning_rate: float = 3e-3,
        warmup: int | None = None,  # steps; a tenth of them by default
        weight_decay: float = 0.01,
        clip: float | None = 1.0,  # the largest gradient norm that a step may use
        held_out: Tensor | None = None,  # the validation set
        check_every: int = 25,
        objective: Objective = next_token_loss,
        seed: int = 0,
    ) -> None:
        _check_data(model, rows, held_out, objective)
        _check_hyperparameters(steps, batch_size, learning_rate, warmup, weight_decay, clip)
        check_count("check_every", check_every)
        self.model, self.rows, self.held_out, self.objective = model, rows, held_out, objective
        self.steps, self.batch_size, self.check_every = steps, batch_size, check_every
        self.learning_rate, self.warmup = learning_rate, steps // 10 if warmup is None else warmup
        self.clip, self.seed = math.inf if clip is None else clip, seed
        self.optimizer = torch.optim.AdamW(
            model.parameters(), weight_decay=weight_decay, fused=True
        )
        self.history = History()
        self._generator = seeds.generator(seed)  # for batches, whatever the model draws
        self._random_states: list[Tensor] = []  # as the last whole step or check left them

    @property
    def done(self) -> int:
        """The steps taken so far."""
        return len(self.history.loss)

    def run(self, steps: int | None = None, *, progress: bool = True) -> History:
        """Take this many more steps, or all that are left. It never goes past the schedule."""
        check_flag("progress", progress)
        left = self.steps - self.done
        if steps is not None:
            check_count("steps", steps, least=0)
            left = min(left, steps)
        with self._running(left, progress) as each_step:
            self._restore_random_states()
            self._validate()  # an interrupt may have cut the last check short
            for _ in each_step:
                self.step(self._next_loss)
                self._validate()
        return self.history

    def step(self, next_loss: Callable[[], Tensor]) -> None:
        """One update of the weights. If it is interrupted, it happens in full or not at all."""
        self.optimizer.zero_grad()
        loss = next_loss()
        loss.backward()  # backpropagation: the gradient of the loss for every weight
        norm = torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.clip)
        _check_finite(loss, norm)
        rate = learning_rate_at(self.done, self.steps, self.learning_rate, self.warmup)
        self.optimizer.param_groups[0]["lr"] = rate
        with _uninterrupted():
            self.optimizer.step()  # update each weight, against its gradient
            self._record(loss.item(), norm.item(), rate)

    def measure(self, rows: Tensor) -> float:
        """The model's mean loss on these rows, as it stands. Training is not affected."""
        with mode(self.model, training=False):
            batches = rows.to(self._device).split(self.batch_size)
            losses = [self.objective(self.model, batch).item() * len(batch) for batch in batches]
        return sum(losses) / len(rows)

    def __repr__(self) -> str:
        return f"Trainer({self.done} of {self.steps} steps done)"

    @property
    def _device(self) -> torch.device:
        return next(self.model.parameters()).device

    @contextmanager
    def _running(self, steps: int, progress: bool) -> Iterator[Iterator[None]]:
        """Train mode and a progress bar. Afterwards the mode and the random state are as before."""

        def each_step() -> Iterator[None]:
            for _ in bar:
                yield
                bar.set_postfix_str(f"loss {self.history.loss[-1]:.2f}", refresh=False)

        generator = seeds.global_generator() if self.uses_global_generator else nullcontext()
        bar = tqdm(range(steps), "training", leave=False, disable=not progress, unit="step")
        with bar, generator, mode(self.model, training=True):
            try:
                yield each_step()
            finally:
                self.optimizer.zero_grad()

    def _next_loss(self) -> Tensor:
        if isinstance(self.rows, Tensor):
            places = torch.randint(len(self.rows), (self.batch_size,), generator=self._generator)
            return self.objective(self.model, self.rows[places].to(self._device))
        for batch in self.rows:
            return self.objective(self.model, batch)
        raise InputError(f"The batches ran out at step {self.done}. Pass more, or fewer steps.")

    def _validate(self) -> None:
        """Measure the validation loss, if that is due."""
        due = self.done > 0 and (self.done % self.check_every == 0 or self.done == self.steps)
        if due and self.held_out is not None and self.done not in self.history.held_out:
            loss = self.measure(self.held_out)
            with _uninterrupted():
                self.history.held_out[self.done] = loss
                self._keep_random_states()

    def _record(self, loss: float, norm: float, rate: float) -> None:
        self.history.loss.append(loss)
        self.history.gradient_norm.append(norm)
        self.history.learning_rate.append(rate)
        self._keep_random_states()

    def _keep_random_states(self) -> None:
        self._random_states = [self._generator.get_state(), torch.get_rng_state()]
        if (device := self._device).type != "cpu":
            self._random_states.append(torch.get_device_module(device).get_rng_state(device))

    def _restore_random_states(self) -> None:
        if not self._random_states:
            self._generator = seeds.generator(self.seed)
            if self.uses_global_generator:
                torch.manual_seed(self.seed)
            return
        for_batches, on_the_cpu, *on_the_device = self._random_states
        self._generator.set_state(for_batches)
        if self.uses_global_generator:
            torch.set_rng_state(on_the_cpu)
            for state in on_the_device:
                torch.get_device_module(self._device).set_rng_state(state, self._device)


def check_learning_rate(rate: float) -> None:
    """Refuse a learning rate that is not positive."""
    check_number("learning_rate", rate, "a number above 0, such as 3e-3", lambda x: x > 0)


def _check_hyperparameters(
    steps: int, batch_size: int, rate: float, warmup: int | None, decay: float, clip: float | None
) -> None:
    check_count("steps", steps)
    check_count("batch_size", batch_size, most=1_000_000)
    check_learning_rate(rate)
    check_number("weight_decay", decay, "a number of 0 or more", lambda x: x >= 0)
    if warmup is not None:
        check_count("warmup", warmup, least=0)
    if clip is not None and not (isinstance(clip, float) and clip == math.inf):
        check_number("clip", clip, "a number above 0, or None for no clipping", lambda x: x > 0)


def _check_data(model: Any, rows: Any, held_out: Any, objective: object) -> None:
    check_type("objective", objective, Callable, "a function of the model and a batch")
    check_type("model", model, nn.Module, "a model from cl.load or cl.build")
    if not any(each.requires_grad for each in model.parameters()):
        raise InputError("No parameter requires a gradient. Call model.requires_grad_(True).")
    given = [] if isinstance(rows, Iterator) else [rows]
    for ids in given if held_out is None else [*given, held_out]:
        check_model(model)
        check_ids(model.config, ids)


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
