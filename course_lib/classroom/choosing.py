"""Which file a lecturer means by `03` or `week3.ipynb`. Their own copy comes before ours."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from course_lib.classroom import notebooks
from course_lib.errors import InputError
from course_lib.paths import typed_path


@dataclass(frozen=True)
class Choice:
    """A notebook, and whose it is."""

    path: Path
    whose: str

    def __str__(self) -> str:
        return f"Using {self.whose}: {self.path}"


def choose(names: Sequence[str] | None, folders: Sequence[Path]) -> list[Choice]:
    """The notebook for each path or lesson's number, or every lesson if there is no name.

    A lesson comes from the first of `folders` that has a copy of it, or else from the package.
    """
    chosen: dict[Path, Choice] = {}
    for name in names or [""]:
        path = typed_path(name)
        if path.is_file() and (path.suffix or not name.isdigit()):
            found = [Choice(path, "your notebook")]
        elif path.is_dir() and path.name != name:
            raise InputError(f"{name} is a folder. Pass notebooks, or pass --folder {name}")
        elif path.name != name or (notebooks.is_notebook(name) and not _is_lesson(name)):
            raise InputError(f"There is no file {name}. Check the path.")
        else:
            found = [_copy_of(lesson, folders) for lesson in notebooks.lessons([name])]
        chosen |= {each.path.resolve(): each for each in found}
    stems: dict[str, Path] = {}
    for each in chosen.values():
        if (other := stems.setdefault(each.path.stem.casefold(), each.path)) != each.path:
            raise InputError(f"{other} and {each.path} have the same name. Rename one.")
    return list(chosen.values())


def _is_lesson(name: str) -> bool:
    return any(name == lesson.name for lesson in notebooks.lessons())


def _copy_of(lesson: Path, folders: Sequence[Path]) -> Choice:
    for folder in filter(Path.is_dir, folders):
        for path in notebooks.in_folder(folder):
            if path.name.casefold() == lesson.name:
                return Choice(path, "your copy")
    places = " or ".join(map(str, folders))
    return Choice(lesson, f"the course's own lesson, as there is no copy in {places}")
