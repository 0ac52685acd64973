"""What a notebook is graded on: its exercises, and the lecturer's files that check them."""

from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode

from course_lib.classroom import cells
from course_lib.errors import InputError
from course_lib.paths import typed_path
from course_lib.teaching import exercise_files
from course_lib.teaching.catalogue import all_exercises
from course_lib.teaching.exercises import Exercise


@dataclass
class Key:
    """Read from the lecturer's notebook or from a lesson, and never from a submission."""

    lesson: str
    answers: dict[str, str] = field(default_factory=dict)  # {exercise: the code of its answer}
    files: list[Path] = field(default_factory=list)
    own: set[str] = field(default_factory=set)  # the exercises that those files define

    @property
    def unused(self) -> list[str]:
        """The lecturer's exercises that the notebook does not check."""
        return sorted(self.own - self.answers.keys())


def key_of(notebook: NotebookNode, path: Path) -> Key:
    """This runs the notebook's exercise files, and refuses a check that could not be graded."""
    key, exercises = Key(path.stem), dict[str, Exercise]()
    for cell in notebook.cells:
        key.answers |= cells.checks(cell)
        if cells.calls(cell, "graded_later"):
            raise InputError(f"{path} is a handout. Pass the notebook that it was made from.")
        for call in cells.calls(cell, "use_exercises"):
            if (name := cells.text(cells.argument(call, 0, "file"))) is None:
                raise InputError(
                    f"{path} computes the name of its exercise file. "
                    'Write it out, as in use_exercises("exercises.py").'
                )
            key.files.append(path.resolve().parent / typed_path(name))
            exercises |= exercise_files.load(key.files[-1])
    key.own = set(exercises)

    shown = [record["id"] for cell in notebook.cells for record in cells.records(cell, "check")]
    for name in [*key.answers, *shown]:
        if name in key.answers and name in exercises:
            continue
        if name not in key.answers:
            raise InputError(
                f"{path} shows a result for {name!r}, but has no such call. "
                f'Write it out, as in check("{name}", answer), or clear that output.'
            )
        if name not in all_exercises():
            raise InputError(
                f"{path} checks {name!r}, which is not an exercise of the course. Define it in a "
                'Python file, and call use_exercises("that_file.py") in the notebook.'
            )
    for name in key.answers.keys() & key.own:
        exercise_files.verify(exercises[name])
    return key
