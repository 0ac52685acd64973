"""Exercises for lesson 08."""

from collections.abc import Callable

import torch
from torch import Tensor

import course_lib as cl
from course_lib.teaching.exercises import Exercise


def my_step(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, cache: dict[str, torch.Tensor]
) -> torch.Tensor:
    cache["keys"] = torch.cat([cache["keys"], key])  # first, so that the token sees itself
    cache["values"] = torch.cat([cache["values"], value])
    scores = query @ cache["keys"].T / query.shape[-1] ** 0.5  # (1, tokens): no mask is needed
    return scores.softmax(dim=-1) @ cache["values"]


def _not_stored(query: Tensor, key: Tensor, value: Tensor, cache: dict[str, Tensor]) -> Tensor:
    return my_step(query, key, value, dict(cache))


def _stored_late(query: Tensor, key: Tensor, value: Tensor, cache: dict[str, Tensor]) -> Tensor:
    output, _ = cl.layers.attend(query, cache["keys"], cache["values"])
    my_step(query, key, value, cache)
    return output


def _unscaled(query: Tensor, key: Tensor, value: Tensor, cache: dict[str, Tensor]) -> Tensor:
    return my_step(query * query.shape[-1] ** 0.5, key, value, cache)


def _only_itself(query: Tensor, key: Tensor, value: Tensor, cache: dict[str, Tensor]) -> Tensor:
    return value


def _try_step(function: Callable[..., Tensor], held: int, d_k: int) -> list[Tensor]:
    cache = {"keys": torch.randn(held, d_k), "values": torch.randn(held, d_k)}
    return [function(*token, cache) for token in torch.randn(3, 3, 1, d_k)]


def my_mask(held: int, new: int) -> torch.Tensor:
    query_at = held + torch.arange(new)[:, None]  # the new tokens come after those in the cache
    key_at = torch.arange(held + new)[None, :]
    return key_at <= query_at  # (new, held + new)


def _mask_from(first: Callable[[int, int], int]) -> Callable[[int, int], Tensor]:
    def mask(held: int, new: int) -> Tensor:
        return torch.ones(new, held + new, dtype=torch.bool).tril(first(held, new))

    return mask


def _from_zero(held: int, new: int) -> Tensor:
    query_at = torch.arange(new)[:, None]
    key_at = torch.arange(held + new)[None, :]
    return key_at <= query_at


def measure_sixteen_slots() -> list[float]:
    model, stories = cl.load("storyteller"), cl.data.story_ids(64, seed=1)
    caches = [
        cl.caches.window(16),
        cl.caches.window(15, sinks=1),
        cl.caches.heavy_hitters(8, recent=8),
    ]
    return [cl.evaluation.cached_losses(model, stories, cache).mean().item() for cache in caches]


def _losses_with(window: int, hitters: int) -> Callable[[], list[float]]:
    def measure() -> list[float]:
        model, stories = cl.load("storyteller"), cl.data.story_ids(64, seed=1)
        caches = [
            cl.caches.window(16),
            cl.caches.window(window, sinks=1),
            cl.caches.heavy_hitters(hitters, recent=8),
        ]
        return [cl.evaluation.cached_losses(model, stories, each).mean().item() for each in caches]

    return measure


EXERCISES = [
    Exercise(
        "write-decode-step",
        my_step,
        {
            _not_stored: "The first step is right, but the next has forgotten it. `torch.cat` "
            "makes a new tensor: put that back in `cache`.",
            _stored_late: "The token does not see itself. Add its key and value to the cache "
            "before you attend.",
            _unscaled: "The scores are not scaled. Divide them by √d_k, as ever.",
            _only_itself: "You attended to the new token alone. Its query must meet every key "
            "in the cache.",
        },
        trial=_try_step,
        cases=[{"held": 3, "d_k": 8}, {"held": 5, "d_k": 3}],
        praise="No mask is needed: the newest token has no future to hide.",
    ),
    Exercise(
        "fix-cache-mask",
        my_mask,
        {
            _mask_from(lambda held, new: held + new): "That is right for one new token. With two, "
            "the first can see the second, which lies in its future.",
            _mask_from(lambda held, new: held - 1): "You are one short: no token sees itself.",
            _mask_from(lambda held, new: held + 1): "You are one over: a token sees the next one.",
            _mask_from(lambda held, new: new): "You moved the queries on by `new`. They come "
            "after the `held` tokens.",
        },
        trial=lambda function, held, new: function(held, new),
        cases=[{"held": 3, "new": 2}, {"held": 0, "new": 4}, {"held": 5, "new": 1}],
        starter=_from_zero,
        praise="Test a cache with pieces of several sizes, such as 3 + 2 + 1. A prefill alone "
        "would never have shown this bug.",
    ),
    Exercise(
        "measure-sixteen-slots",
        measure_sixteen_slots,
        {
            _losses_with(16, 8): "Your second cache has 17 slots. The sink comes on top of the "
            "window's size.",
            _losses_with(15, 16): "Your third cache has 24 slots. The recent tokens come on top "
            "of the heavy hitters.",
        },
        praise="The sink hardly helps, and all three are far above 0.98: most heads of this model "
        "spread their weight over the whole text. A rule that suits one model may fail another.",
        tolerance=0.002,
    ),
]
