"""Exercises for lesson 01."""

from collections.abc import Callable

import torch
from torch import Tensor

import course_lib as cl
from course_lib.teaching.exercises import Exercise


def my_attention(queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    head_size = queries.shape[-1]
    scores = queries @ keys.T / head_size**0.5  # (tokens, tokens)
    weights = scores.softmax(dim=-1)  # each row sums to 1
    return weights @ values  # (tokens, head_size)


def _unscaled(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return (queries @ keys.T).softmax(dim=-1) @ values


def _no_root(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return (queries @ keys.T / queries.shape[-1]).softmax(dim=-1) @ values


def _root_of_tokens(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return (queries @ keys.T / len(queries) ** 0.5).softmax(dim=-1) @ values


def _scaled_late(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return _unscaled(queries, keys, values) / queries.shape[-1] ** 0.5


def _down_the_columns(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return (queries @ keys.T / queries.shape[-1] ** 0.5).softmax(dim=0) @ values


def _swapped(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return my_attention(keys, queries, values)


def _weights_only(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return my_attention(queries, keys, torch.eye(len(values)))


def _try_attention(function: Callable[..., Tensor], tokens: int, d_k: int) -> Tensor:
    return function(*torch.randn(3, tokens, d_k))


def my_softmax(scores: torch.Tensor) -> torch.Tensor:
    scores = scores - scores.amax(dim=-1, keepdim=True)  # each row's largest score becomes 0
    powers = scores.exp()
    return powers / powers.sum(dim=-1, keepdim=True)


def _overflowing(scores: Tensor) -> Tensor:
    powers = scores.exp()
    return powers / powers.sum(dim=-1, keepdim=True)


def _one_maximum(scores: Tensor) -> Tensor:
    return _overflowing(scores - scores.max())


def _minus_the_mean(scores: Tensor) -> Tensor:
    return _overflowing(scores - scores.mean(dim=-1, keepdim=True))


def _lost_axis(scores: Tensor) -> Tensor:
    return _overflowing(scores - scores.amax(dim=-1))


def _divided(scores: Tensor) -> Tensor:
    return _overflowing(scores / scores.amax(dim=-1, keepdim=True))


def _hidden(scores: Tensor) -> Tensor:
    return _overflowing(scores).nan_to_num()


def _try_softmax(function: Callable[..., Tensor], keys: int) -> Tensor:
    rows = [[1, 2, 3, 0], [901, 902, 903, 900], [-900, -901, -899, -902], [-500, 0, 499, 500]]
    return function(torch.tensor(rows, dtype=torch.float32)[:, :keys])


def measure_without_queries() -> float:
    model, held_out = cl.load("storyteller"), cl.data.story_ids(128, seed=1)
    no_queries = cl.Probe(edit={"*.queries": torch.zeros_like})
    return cl.evaluation.loss(model, held_out, no_queries)


def _loss_without(*sites: str) -> Callable[[], float]:
    def measure() -> float:
        probe = cl.Probe(edit=dict.fromkeys(sites, torch.zeros_like))
        return cl.evaluation.loss(cl.load("storyteller"), cl.data.story_ids(128, seed=1), probe)

    return measure


EXERCISES = [
    Exercise(
        "write-attention",
        my_attention,
        {
            _unscaled: "The scores are not scaled. Divide them by √d_k before the softmax.",
            _no_root: "You divided by d_k. Divide by its square root.",
            _root_of_tokens: "You divided by the root of the number of tokens. d_k is the length "
            "of one query: `queries.shape[-1]`.",
            _scaled_late: "You divided after the softmax, so a row of weights no longer sums to 1. "
            "Divide the scores.",
            _down_the_columns: "Your softmax runs down the columns. Each query shares out its "
            "attention along its own row: `dim=-1`.",
            _swapped: "Queries and keys have changed places. A row of scores belongs to a query: "
            "`queries @ keys.T`.",
            _weights_only: "Those are the weights. One step remains: use them to blend the values.",
        },
        trial=_try_attention,
        cases=[{"tokens": 5, "d_k": 8}, {"tokens": 7, "d_k": 3}],
        praise="With `keys.mT`, which swaps only the last two axes, it works on a batch too.",
    ),
    Exercise(
        "fix-softmax-overflow",
        my_softmax,
        {
            _one_maximum: "You subtracted one maximum from the whole matrix. In a row far below "
            "it every power rounds to 0, and 0 / 0 is NaN. Give each row its own.",
            _minus_the_mean: "Subtracting the mean is allowed, but a score far above the mean "
            "still overflows. Subtract something that leaves no score above 0.",
            _lost_axis: "Without `keepdim=True` the rows' maxima are laid along the columns, so "
            "each is subtracted from the wrong scores.",
            _divided: "Dividing the scores changes the gaps between them, and so the weights. "
            "Subtract instead.",
            _hidden: "That hides the NaN, but such a row no longer sums to 1. Stop the overflow "
            "before it happens.",
        },
        trial=_try_softmax,
        cases=[{"keys": 4}, {"keys": 3}],
        starter=_overflowing,
        praise="PyTorch's own softmax makes the same subtraction.",
    ),
    Exercise(
        "measure-without-queries",
        measure_without_queries,
        {
            _loss_without(): "That is the loss of the untouched model. Pass your probe to "
            "`cl.evaluation.loss` as its third argument.",
            _loss_without("layers.0.attention.queries"): "Only layer 0 lost its queries. A `*` in "
            "the site's name matches every layer.",
            _loss_without("*.weights"): "You set the weights or the values to zero, so nothing is "
            "handed over at all. With zero queries a head still takes an average.",
        },
        praise="Every score is 0, so every head takes a plain average of the values that it may "
        "see. The rise in the loss is what choosing is worth to this model.",
        tolerance=0.005,
    ),
]
