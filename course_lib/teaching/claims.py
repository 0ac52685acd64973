"""Claims: things that people say about Transformers, and the verdicts that experiments give."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from course_lib.errors import InputError, check_choice
from course_lib.teaching import cards, released_claims

HOLDS, PARTLY, FAILS, INCONCLUSIVE = VERDICTS = ("holds", "partly", "does not hold", "inconclusive")
_COLORS = {HOLDS: cards.GREEN, PARTLY: cards.AMBER, FAILS: cards.RED, INCONCLUSIVE: cards.GREY}
_latest: dict[str, "Claim"] = {}  # by id, the claim as its cell last made it


@dataclass(frozen=True)
class Claim:
    """A statement to test. `guess` is the reader's prediction: one of `VERDICTS`, or None."""

    id: str
    statement: str
    guess: str | None = None

    def __post_init__(self) -> None:
        check_choice("guess", self.guess, (None, *VERDICTS))
        _latest[self.id] = self

    def verdict(self, tests: Mapping[str, Any], evidence: str = "") -> cards.Card:
        """Judge the claim by {what must be so: True, False, or one of those for each seed}.

        It holds if every test passes, holds partly if some do, and does not hold if none does.
        If the seeds disagree about any test, it is inconclusive.
        """
        if not tests:
            raise InputError("A verdict needs a test. Pass {'what must be so': True or False}.")
        if (meant := released_claims.meant(self.id, next(iter(tests)))) != self.id:
            if meant not in _latest:
                raise InputError(
                    f"These tests belong to the claim {meant!r}, not to {self.id!r}. "
                    "Run the cell that states that claim, and then this one."
                )
            return _latest[meant].verdict(tests, evidence)
        outcomes = {name: _outcomes(name, result) for name, result in tests.items()}
        passed = [all(results) for results in outcomes.values()]
        if any(len(set(results)) > 1 for results in outcomes.values()):
            verdict = INCONCLUSIVE
        else:
            verdict = HOLDS if all(passed) else PARTLY if any(passed) else FAILS

        parts = [f"<b>Verdict: {verdict}.</b>"]
        if self.guess is not None:
            parts[0] += " As you guessed." if self.guess == verdict else f" You said: {self.guess}."
        parts += [f"{cards.inline(name)}: <b>{_answer(o)}</b>" for name, o in outcomes.items()]
        parts += [cards.inline(evidence)] if evidence else []
        inside = cards.framed("<br>".join(parts), _COLORS[verdict])
        html = cards.framed(cards.folded("<b>Show the verdict</b>", inside), cards.BLUE)
        record = {"kind": "verdict", "id": self.id, "claim": self.statement, "verdict": verdict}
        return cards.Card(html, f"{self.id}: {verdict}", record)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        ask = "Does it hold, hold partly, or not hold? Decide before you read on."
        guess = f"Your guess: <b>{self.guess}</b>." if self.guess else ask
        html = f"<b>People say:</b> <i>{cards.inline(self.statement)}</i><br>{guess}"
        record = {"kind": "claim", "id": self.id} | ({"guess": self.guess} if self.guess else {})
        card = cards.Card(cards.framed(html, cards.BLUE), f"Claim: {self.statement}", record)
        return card._repr_mimebundle_()


def _outcomes(name: str, result: Any) -> list[bool]:
    outcomes = np.asarray(result).ravel()
    if outcomes.dtype != bool or outcomes.size == 0:
        raise InputError(f"The test {name!r} gave {result!r}. Pass a comparison, such as x < 2.")
    return [bool(outcome) for outcome in outcomes]


def _answer(outcomes: list[bool]) -> str:
    if len(outcomes) == 1:
        return "yes" if outcomes[0] else "no"
    return f"in {sum(outcomes)} of {len(outcomes)} seeds"
