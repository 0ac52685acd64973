"""Run a notebook's code, and collect what the lecturer's checks say about its answers.

One bad cell costs only itself. If it raises, the next cell runs. If it takes too long, it is
interrupted. If it ends the kernel or ignores the interrupt, the notebook runs again without it.
"""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from course_lib.classroom import kernel
from course_lib.classroom.answer_key import Key
from course_lib.errors import CourseError
from course_lib.progress import bar

_START_SECONDS = 300  # for a kernel to start and import torch, which no student pays for


@dataclass
class Result:
    """Each check's last status, and what went wrong on the way."""

    statuses: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Step:
    name: str
    source: str
    unless_checked: str | None = None


def run(code: Sequence[str], key: Key, seconds: int, cell_seconds: int | None = None) -> Result:
    """A cell gets `cell_seconds`, and never more than half of the time that is left."""
    steps = [_Step(f"Code cell {n}", source) for n, source in enumerate(code, start=1)]
    call = "__import__('course_lib.teaching').teaching.check({!r}, {})"
    steps += [_Step(f"The check of {x}", call.format(x, a), x) for x, a in key.answers.items()]
    running = _Run(steps, key, seconds, cell_seconds or seconds)
    while not running.attempt():
        pass
    return running.result


class _Run:
    """One notebook's time budget, and the cells that it has lost so far."""

    def __init__(self, steps: list[_Step], key: Key, seconds: int, cell_seconds: int) -> None:
        self.steps, self.key, self.seconds, self.cell_seconds = steps, key, seconds, cell_seconds
        self.left = float(seconds)
        self.result = Result()

    def attempt(self) -> bool:
        """Run the steps in a new kernel and an empty folder. False if that has to be repeated."""
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            folder, report = Path(scratch, "work"), Path(scratch, "report")
            folder.mkdir()
            with kernel.started(folder) as python:
                self._prepare(python, report)
                return self._run_steps(python, report)

    def _prepare(self, python: kernel.Kernel, report: Path) -> None:
        arguments = f"{str(report)!r}, {list(map(str, self.key.files))!r}"
        start = f"__import__('importlib').import_module('{__package__}.in_kernel').start"
        outcome = python.run(f"{start}({arguments})", _START_SECONDS)
        if outcome != kernel.Outcome():
            cause = f"{outcome.error}: {outcome.detail}" if outcome.error else "it did not answer"
            raise CourseError(
                f"A kernel could not load the checks ({cause}). Run `course doctor`, and note "
                "that an exercise file runs in an empty folder."
            )

    def _run_steps(self, python: kernel.Kernel, report: Path) -> bool:
        errors, checked, notes = [], dict[str, str](), self.result.notes
        with bar("Running", "cell", total=len(self.steps)) as progress:
            for step in list(self.steps):
                progress.update()
                if step.unless_checked in checked:
                    continue
                if self.left < 1 < self.seconds or self.left <= 0:
                    notes.append(f"Stopped after {self.seconds} s.")
                    break
                limit, start = min(self.cell_seconds, self.left / 2), time.monotonic()
                outcome = python.run(step.source, limit)
                self.left -= time.monotonic() - start
                checked = _read(report)
                self.result.statuses |= checked
                if outcome.timed_out:
                    notes.append(f"{step.name} was interrupted after {limit:.0f} s.")
                elif not outcome.usable:
                    notes.append(f"The kernel died. {step.name} was left out.")
                elif outcome.error:
                    errors.append(outcome.error)
                if outcome.timed_out or not outcome.usable:
                    self.steps.remove(step)
                if not outcome.usable:
                    return False
        if errors:
            notes.append(f"Cells that raised: {len(errors)}, first with {errors[0]}.")
        return True


def _read(report: Path) -> dict[str, str]:
    try:
        return dict(json.loads(report.read_bytes()))
    except (OSError, ValueError):  # there is no report until a check has run
        return {}
