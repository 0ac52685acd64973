"""Where the bundled data and lessons lie: inside the package in a wheel, beside it in a clone."""

import os
from pathlib import Path

from course_lib.errors import InputError, shown

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

NOTEBOOKS = _ROOT / "notebooks"
CHECKPOINTS = _ROOT / "data" / "checkpoints"
RESULTS = _ROOT / "data" / "results"
TEXTS = _ROOT / "data" / "texts"


def typed_path(path: str | os.PathLike[str]) -> Path:
    """A path with ~ for a home folder. A name such as ~$novel.txt stays as it is."""
    try:
        usable = isinstance(os.fspath(path), str) and b"\0" not in os.fsencode(path)
    except (TypeError, UnicodeEncodeError):
        usable = False
    if not usable:
        raise InputError(f"{shown(path)} is no path. Pass the name of a file or folder.")
    return Path(os.path.expanduser(path))  # noqa: PTH111, since Path's own method raises on those
