"""Two small tasks without words, generated from a seed: forecast a wave, and name a shape."""

import math

import torch
from torch import Tensor

from course_lib.errors import check_count

PAST, FUTURE = 64, 8  # values in a series that a model sees, and that it must forecast
SIDE = 16  # pixels along the side of an image
SHAPES = ("ring", "square", "plus", "cross")
NOISE = 0.3  # its standard deviation, in both tasks


def series(count: int, seed: int = 0) -> tuple[Tensor, Tensor]:
    """Noisy sums of two sine waves, (count, PAST), and how they go on, noise-free, (count, FUTURE).

    Each wave has a period from 6 to 32 steps, a height from 0.5 to 1, and any phase.
    """
    check_count("count", count)
    generator = torch.Generator().manual_seed(seed)
    period, height, phase = torch.rand(3, count, 2, 1, generator=generator)
    turns = torch.arange(PAST + FUTURE) / (6 + 26 * period) + phase  # (count, 2 waves, time)
    clean = ((0.5 + 0.5 * height) * torch.sin(2 * math.pi * turns)).sum(dim=1)
    return clean[:, :PAST] + NOISE * torch.randn(count, PAST, generator=generator), clean[:, PAST:]


def images(count: int, seed: int = 0) -> tuple[Tensor, Tensor]:
    """Noisy images of one shape each, (count, SIDE, SIDE), and its index in `SHAPES`, (count,).

    A shape reaches 3 to 5 pixels from its centre, and lies anywhere that it fits.
    """
    check_count("count", count)
    generator = torch.Generator().manual_seed(seed)
    labels = torch.randint(len(SHAPES), (count,), generator=generator)
    size, across, down = torch.rand(3, count, 1, 1, generator=generator)
    radius, pixels = 3 + 2 * size, torch.arange(SIDE)
    room = SIDE - 1 - 2 * radius
    x = (pixels - (radius + room * across)).abs()  # each pixel's distance from the centre
    y = (pixels[:, None] - (radius + room * down)).abs()
    inside = torch.maximum(x, y) < radius + 0.5
    outlines = [
        (torch.hypot(x, y) - radius).abs() < 0.5,
        (torch.maximum(x, y) - radius).abs() < 0.5,
        (torch.minimum(x, y) < 0.5) & inside,
        ((x - y).abs() < 0.7) & inside,
    ]
    clean = torch.stack(outlines)[labels, torch.arange(count)]
    return clean + NOISE * torch.randn(count, SIDE, SIDE, generator=generator), labels
