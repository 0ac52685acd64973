"""How the commands speak, and say that something is wrong."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from typing import NoReturn

import typer

from course_lib.errors import CourseError
from course_lib.health import requirements


def show(message: object, err: bool = False, line: bool = False) -> None:
    """Print text that may hold anyone's file names, so with control characters spelled out."""
    control = r"[\x00-\x1f\x7f-\x9f]" if line else r"[\x00-\x09\x0b-\x1f\x7f-\x9f]"
    text = re.sub(control, lambda found: repr(found[0])[1:-1], str(message))
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    typer.echo(text.encode(encoding, "backslashreplace").decode(encoding), err=err)


def say(message: object) -> None:
    """Print a remark, which is no part of the command's result."""
    show(message, err=True)


def fail(message: str) -> NoReturn:
    """End the command with one line, and no traceback."""
    say(f"Error: {message}")
    raise typer.Exit(1) from None


@contextmanager
def plain_errors() -> Iterator[None]:
    """Show a mistake of the user's, or a file that cannot be written, as a message."""
    try:
        yield
    except CourseError as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error}. Check the path, its permissions and the free space, and try again.")
    except KeyboardInterrupt:  # older versions of typer would exit with 1
        raise typer.Exit(130) from None


def need(extra: str) -> None:
    """Stop unless the packages of one of our extras are installed."""
    missing = [
        f'"{each.name}{each.specifier}"'
        for each in requirements(extra)
        if not any(metadata.distributions(name=each.name))
    ]
    if missing:
        fail(f"This needs the course's [{extra}] extra. Run: pip install {' '.join(missing)}")
