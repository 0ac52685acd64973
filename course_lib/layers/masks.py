"""Masks say which keys each query may attend to. Ours are boolean: True means "may attend".

A row is a query and a column is a key. Combine masks with `&`.
"""

import torch
from torch import Tensor

from course_lib.errors import InputError, check_count

Device = torch.device | str | None


def causal_mask(queries: int, keys: int | None = None, device: Device = None) -> Tensor:
    """Each token attends to itself and earlier ones. With extra keys, the queries come last."""
    keys = queries if keys is None else keys
    everything = torch.ones(queries, keys, dtype=torch.bool, device=device)
    return everything.tril(keys - queries)  # (queries, keys)


def padding_mask(keep: Tensor) -> Tensor:
    """No token attends to padding. `keep` is (batch, keys), and False on padding."""
    check_boolean(keep, "keep")
    if keep.ndim != 2:
        raise InputError(f"keep has shape {tuple(keep.shape)}. Pass (batch, tokens).")
    return keep[:, None, None, :]  # (batch, 1, 1, keys): the same for every head and query


def window_mask(tokens: int, window: int, device: Device = None) -> Tensor:
    """Each token attends to the last `window` tokens, counting itself."""
    check_count("window", window)
    return causal_mask(tokens, device=device).triu(1 - window)


def prefix_mask(tokens: int, prefix: int, device: Device = None) -> Tensor:
    """Every token attends to the first `prefix` tokens; the rest is causal."""
    check_count("prefix", prefix, least=0)
    return causal_mask(tokens, device=device) | (torch.arange(tokens, device=device) < prefix)


def additive_mask(mask: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """The same mask as numbers to add to the scores: 0 where allowed, minus infinity elsewhere."""
    check_boolean(mask)
    return torch.zeros_like(mask, dtype=dtype).masked_fill(~mask, -torch.inf)


def masked_softmax(scores: Tensor, mask: Tensor | None = None) -> Tensor:
    """Softmax over the allowed keys. A row with no allowed key gets weights of 0, and no NaN."""
    if mask is None:
        return scores.softmax(dim=-1)
    check_mask(mask, scores.shape)
    empty = ~mask.any(dim=-1, keepdim=True)  # rows with no allowed key
    scores = scores.masked_fill(~mask, -torch.inf).masked_fill(empty, 0)
    return scores.softmax(dim=-1).masked_fill(empty, 0)


def check_boolean(mask: Tensor, name: str = "mask") -> None:
    """Refuse numbers: added to the scores, a triangle of ones and zeros would block nothing."""
    if not isinstance(mask, Tensor) or mask.dtype != torch.bool:
        kind = mask.dtype if isinstance(mask, Tensor) else type(mask).__name__
        raise InputError(
            f"{name} must be a boolean tensor in which True means 'may attend', but it is {kind}. "
            f"For ones and zeros pass `{name} == 1`; for 0 and minus infinity, `{name} == 0`."
        )


def check_mask(mask: Tensor, scores: tuple[int, ...]) -> None:
    """Refuse a mask that is not boolean, or does not fit scores of this shape."""
    check_boolean(mask)
    fits = all(have in (1, need) for have, need in zip(reversed(mask.shape), reversed(scores)))
    if not fits or mask.ndim > len(scores):
        raise InputError(
            f"A mask of shape {tuple(mask.shape)} does not fit scores of shape {tuple(scores)}. "
            "Give it a row for each query and a column for each key."
        )
