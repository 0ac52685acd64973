"""Exercises for lesson 04."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

import course_lib as cl
from course_lib.teaching.exercises import Exercise


def my_swiglu(
    x: torch.Tensor, w_gate: torch.Tensor, w_up: torch.Tensor, w_down: torch.Tensor
) -> torch.Tensor:
    gate = F.silu(x @ w_gate)  # (tokens, neurons)
    neurons = gate * (x @ w_up)  # number by number
    return neurons @ w_down  # (tokens, width)


def _swiglu_with(neurons: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    """An FFN whose neurons are some other function of `x @ w_gate` and `x @ w_up`."""
    return lambda x, w_gate, w_up, w_down: neurons(x @ w_gate, x @ w_up) @ w_down


def _never_down(x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor) -> Tensor:
    return F.silu(x @ w_gate) * (x @ w_up)


def _no_brackets(x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor) -> Tensor:
    return F.silu(x @ w_gate) * x @ w_up @ w_down


def _try_swiglu(function: Callable[..., Tensor], tokens: int, width: int, neurons: int) -> Tensor:
    w_gate, w_up = torch.randn(2, width, neurons)
    return function(torch.randn(tokens, width), w_gate, w_up, torch.randn(neurons, width))


def my_dropout(x: torch.Tensor, p: float, training: bool) -> torch.Tensor:
    if not training:
        return x
    keep = torch.rand_like(x) >= p  # True with probability 1 - p
    return x * keep / (1 - p)  # the survivors make up for the others


def _unscaled(x: Tensor, p: float, training: bool) -> Tensor:
    if not training:
        return x
    keep = torch.rand_like(x) >= p
    return x * keep


def _dropout_with(factors: Callable[[float], tuple[float, float]]) -> Callable[..., Tensor]:
    """Dropout that multiplies by `factors(p)`: the first in training, the second in eval mode."""
    return lambda x, p, training: _unscaled(x, p, training) * factors(p)[0 if training else 1]


def _keeps_the_few(x: Tensor, p: float, training: bool) -> Tensor:
    return x * (torch.rand_like(x) < p) / (1 - p) if training else x


def _try_dropout(function: Callable[..., Tensor], p: float) -> tuple[float, Tensor, Tensor]:
    """The share dropped, a survivor's size and the eval output: any way of drawing may pass."""
    dropped = function(torch.ones(20_000), p, True)
    share = round((dropped == 0).float().mean().item(), 1)
    return share, dropped.max(), function(torch.randn(5), p, False)


def measure_with_relu() -> float:
    model, held_out = cl.load("storyteller"), cl.data.story_ids(128, seed=1)
    with_relu = cl.models.reconfigure(model, activation="relu")  # the same parameters
    return cl.evaluation.loss(with_relu, held_out)


def _loss_with(probe: cl.Probe | None) -> Callable[[], float]:
    return lambda: cl.evaluation.loss(cl.load("storyteller"), cl.data.story_ids(128, seed=1), probe)


EXERCISES = [
    Exercise(
        "write-swiglu",
        my_swiglu,
        {
            _swiglu_with(lambda gate, up: gate * F.silu(up)): "The bend is on the wrong branch. "
            "SiLU goes on `x @ w_gate`, and `x @ w_up` stays straight.",
            _swiglu_with(lambda gate, up: F.silu(gate * up)): "You bent the product. Bend the "
            "gate alone, and multiply afterwards.",
            _swiglu_with(lambda gate, up: gate.sigmoid() * up): "Your gate is a plain sigmoid. "
            "SiLU is z times the sigmoid of z: `F.silu`.",
            _swiglu_with(lambda gate, up: F.silu(gate) + up): "You added the two branches. A gate "
            "multiplies, so that it can shut the other branch off.",
            _swiglu_with(lambda gate, up: F.silu(gate) * F.silu(up)): "You bent both branches. "
            "Only the gate goes through SiLU.",
            _no_brackets: "Python reads `a * x @ w_up` from left to right, as `(a * x) @ w_up`. "
            "Put brackets round `x @ w_up`.",
            _never_down: "Those are the activations. Multiply by `w_down` to add up the values.",
        },
        trial=_try_swiglu,
        cases=[{"tokens": 3, "width": 4, "neurons": 10}, {"tokens": 2, "width": 6, "neurons": 6}],
        praise="This is the whole FFN of a Llama model, which has no biases either.",
    ),
    Exercise(
        "fix-dropout-scale",
        my_dropout,
        {
            _dropout_with(
                lambda p: (1 / p, 1)
            ): "You divided by p, the share that is dropped. Divide by the share that survives.",
            _dropout_with(
                lambda p: (1 - p, 1)
            ): "Multiplying by 1 - p makes the survivors smaller still. They have to grow.",
            _dropout_with(
                lambda p: (1 + p, 1)
            ): "Nearly, but (1 - p)(1 + p) is less than 1. Divide by 1 - p.",
            _dropout_with(
                lambda p: (1, 1 - p)
            ): "Shrinking in eval mode does make the two agree. But PyTorch "
            "leaves eval mode alone, and so should you: correct the size in training.",
            _dropout_with(
                lambda p: (1 / (1 - p), 1 / (1 - p))
            ): "You scale in eval mode too, where nothing was dropped. Return x as it is there.",
            _keeps_the_few: "You keep a share p. It is the share to drop.",
        },
        trial=_try_dropout,
        cases=[{"p": 0.2}, {"p": 0.6}],
        starter=_unscaled,
        praise="On average the next layer gets the same input in both modes.",
    ),
    Exercise(
        "measure-relu-swap",
        measure_with_relu,
        {
            _loss_with(None): "That is the loss with GELU. `reconfigure` leaves the storyteller "
            "as it is, and returns a second model: measure that one.",
            _loss_with(cl.Probe(edit={"*.neurons": torch.relu})): "A probe sees the neurons after "
            "the bend, so you applied ReLU on top of GELU. Replace it, with `reconfigure`.",
        },
        praise="The two curves are never more than 0.17 apart, but hundreds of neurons each add "
        "that error. A model needs the activation function that it was trained with.",
        tolerance=0.005,
    ),
]
