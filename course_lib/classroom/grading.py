"""Grade returned notebooks by running them. Their saved outputs count for nothing.

The notebooks are trusted: their code runs with the rights of whoever grades them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nbformat import NotebookNode

from course_lib.classroom import cells, notebooks, running, submissions
from course_lib.classroom.answer_key import Key, key_of
from course_lib.classroom.gradebook import Gradebook, Row
from course_lib.classroom.submissions import Submission
from course_lib.errors import InputError
from course_lib.teaching.exercises import PASSED, UNCHECKED, UNTRIED, WRONG

# A pattern and not a parser, so that a check in a comment or beside a syntax error is found too.
_CHECK = re.compile(r"""\bcheck\(\s*(?:exercise\s*=\s*)?["']([\w-]+)["']""")


@dataclass(frozen=True)
class Grader:
    """Time limits, and the keys of the lecturer's notebooks, which come before the course's."""

    seconds: int
    cell_seconds: int | None = None
    own: Sequence[Key] = ()

    def grade(self, submission: Submission) -> Row:
        """Run one notebook from top to bottom, in a new kernel and an empty folder."""
        name = submission.name
        if submission.read is None:
            return Row(name, note=submission.note)
        try:
            notebook = notebooks.parse(submission.read())
        except InputError as error:
            return Row(name, note=f"This is no readable notebook: {error}.")
        except OSError as error:
            return Row(name, note=f"This cannot be read ({error.strerror or error}).")

        code = [cell.source for cell in notebooks.code(notebook)]
        withheld = _withheld(notebook)
        mentioned = set(_CHECK.findall("\n".join(code))) | withheld

        def covered(key: Key) -> set[str]:
            """A handout's own exercise is never graded by one of the course with the same id."""
            return mentioned & key.answers.keys() - (withheld - key.own)

        key = max(self._keys(), key=lambda each: len(covered(each)))
        if not covered(key) and (mentioned or len(self.own) != 1):
            note = self._left_out(mentioned, withheld)
            return Row(name, note=note or "It has none of the course's check cells.")

        result = running.run(code, key, self.seconds, self.cell_seconds)
        others = (mentioned | result.statuses.keys()) - key.answers.keys() | (withheld - key.own)
        note = " ".join([*result.notes, self._left_out(others, withheld - key.own)]).strip()
        ids = [
            [each for each in key.answers if result.statuses.get(each, UNCHECKED) == status]
            for status in (PASSED, WRONG, UNTRIED, UNCHECKED)
        ]
        right, wrong, not_tried, not_checked = map(" ".join, ids)
        total = len(key.answers)
        return Row(name, key.lesson, len(ids[0]), total, right, wrong, not_tried, not_checked, note)

    def _keys(self) -> list[Key]:
        replaced = {key.lesson for key in self.own}
        return [*self.own, *(key for key in _course_keys() if key.lesson not in replaced)]

    def _left_out(self, exercises: set[str], withheld: set[str]) -> str:
        """A note on the exercises that a submission checks and its row does not count."""
        homes = {
            name: key.lesson
            for key in reversed(self._keys())
            for name in exercises & key.answers.keys() - (withheld - key.own)
        }
        notes = []
        if homes:
            lessons = ", ".join(sorted(set(homes.values())))
            notes.append(f"Its checks from {lessons} are not counted.")
        if unknown := sorted(exercises - homes.keys()):
            notes.append(
                f"Unknown exercises, not graded: {' '.join(unknown)}. "
                "Pass the notebook that sets them with --lesson."
            )
        return " ".join(notes)


def to_grade(folder: Path, out: Path) -> list[Submission]:
    """All that is in the folder, which must hold a notebook. `out` is not a submission."""
    if not folder.exists():
        raise InputError(f"{folder} is no folder. Pass the one that holds the notebooks.")
    found = submissions.find(folder, ignore=out)
    if not any(each.read for each in found):
        seen = [f"\n{each.name}: {each.note}" for each in found if each.note]
        raise InputError(
            f"There is no notebook in {folder}. Pass a folder of .ipynb files.{''.join(seen[:20])}"
        )
    return found


def grade_folder(folder: Path, out: Path, seconds: int) -> Iterator[Row]:
    """Give each submission under `folder` a row in a new CSV file, as soon as it is graded."""
    found, book = to_grade(folder, out), Gradebook(out)
    for row in (Grader(seconds).grade(each) for each in found if not each.clutter):
        book.add(row)
        yield row


def grade(path: Path, name: str, seconds: int) -> Row:
    """The row of one notebook, by the course's own checks."""
    return Grader(seconds).grade(Submission(name, path.read_bytes))


def _withheld(notebook: NotebookNode) -> set[str]:
    calls = [call for cell in notebook.cells for call in cells.calls(cell, "graded_later")]
    return {name for call in calls for each in call.args if (name := cells.text(each))}


@cache
def _course_keys() -> list[Key]:
    return [key_of(notebooks.read(path), path) for path in notebooks.lessons()]
