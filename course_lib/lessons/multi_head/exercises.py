"""Exercises for the lesson on many heads."""

from collections.abc import Callable

import torch
from torch import Tensor

import course_lib as cl
from course_lib.layers import attend
from course_lib.teaching.exercises import Exercise

MultiHead = Callable[[Tensor, Tensor, Tensor, int], Tensor]


def multi_head(
    queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, heads: int
) -> torch.Tensor:
    batch, tokens, width = queries.shape

    def split(x: torch.Tensor) -> torch.Tensor:
        return x.view(batch, tokens, heads, width // heads).transpose(1, 2)

    outputs, _ = attend(split(queries), split(keys), split(values))
    return outputs.transpose(1, 2).reshape(batch, tokens, width)


def _faulty(split: str, transpose_back: bool) -> MultiHead:
    """`multi_head` with its input split by "cut", "cut and transpose" or "straight"."""

    def attention(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
        batch, tokens, width = queries.shape
        middle = (heads, tokens) if split == "straight" else (tokens, heads)
        parts = [x.view(batch, *middle, width // heads) for x in (queries, keys, values)]
        if split == "cut and transpose":
            parts = [x.transpose(1, 2) for x in parts]
        outputs, _ = attend(parts[0], parts[1], parts[2])
        return (outputs.transpose(1, 2) if transpose_back else outputs).reshape(queries.shape)

    return attention


def _untransposed(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    batch, tokens, width = queries.shape

    def split(x: Tensor) -> Tensor:
        return x.view(batch, tokens, heads, width // heads)

    outputs, weights = attend(split(queries), split(keys), split(values))
    return outputs.reshape(batch, tokens, width)


def _try_multi_head(function: MultiHead, shape: tuple[int, ...], heads: int) -> Tensor:
    queries, keys, values = torch.randn(3, *shape)
    return function(queries, keys, values, heads)


_STRAIGHT = (
    "A `view` straight to (batch, heads, tokens, head_size) has the right shape, but it only cuts "
    "the numbers up in their stored order, so head 0 gets all the pieces of the first few tokens. "
    "Cut as before, and then swap two axes."
)


def share(keys: torch.Tensor, heads: int) -> torch.Tensor:
    group_size = heads // keys.shape[1]
    return keys.repeat_interleave(group_size, dim=1)


def _share_in_turns(keys: Tensor, heads: int) -> Tensor:
    return keys.repeat(1, heads // keys.shape[1], 1, 1)


def _share_too_often(keys: Tensor, heads: int) -> Tensor:
    return keys.repeat_interleave(heads, dim=1)


def _share_along_batch(keys: Tensor, heads: int) -> Tensor:
    return keys.repeat_interleave(heads // keys.shape[1], dim=0)


def duplicate_token(ids: torch.Tensor) -> torch.Tensor:
    same = ids[:, None] == ids[None, :]  # (queries, keys)
    return same.tril(-1)


def _duplicates_and_self(ids: Tensor) -> Tensor:
    return (ids[:, None] == ids).tril()


def _duplicates_anywhere(ids: Tensor) -> Tensor:
    return ids[:, None] == ids


def _later_duplicates(ids: Tensor) -> Tensor:
    return duplicate_token(ids).T


def _after_duplicates(ids: Tensor) -> Tensor:
    return duplicate_token(ids).roll(1, dims=1)


def language_head() -> tuple[int, int]:
    model = cl.load("storyteller")
    stories = [cl.data.language_story(seed) for seed in range(100)]
    accuracy = {}
    for layer in range(3):
        for head in range(4):
            probe = cl.pruning.mask({layer: [head]})
            accuracy[layer, head] = cl.evaluation.story_accuracy(model, stories, probe)
    return min(accuracy, key=lambda head: accuracy[head])


def _head(layer: int, head: int) -> Callable[[], tuple[int, int]]:
    return lambda: (layer, head)


_FOR_LISTS = "The shopping lists need that head. Did you measure on the language stories?"

EXERCISES = [
    Exercise(
        "fix-head-split",
        multi_head,
        {
            _faulty("cut and transpose", transpose_back=False): (
                "Halfway there: the heads attend over tokens. But their outputs are (batch, heads, "
                "tokens, head_size), so swap the axes back before you join them."
            ),
            _faulty("cut", transpose_back=True): (
                "You swap the axes on the way out, but not on the way in: `attend` still takes "
                "the heads for the tokens."
            ),
            _faulty("straight", transpose_back=False): _STRAIGHT,
            _faulty("straight", transpose_back=True): _STRAIGHT,
        },
        trial=_try_multi_head,
        cases=[{"shape": (2, 5, 12), "heads": 3}, {"shape": (3, 7, 10), "heads": 2}],
        starter=_untransposed,
        praise=(
            "Without the transposes, each token's heads attended to one another, and no token saw "
            "any other. No shape check finds that; changing one token and watching the rest does."
        ),
    ),
    Exercise(
        "write-shared-keys",
        share,
        {
            _share_in_turns: (
                "That deals the key heads out in turns: 0, 1, 0, 1, 0, 1. Neighbours share, so we "
                "need 0, 0, 0, 1, 1, 1. A trained model would run with yours, on the wrong keys."
            ),
            _share_too_often: (
                "Each key head is repeated `heads` times. It should serve only its own group, of "
                "`heads // kv_heads` query heads."
            ),
            _share_along_batch: "That repeats the texts of the batch. The heads are axis 1.",
        },
        trial=lambda function, shape, heads: function(torch.randn(shape), heads),
        cases=[{"shape": (2, 2, 5, 4), "heads": 6}, {"shape": (1, 4, 3, 6), "heads": 8}],
        praise="The copies last for one step only. What a model stores is the small tensor.",
    ),
    Exercise(
        "write-duplicate-pattern",
        duplicate_token,
        {
            _duplicates_and_self: (
                "Every token equals itself, so your diagonal is True, and a head that only looks "
                "at itself would score 1. Start one below the diagonal."
            ),
            _duplicates_anywhere: (
                "That marks the token itself and its later copies too. Keep only what lies below "
                "the diagonal."
            ),
            _later_duplicates: (
                "That marks later copies. A row is a query, so earlier keys lie below the diagonal."
            ),
            _after_duplicates: (
                "That is the induction pattern, one step to the right. Mark the copy itself."
            ),
        },
        trial=lambda function, ids: function(torch.tensor(ids)),
        cases=[{"ids": [7, 3, 7, 5, 3, 7, 9]}, {"ids": [2, 2, 4, 2]}],
        praise="Any habit that you can write as a pattern, you can search a whole model for.",
    ),
    Exercise(
        "find-language-head",
        language_head,
        {
            _head(2, 1): _FOR_LISTS,
            _head(1, 1): _FOR_LISTS,
            _head(0, 2): _FOR_LISTS,
            _head(0, 3): (
                "The model does perfectly well without that head. Look for the lowest accuracy, "
                "not the highest."
            ),
        },
        praise=(
            "The three heads that the shopping lists cannot do without are not missed at all here. "
            "How much a head matters depends on the task that you measure."
        ),
    ),
]
