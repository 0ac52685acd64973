"""Exercises for lesson 07."""

from collections.abc import Callable

import torch

import course_lib as cl
from course_lib.teaching.exercises import Exercise

Table = Callable[[int, int], torch.Tensor]
Turn = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def my_sinusoidal(tokens: int, width: int) -> torch.Tensor:
    column = torch.arange(width)
    speeds = 10_000 ** (-2 * (column // 2) / width)  # columns 0 and 1 share one, then 2 and 3, ...
    angles = torch.arange(tokens)[:, None] * speeds  # (tokens, width)
    return torch.where(column % 2 == 0, angles.sin(), angles.cos())


def _table(first: int = 0, sine_in: int = 0, sign: int = -1, step: int | None = None) -> Table:
    """With a `step`, the exponent is step · column / width, so that no two columns share it."""

    def table(tokens: int, width: int) -> torch.Tensor:
        column = torch.arange(width)
        speeds = 10_000 ** (sign * (step * column if step else 2 * (column // 2)) / width)
        angles = torch.arange(first, first + tokens)[:, None] * speeds
        return torch.where(column % 2 == sine_in, angles.sin(), angles.cos())

    return table


def _sines_first(tokens: int, width: int) -> torch.Tensor:
    table = my_sinusoidal(tokens, width)
    return torch.cat([table[:, 0::2], table[:, 1::2]], dim=1)


def _whole_pairs(tokens: int, width: int) -> torch.Tensor:
    angles = torch.arange(tokens)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


def my_rope(x: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
    a, b = x.chunk(2, dim=-1)
    cos, sin = angles.cos(), angles.sin()
    a, b = a * cos - b * sin, a * sin + b * cos  # both from the old a and b
    return torch.cat([a, b], dim=-1)


def _overwritten(x: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
    a, b = x.chunk(2, dim=-1)
    a = a * angles.cos() - b * angles.sin()
    b = a * angles.sin() + b * angles.cos()
    return torch.cat([a, b], dim=-1)


def _other_overwritten(x: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
    a, b = x.chunk(2, dim=-1)
    b = a * angles.sin() + b * angles.cos()
    return torch.cat([a * angles.cos() - b * angles.sin(), b], dim=-1)


def _backwards(x: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
    return my_rope(x, -angles)


def _neighbours(x: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
    turned = my_rope(torch.cat([x[:, 0::2], x[:, 1::2]], dim=-1), angles)
    return torch.stack(turned.chunk(2, dim=-1), dim=-1).flatten(1)


def _try_rope(function: Turn, tokens: int, pairs: int) -> torch.Tensor:
    return function(torch.randn(tokens, 2 * pairs), torch.randn(tokens, pairs))


def measure_without_turning() -> float:
    model, held_out = cl.load("positions-rope"), cl.data.story_ids(128, 101, seed=1)
    still = cl.models.reconfigure(model, rope_stretch=1e9)  # every position is all but 0
    return cl.evaluation.loss(still, held_out)


def _loss_of(kind: str, **changes: float) -> Callable[[], float]:
    def measure() -> float:
        model = cl.models.reconfigure(cl.load(f"positions-{kind}"), **changes)
        return cl.evaluation.loss(model, cl.data.story_ids(128, 101, seed=1))

    return measure


EXERCISES = [
    Exercise(
        "write-sinusoidal",
        my_sinusoidal,
        {
            _table(first=1): "Your positions start at 1. The first row is position 0.",
            _table(sine_in=1): "Sine and cosine have changed places. Column 0 is a sine.",
            _table(sign=1): "Your later pairs turn faster. They should turn slower: the exponent "
            "is negative.",
            _table(step=2): "Your exponent has `2 * column`. In the formula, i counts pairs of "
            "columns, so 2i is `2 * (column // 2)`.",
            _table(step=1): "Each of your columns has a speed of its own. A sine and the "
            "cosine after it are one hand, and share a speed: use `column // 2`.",
            _sines_first: "You put all the sines first. Some models do, but our table alternates.",
            _whole_pairs: "With an odd width you return one column too many. Drop the last cosine.",
        },
        trial=lambda function, tokens, width: function(tokens, width),
        cases=[{"tokens": 6, "width": 4}, {"tokens": 3, "width": 5}],
        praise="Nothing in it is trained, so it has a row for any position that you ask for.",
    ),
    Exercise(
        "fix-rope-turn",
        my_rope,
        {
            _other_overwritten: "Now `a` is worked out from a `b` that has already been turned. "
            "Both lines need the old values.",
            _backwards: "The lengths are right, but you turn clockwise. A model trained the other "
            "way would see every offset with the wrong sign.",
            _neighbours: "That is a sound rotation, but of adjacent pairs. Keep the halves.",
        },
        trial=_try_rope,
        cases=[{"tokens": 5, "pairs": 4}, {"tokens": 2, "pairs": 3}],
        starter=_overwritten,
        praise="A turn never changes a length, which makes a quick test for any RoPE code.",
    ),
    Exercise(
        "measure-without-turning",
        measure_without_turning,
        {
            _loss_of("rope"): "That is the loss of a model as it was trained. `reconfigure` "
            "returns a second model: measure that one.",
            _loss_of("rope", rope_base=1e9): "A huge base does not stop pair 0, whose speed is "
            "the base to the power 0. Use the other setting.",
            _loss_of("rope", rope_stretch=2): "A stretch of 2 only halves the angles. Go further.",
        },
        praise="Far worse than the model that never had positions. What a model can learn to do "
        "without is not the same as what you can take from it afterwards.",
        tolerance=0.003,
    ),
]
