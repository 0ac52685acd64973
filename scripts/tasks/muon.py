"""Muon (Jordan and others, 2024): momentum, with each matrix's step made nearly orthogonal.

It trains the translator in a fraction of AdamW's steps. torch.optim.Muon works in bfloat16, which
most laptops' processors can only emulate, so this one keeps to float32.
"""

from collections.abc import Iterable

import torch
from torch import Tensor


class Muon:
    """An optimiser for matrices only."""

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        self.momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}
        self.weight_decay = weight_decay

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for matrix, momentum in self.momenta.items():
            assert matrix.grad is not None
            direction = _orthogonal(matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.1), 0.9))
            tallness = max(1, matrix.shape[0] / matrix.shape[1])
            matrix.mul_(1 - rate * self.weight_decay).sub_(direction, alpha=rate * tallness**0.5)


def _orthogonal(x: Tensor) -> Tensor:
    """Five Newton-Schulz steps bring every singular value near to 1."""
    if x.shape[0] > x.shape[1]:
        return _orthogonal(x.T).T
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x
