"""Exercises, and checks that name the likely mistake.

A check puts the reader's answer, the solution and some known wrong answers through the same trial.
If the reader's result matches a wrong answer's, we know what went wrong.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from course_lib.teaching import cards

PASSED, WRONG, UNTRIED = "passed", "wrong", "not tried"
UNCHECKED = "not checked"  # in a handout, whose checks stay with the lecturer
_FILL_IN = "Replace the `...` above, and run both cells again."
_LOOKS = {
    PASSED: ("✓ Correct.", cards.GREEN),
    WRONG: ("✗ Not yet.", cards.RED),
    UNTRIED: ("Not tried yet.", cards.GREY),
    UNCHECKED: ("Not checked here.", cards.BLUE),
}


@dataclass(frozen=True)
class Exercise:
    """With a `trial`, the answer is a function, and `trial(function)` gives results to compare.

    Without one, the answer is a value that the reader found, and `solution()` computes it.
    """

    id: str
    solution: Callable[..., Any]
    # Wrong answers like `solution`, and what to say to each.
    mistakes: Mapping[Callable[..., Any], str] = field(default_factory=dict)
    trial: Callable[[Any], Any] | None = None
    starter: Callable[..., Any] | None = None  # in a find-the-bug exercise, the code as given
    praise: str = ""  # one thing worth knowing, said once the answer is right
    tolerance: float = 1e-4

    def judge(self, answer: Any) -> tuple[str, str]:
        """The status of an answer, and what to tell the reader."""
        if _is_blank(answer):
            return UNTRIED, _FILL_IN
        if self.trial is not None and not callable(answer):
            return WRONG, "Pass the function itself, without calling it."
        try:
            result = answer if self.trial is None else self._result(_refusing_blanks(answer))
        except NotImplementedError:
            return UNTRIED, "Replace the `...` above, return the result, and run both cells again."
        except Exception as error:  # the reader's code may raise anything
            return WRONG, f"On our example your code raised {type(error).__name__}: {error}"

        expected = self._result(self.solution)
        if _difference(result, expected, self.tolerance) is None:
            return PASSED, self.praise
        if self.starter is not None and self._matches(result, self.starter):
            return UNTRIED, "The bug is still there. Change the code, and run both cells again."
        for mistake, message in self.mistakes.items():
            if self._matches(result, mistake):
                return WRONG, message
        return WRONG, f"{_difference(result, expected, self.tolerance)} The hints may help."

    def check(self, answer: Any) -> cards.Card:
        """`judge`, ready to show."""
        return _card(self.id, *self.judge(answer))

    def _matches(self, result: Any, known: Callable[..., Any]) -> bool:
        return _difference(result, self._result(known), self.tolerance) is None

    def _result(self, function: Callable[..., Any]) -> Any:
        import torch  # only here, so that `course progress` does not wait for it

        from course_lib import seeds

        with seeds.global_generator():  # every trial draws the same random numbers
            torch.manual_seed(0)
            return function() if self.trial is None else self.trial(function)


def unchecked(exercise: str, answer: Any) -> cards.Card:
    """What a handout shows in place of the result of a check that it does not have."""
    if _is_blank(answer):
        return _card(exercise, UNTRIED, _FILL_IN)
    return _card(exercise, UNCHECKED, "Your answer is graded after you hand this notebook in.")


def _card(exercise: str, status: str, message: str) -> cards.Card:
    heading, color = _LOOKS[status]
    html = cards.framed(f"<b>{heading}</b> {cards.inline(message)}", color)
    record = {"kind": "check", "id": exercise, "status": status}
    return cards.Card(html, f"{heading} {message}", record)


def _is_blank(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return any(map(_is_blank, value))
    return value is None or value is ...


def _refusing_blanks(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        if _is_blank(result):
            raise NotImplementedError
        return result

    return call


def _difference(got: Any, expected: Any, tolerance: float) -> str | None:
    """How two results differ, in words that do not give the answer away; None if they agree."""
    if isinstance(expected, str | set | frozenset):
        same = isinstance(got, str | set | frozenset) and got == expected
        return None if same else "That is not what we found."
    if isinstance(expected, tuple | list):
        if not isinstance(got, tuple | list) or len(got) != len(expected):
            return f"We expected {len(expected)} values, in a tuple or list."
        differences = (_difference(a, b, tolerance) for a, b in zip(got, expected))
        return next((text for text in differences if text is not None), None)
    ours, theirs = _numbers(expected), _numbers(got)
    if theirs.dtype.kind not in "biuf":
        return f"We expected numbers, and got a {type(got).__name__}."
    if theirs.shape != ours.shape:
        return f"Your result has shape {theirs.shape}, and we expected {ours.shape}."
    if (ours.dtype == bool) != (theirs.dtype == bool):
        return "We expected True and False." if ours.dtype == bool else "We expected numbers."
    if np.allclose(theirs, ours, rtol=tolerance, atol=tolerance, equal_nan=True):
        return None
    if np.isnan(theirs).any():
        return "Your result holds NaN."
    return "The shape is right, but the values differ." if ours.ndim else "We found another value."


def _numbers(value: Any) -> Any:
    import torch

    if isinstance(value, torch.Tensor):
        value = value.detach().cpu().to_dense()
        return (value.double() if value.is_floating_point() else value).numpy()  # bfloat16 too
    return np.asarray(None if isinstance(value, tuple | list) else value)
