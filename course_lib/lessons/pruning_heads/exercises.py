"""Exercises for the lesson on pruning heads."""

from collections.abc import Callable

import torch
from torch import Tensor

import course_lib as cl
from course_lib.teaching.exercises import Exercise


def two_of_four(matrix: torch.Tensor) -> torch.Tensor:
    groups = matrix.reshape(-1, 4)  # four neighbours in a row
    smallest = groups.abs().topk(2, dim=1, largest=False).indices
    return groups.scatter(1, smallest, 0.0).reshape(matrix.shape)


def _zero_two(matrix: Tensor, rank: Tensor) -> Tensor:
    lowest = rank.reshape(-1, 4).topk(2, dim=1, largest=False).indices
    return matrix.reshape(-1, 4).scatter(1, lowest, 0.0).reshape(matrix.shape)


def _by_signed_value(matrix: Tensor) -> Tensor:
    return _zero_two(matrix, matrix)


def _zero_the_largest(matrix: Tensor) -> Tensor:
    return _zero_two(matrix, -matrix.abs())


def _down_the_columns(matrix: Tensor) -> Tensor:
    return two_of_four(matrix.T).T


def _half_of_all(matrix: Tensor) -> Tensor:
    return matrix * (matrix.abs() > matrix.abs().median())


def without_heads(matrix: torch.Tensor, heads: list[int], head_size: int) -> torch.Tensor:
    head_of_row = torch.arange(len(matrix)) // head_size
    return matrix[~torch.isin(head_of_row, torch.tensor(heads))]


def _one_by_one(matrix: Tensor, heads: list[int], head_size: int) -> Tensor:
    for head in heads:
        matrix = torch.cat([matrix[: head * head_size], matrix[(head + 1) * head_size :]])
    return matrix


def _list_reversed(matrix: Tensor, heads: list[int], head_size: int) -> Tensor:
    return _one_by_one(matrix, heads[::-1], head_size)


def _list_sorted(matrix: Tensor, heads: list[int], head_size: int) -> Tensor:
    return _one_by_one(matrix, sorted(heads), head_size)


def _shifted_by_count(matrix: Tensor, heads: list[int], head_size: int) -> Tensor:
    return _one_by_one(matrix, [head - i for i, head in enumerate(heads)], head_size)


def _only_those_heads(matrix: Tensor, heads: list[int], head_size: int) -> Tensor:
    return matrix[torch.isin(torch.arange(len(matrix)) // head_size, torch.tensor(heads))]


def _zeroed_rows(matrix: Tensor, heads: list[int], head_size: int) -> Tensor:
    gone = torch.isin(torch.arange(len(matrix)) // head_size, torch.tensor(heads))
    return matrix.masked_fill(gone[:, None], 0)


def lists_after_cut() -> float:
    model = cl.load("storyteller")
    languages = [cl.data.language_story(seed).text for seed in range(100)]
    lists = [cl.data.shopping_story(seed) for seed in range(100)]
    scores = cl.pruning.score(model, languages, unit="heads", by="masking")
    small = cl.pruning.prune(model, scores.lowest(0.25, scope="model"))
    return cl.evaluation.story_accuracy(small, lists)


def _accuracy(
    score_on: Callable[[int], cl.data.Story], test_on: Callable[[int], cl.data.Story], scope: str
) -> Callable[[], float]:
    def measure() -> float:
        model, texts = cl.load("storyteller"), [score_on(seed).text for seed in range(100)]
        cut = cl.pruning.score(model, texts, unit="heads", by="masking").lowest(0.25, scope=scope)
        stories = [test_on(seed) for seed in range(100)]
        return cl.evaluation.story_accuracy(model, stories, cl.pruning.mask(cut))

    return measure


EXERCISES = [
    Exercise(
        "write-two-of-four",
        two_of_four,
        {
            _by_signed_value: (
                "You zero the two lowest numbers, so a large negative one goes. Rank by `abs()`."
            ),
            _zero_the_largest: "That zeroes the two largest of each four. They should stay.",
            _down_the_columns: "Your groups run down the columns. They should run along the rows.",
            _half_of_all: (
                "That zeroes the smaller half of the whole matrix, so some groups keep three "
                "numbers and some one. Each group of four must keep exactly two."
            ),
        },
        trial=lambda function, shape: function(torch.randn(shape)),
        cases=[{"shape": (8, 12)}, {"shape": (4, 20)}],
        praise=(
            "Every group keeps the same count, so hardware can store just two numbers and their "
            "places. The price is that some large numbers go, while smaller ones elsewhere stay."
        ),
    ),
    Exercise(
        "fix-shifting-heads",
        without_heads,
        {
            _list_reversed: (
                "Going backwards works only if the list is in rising order, and ours is not. Sort "
                "it, or choose all the rows in one go."
            ),
            _list_sorted: (
                "In rising order, every cut moves all the heads that are still to go. Start from "
                "the highest."
            ),
            _shifted_by_count: (
                "A head moves up only for the cuts that lay before it in the matrix, and the list "
                "may come in any order."
            ),
            _only_those_heads: "Those are the rows that should go. Return the others.",
            _zeroed_rows: "That masks the heads. Their rows should be gone from the matrix.",
        },
        trial=lambda function, heads, size: function(torch.randn(8 * size, 5), [*heads], size),
        cases=[{"heads": [3, 1, 5, 2], "size": 2}, {"heads": [4, 0, 2], "size": 3}],
        starter=_one_by_one,
        praise=(
            "The faulty matrix had the right shape, so a model would have run, without the wrong "
            "heads. Comparing its logits with the masked model's would have caught it."
        ),
    ),
    Exercise(
        "measure-other-task",
        lists_after_cut,
        {
            _accuracy(cl.data.language_story, cl.data.language_story, "model"): (
                "That is too good. Score on the language stories, and measure the pruned model on "
                "the shopping lists."
            ),
            _accuracy(cl.data.language_story, cl.data.shopping_story, "layer"): (
                'That takes one head from each layer. Pass `scope="model"` to `lowest`.'
            ),
        },
        praise=(
            "A head is cheap only for the texts on which it was scored. Score on texts like those "
            "that the pruned model will meet, and include every kind that you care about."
        ),
        tolerance=0.015,
    ),
]
