"""The positions of a batch's tokens, and which of them are padding."""

from dataclasses import dataclass

import torch
from torch import Tensor

from course_lib.kernels import Memo
from course_lib.layers.masks import causal_mask, check_boolean, padding_mask


@dataclass(frozen=True, eq=False)
class Layout(Memo):
    """What attention must know about the tokens, beyond their vectors."""

    positions: Tensor  # (batch, tokens), counting real tokens from 0
    keep: Tensor  # (batch, tokens), False on padding

    @classmethod
    def of(cls, tokens: Tensor, keep: Tensor | None = None, first: Tensor | int = 0) -> "Layout":
        """Number the tokens from `first`. Padding takes up no position, so it shifts nothing."""
        if keep is None:
            keep = torch.ones(tokens.shape[:2], dtype=torch.bool, device=tokens.device)
        return cls((first + keep.cumsum(dim=1) - 1).clamp(min=0), keep)

    def last(self, tokens: int) -> Tensor:
        """The positions of the last so many tokens, the same for all heads: (batch, 1, tokens)."""
        return self.positions[:, None, self.positions.shape[1] - tokens :]

    def then(self, later: "Layout") -> "Layout":
        """These tokens followed by some more."""

        def join() -> Layout:
            positions = torch.cat([self.positions, later.positions], dim=1)
            return Layout(positions, torch.cat([self.keep, later.keep], dim=1))

        return later.once(("after", self), join)

    def allowed(self, queries: int, causal: bool, mask: Tensor | None = None) -> Tensor:
        """The mask for the last `queries` tokens. A `mask` of your own replaces the causal one."""
        if mask is not None:
            check_boolean(mask)
            return padding_mask(self.keep) & mask
        if not causal:
            return padding_mask(self.keep)

        def both() -> Tensor:
            keys, device = self.keep.shape[1], self.keep.device
            return padding_mask(self.keep) & causal_mask(queries, keys, device)

        return self.once(("causal", queries), both)


@dataclass(frozen=True, eq=False)
class Source:
    """An encoder's output, which a decoder's cross-attention attends to."""

    vectors: Tensor  # (batch, source tokens, width)
    keep: Tensor  # (batch, source tokens), False on padding
    ids: Tensor | None = None  # what the encoder was given
