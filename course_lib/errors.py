"""The errors that the course raises. Each message names the cause and the next step."""

from collections.abc import Callable, Collection, Hashable, Iterable
from numbers import Integral, Real
from typing import Any

LARGEST_COUNT = 10**15
_LARGEST_FLOAT32 = 3.4e38


class CourseError(Exception):
    """Base class of every error that a reader can put right."""


class ConfigError(CourseError, ValueError):
    """A model's settings make no sense, or ask for something that we do not implement."""


class InputError(CourseError, ValueError):
    """An argument has the wrong type, shape or size."""


class DataError(InputError):
    """A file of texts cannot be read, or could be read in more than one way."""


class ProbeError(CourseError, ValueError):
    """A probe asks for a site, head or neuron that the model does not have."""


class CheckpointError(CourseError):
    """A model's files are missing or damaged, or cannot be written."""


class TrainingError(CourseError):
    """Training cannot go on."""


class DownloadError(CourseError):
    """A model could not be fetched."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows these lines alone: the call stack says nothing about a network fault."""
        return f"{type(self).__name__}: {self}".splitlines()


def shown(value: object) -> str:
    """A value as an error message quotes it: on one line, and cut short if it is long."""
    text = " ".join(repr(value).split())
    return text if len(text) <= 80 else f"{text[:79]}…"


def is_integer(value: object) -> bool:
    """Python's or NumPy's, but not True or False."""
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_type(name: str, value: object, kind: Any, wanted: str) -> None:
    """Refuse anything but an instance of `kind`, which `wanted` describes."""
    if not isinstance(value, kind):
        raise InputError(f"{name} is {shown(value)}. Pass {wanted}.")


def check_several(name: str, value: Any, wanted: str, kind: Any = Iterable) -> None:
    """Refuse what cannot be iterated over. A tensor of one number only claims that it can."""
    check_type(name, value, () if getattr(value, "ndim", None) == 0 else kind, wanted)


def check_count(
    name: str,
    value: Any,
    least: int = 1,
    error: type[CourseError] = InputError,
    most: int = LARGEST_COUNT,
) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    if not is_integer(value) or value < least:
        raise error(f"{name} is {shown(value)}. Pass a whole number, {least} or more.")
    if value > most:
        raise error(f"{name} is {shown(value)}, which is too large. Pass {most:,} at most.")


def check_number(name: str, value: Any, wanted: str, fits: Callable[[Any], bool]) -> None:
    """Refuse anything but a finite number that `fits`, as `wanted` describes."""
    number = value.item() if getattr(value, "ndim", None) == 0 else value  # NumPy's or torch's
    real = isinstance(number, Real) and not isinstance(number, bool)
    if not (real and abs(number) <= _LARGEST_FLOAT32 and fits(number)):
        raise InputError(f"{name} is {shown(value)}. Pass {wanted}.")


def check_share(name: str, value: object) -> None:
    """Refuse anything but a number from 0 to 1."""
    wanted = "a share from 0 to 1, such as 0.3 for 30%"
    check_type(name, value, Real, wanted)
    check_number(name, value, wanted, lambda x: 0 <= x <= 1)


def check_flag(name: str, value: object) -> None:
    """Refuse what Python would take for True or False without its being either."""
    if not (isinstance(value, Hashable) and value in {True, False}):
        raise InputError(f"{name} is {shown(value)}. Pass True or False.")


def check_text(text: Any) -> None:
    """Refuse anything but a string of whole Unicode characters."""
    if not isinstance(text, str):
        raise InputError(f"Got a {type(text).__name__} for a text. Pass one string.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"Character {error.start} of the text is {text[error.start]!r}, a lone surrogate, as "
            "is left by decoding with the wrong encoding. Decode the text again, or remove it."
        ) from None


def check_seed(seed: object) -> None:
    """Refuse a seed that torch's generators cannot take."""
    check_count("seed", seed, least=-(2**63), most=2**64 - 1)


def check_choice(
    name: str, value: object, choices: Collection[object], error: type[CourseError] = InputError
) -> None:
    """Refuse anything that is not one of `choices`."""
    if getattr(value, "ndim", 0) > 0 or value not in list(choices):
        raise error(f"{name} is {shown(value)}. Choose from {', '.join(map(repr, choices))}.")
