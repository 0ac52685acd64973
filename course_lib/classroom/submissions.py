"""Everything in a folder of returned work, through subfolders, symbolic links and zip files."""

import io
import os
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from course_lib.classroom.notebooks import is_notebook

# What tools leave behind. These get a note, and no row.
_CLUTTER = {".ipynb_checkpoints", "__MACOSX", "__pycache__", ".git", ".venv", ".DS_Store"}
_MOST_BYTES = 200_000_000  # of one file in a zip, unpacked
_MOST_ZIPS = 3  # one inside the other


@dataclass(frozen=True)
class Submission:
    """A notebook, with the way to `read` it; or something else, with a `note` that says what."""

    name: str
    read: Callable[[], bytes] | None = None
    note: str = ""
    clutter: bool = False


def find(folder: Path, ignore: Path) -> list[Submission]:
    """In order, each under a name of its own that any text file can hold."""
    found: dict[str, Submission] = {}
    for each in _entry(folder, "" if folder.is_dir() else folder.name, (), ignore.resolve()):
        name = first = each.name.encode(errors="backslashreplace").decode()
        copies = 1
        while name in found:  # a zip may hold two files of one name
            copies += 1
            name = f"{first} ({copies})"
        found[name] = replace(each, name=name)
    return list(found.values())


def _entry(path: Path, name: str, above: tuple[Path, ...], ignore: Path) -> Iterator[Submission]:
    try:
        real = Path(os.path.realpath(path))
        if real == ignore:
            return
        if name and _is_clutter(path.name):
            yield Submission(name, clutter=True)
        elif not path.exists():
            yield Submission(name, note="Passed over: it is a link to something that is not there.")
        elif path.is_file():
            yield from _file(name, path.read_bytes, partial(zipfile.ZipFile, path))
        elif not path.is_dir():
            yield Submission(name, note="Passed over: it is neither a file nor a folder.")
        elif any(each.is_relative_to(real) for each in above):
            yield Submission(name, note="Passed over: it is a link to a folder that holds it.")
        else:
            children = sorted(path.iterdir())
            if name and all(_is_clutter(child.name) for child in children):
                yield Submission(name, note="This folder holds no work.")
            for child in children:
                inner = f"{name}/{child.name}" if name else child.name
                yield from _entry(child, inner, (*above, real), ignore)
    except OSError as error:
        yield Submission(name or ".", note=f"This cannot be read ({error.strerror}).")


def _file(
    name: str, read: Callable[[], bytes], unzip: Callable[[], zipfile.ZipFile], depth: int = 0
) -> Iterator[Submission]:
    if is_notebook(name):
        yield Submission(name, read)
    elif not name.lower().endswith(".zip"):
        yield Submission(name, note="Passed over: its name does not end in .ipynb or .zip.")
    elif depth == _MOST_ZIPS:
        yield Submission(name, note=f"Passed over: it is inside {depth} other zip files.")
    else:
        yield from _zip(name, unzip, depth)


def _zip(name: str, unzip: Callable[[], zipfile.ZipFile], depth: int) -> Iterator[Submission]:
    try:
        with unzip() as archive:
            members = [each for each in archive.infolist() if not each.is_dir()]
    except Exception as error:  # zipfile and its decompressors raise all sorts
        yield Submission(name, note=f"This is no readable zip file ({error}).")
        return
    if all(_is_clutter(each.filename) for each in members):
        yield Submission(name, note="This zip file holds no work.")
    for member in sorted(members, key=lambda each: each.filename):
        inner, read = f"{name}/{member.filename}", partial(_member, unzip, member)
        if _is_clutter(member.filename):
            yield Submission(inner, clutter=True)
        else:
            yield from _file(inner, read, partial(_nested, read), depth + 1)


def _member(unzip: Callable[[], zipfile.ZipFile], member: zipfile.ZipInfo) -> bytes:
    """Read in memory: nothing is unpacked to disk, whatever path the zip gives it."""
    if member.file_size > _MOST_BYTES:
        raise OSError(f"it unpacks to over {_MOST_BYTES // 10**6} MB, so unpack it yourself")
    if member.flag_bits & 1:
        raise OSError("the zip file has a password")
    try:
        with unzip() as archive:
            return archive.read(member)
    except Exception as error:
        raise OSError(f"the zip file is damaged: {error}") from None


def _nested(read: Callable[[], bytes]) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(read()))


def _is_clutter(name: str) -> bool:
    return any(part in _CLUTTER or part.startswith("._") for part in PurePosixPath(name).parts)
