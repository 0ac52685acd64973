"""Exercises for the lesson on masks."""

from collections.abc import Callable

import torch
from torch import Tensor

import course_lib as cl
from course_lib.layers import causal_mask, window_mask
from course_lib.teaching.exercises import Exercise

MaskMaker = Callable[[Tensor], Tensor]


def packing_mask(story: torch.Tensor) -> torch.Tensor:
    same_story = story[:, None] == story[None, :]  # (queries, keys)
    return same_story & causal_mask(len(story))


def _packing_with_future(story: Tensor) -> Tensor:
    return story[:, None] == story[None, :]


def _packing_causal_only(story: Tensor) -> Tensor:
    return causal_mask(len(story))


def _packing_either_rule(story: Tensor) -> Tensor:
    return _packing_with_future(story) | causal_mask(len(story))


def _packing_without_self(story: Tensor) -> Tensor:
    return packing_mask(story).tril(-1)


def _packing_transposed(story: Tensor) -> Tensor:
    return packing_mask(story).T


def _packing_inverted(story: Tensor) -> Tensor:
    return ~packing_mask(story)


def _try_packing(function: MaskMaker, story: list[int]) -> Tensor:
    return function(torch.tensor(story))


def batch_mask(keep: torch.Tensor) -> torch.Tensor:
    causal = causal_mask(keep.shape[1])  # (queries, keys)
    return causal & keep[:, None, :]  # (batch, queries, keys)


def _batch_blocking_rows(keep: Tensor) -> Tensor:
    causal = causal_mask(keep.shape[1])
    return causal & keep[:, :, None]


def _batch_blocking_both(keep: Tensor) -> Tensor:
    return batch_mask(keep) & keep[:, :, None]


def _batch_keeping_padding(keep: Tensor) -> Tensor:
    return batch_mask(~keep)


def _batch_either_rule(keep: Tensor) -> Tensor:
    return causal_mask(keep.shape[1]) | keep[:, None, :]


def _try_batch(function: MaskMaker, keep: list[list[int]]) -> Tensor:
    return function(torch.tensor(keep) == 1)


def narrowest_window() -> int:
    model = cl.load("storyteller")
    text = "Mia grew up in France. The day was warm. Mia speaks"
    ids = torch.tensor([model.tokenizer.encode(text)])
    french = model.tokenizer.encode("French", special=False)[0]
    tokens = ids.shape[1]

    def chance(window: int) -> torch.Tensor:
        logits = model(ids, mask=window_mask(tokens, window), at=-1)  # (1, vocab)
        return logits.softmax(dim=-1)[0, french]

    return min(window for window in range(1, tokens + 1) if chance(window) > 0.5)


def _window_without_self() -> int:
    return narrowest_window() - 1


def _window_by_reach() -> int:
    return 4  # three layers that each reach three tokens back cover the eight to "France"


def _window_of_everything() -> int:
    return 14


EXERCISES = [
    Exercise(
        "write-packing-mask",
        packing_mask,
        {
            _packing_with_future: "The stories are kept apart, but a token can see the rest of its "
            "own story. Bring in the causal rule too.",
            _packing_causal_only: "That is the plain causal mask, so a later story can read an "
            "earlier one. Compare the query's story with the key's.",
            _packing_either_rule: "`|` allows a cell that either rule allows. Both must: use `&`.",
            _packing_without_self: "A token must see itself, or the first of each story has "
            "nothing to see. Keep the diagonal.",
            _packing_transposed: "Your tokens see the future and not the past. A row is a query, "
            "and a column is a key.",
            _packing_inverted: "Every cell is the wrong way round. True means 'may attend'.",
        },
        trial=_try_packing,
        cases=[{"story": [0, 0, 0, 1, 2, 2, 2, 2]}, {"story": [0, 0, 1, 1, 1]}],
        praise="Draw it with `show_masks`: one small triangle for each story, along the diagonal.",
    ),
    Exercise(
        "fix-padding-mask",
        batch_mask,
        {
            _batch_blocking_both: "Real tokens see the right keys, but you still block the rows of "
            "the padding, which makes needless rows with nothing to see. Block columns only.",
            _batch_keeping_padding: "That leaves only the padding to be seen. `keep` is already "
            "True on the real tokens, so it needs no `~`.",
            _batch_either_rule: "With `|` a real token can be seen by the tokens before it. "
            "The `&` was right: look at the axis on which `keep` lies.",
        },
        trial=_try_batch,
        cases=[
            {"keep": [[0, 0, 1, 1, 1], [1, 1, 1, 0, 0], [1, 1, 1, 1, 1]]},
            {"keep": [[1, 1, 0], [0, 1, 1]]},
        ],
        starter=_batch_blocking_rows,
        praise="With padding on the right, the causal rule hides this bug. Test both sides.",
    ),
    Exercise(
        "find-narrowest-window",
        narrowest_window,
        {
            _window_without_self: "That is how many tokens back 'France' stands. A window counts "
            "the query itself too. What chance does 'french' get at your window?",
            _window_by_reach: "With that window, three layers could pass the country along in "
            "principle. Measure whether this model does.",
            _window_of_everything: "That window holds the whole text. A narrower one will do.",
        },
        praise="It is just wide enough for 'speaks' to see 'France' itself. The model was trained "
        "with the whole past in view, and had no need to pass the country along.",
    ),
]
