"""A lab's controls, as data. Each says which values are valid, and static/controls.js draws it."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, asdict, dataclass
from numbers import Integral, Real
from typing import Any, Literal

from course_lib.errors import InputError, check_choice


@dataclass(frozen=True)
class Control:
    """How the reader changes one setting."""

    label: str
    _: KW_ONLY
    enabled: bool = True

    def check(self, name: str, value: Any) -> None:
        """Refuse a value that the control could not show."""
        raise NotImplementedError

    def describe(self, value: Any) -> dict[str, Any]:
        """The control at this value, as plain data for the browser."""
        return {"kind": type(self).__name__, **asdict(self), "value": value}

    def read(self, sent: Any) -> Any:
        """The setting's value, from what the browser sent."""
        return sent


@dataclass(frozen=True)
class Slider(Control):
    """A number from `low` to `high`. It is a whole number unless `step` is a float."""

    low: float
    high: float
    step: float = 1
    _: KW_ONLY
    live: bool = True  # False waits for the end of a drag, for a scene that is slow to compute
    pixels: int = 130

    def check(self, name: str, value: Any) -> None:
        whole = isinstance(self.step, Integral)
        if not _is_number(value, whole) or not self.low <= value <= self.high:
            wanted = "a whole number" if whole else "a number"
            raise InputError(f"{name} is {value!r}. Pass {wanted} from {self.low} to {self.high}.")


@dataclass(frozen=True)
class Range(Control):
    """Two numbers in order, (first, last), from `low` to `high`."""

    low: float
    high: float
    step: float = 1

    def check(self, name: str, value: Any) -> None:
        whole = isinstance(self.step, Integral)
        is_pair = isinstance(value, tuple) and len(value) == 2
        numbers = is_pair and all(_is_number(each, whole) for each in value)
        if not numbers or not self.low <= value[0] <= value[1] <= self.high:
            wanted = "a whole number" if whole else "a number"
            raise InputError(
                f"{name} is {value!r}. "
                f"Pass (first, last), each {wanted} from {self.low} to {self.high}."
            )

    def read(self, sent: Any) -> Any:
        return tuple(sent)


@dataclass(frozen=True)
class Number(Control):
    """Any number, typed into a box."""

    def check(self, name: str, value: Any) -> None:
        if not _is_number(value, whole=False):
            raise InputError(f"{name} is {value!r}. Pass a number.")


@dataclass(frozen=True)
class Choice(Control):
    """One of `options`: the values themselves, or {value: its text}."""

    options: Iterable[Any] | Mapping[Any, str]
    look: Literal["menu", "buttons", "slider"] = "menu"
    _: KW_ONLY
    live: bool = True  # as for a `Slider`

    def check(self, name: str, value: Any) -> None:
        check_choice(name, value, list(self.options))

    def describe(self, value: Any) -> dict[str, Any]:
        """The browser knows an option by its index, since a value may be any object."""
        texts = self.options.values() if isinstance(self.options, Mapping) else self.options
        described = {name: getattr(self, name) for name in ("label", "enabled", "look", "live")}
        index = list(self.options).index(value)
        return described | {"kind": "Choice", "options": list(map(str, texts)), "value": index}

    def read(self, sent: Any) -> Any:
        return list(self.options)[sent]


@dataclass(frozen=True)
class Switch(Control):
    """True or False."""

    def check(self, name: str, value: Any) -> None:
        if not isinstance(value, bool):
            raise InputError(f"{name} is {value!r}. Pass True or False.")


@dataclass(frozen=True)
class Text(Control):
    """A string."""

    def check(self, name: str, value: Any) -> None:
        if not isinstance(value, str):
            raise InputError(f"{name} is {value!r}. Pass a str.")


def _is_number(value: Any, whole: bool) -> bool:
    return isinstance(value, Integral if whole else Real) and not isinstance(value, bool)


@dataclass(frozen=True)
class Action:
    """A control that changes no setting. Using it calls the lab's `on_action`."""

    label: str
    _: KW_ONLY
    enabled: bool = True

    def describe(self) -> dict[str, Any]:
        """Plain data for the browser."""
        return {"kind": type(self).__name__, **asdict(self)}


@dataclass(frozen=True)
class Button(Action):
    """Its event has "fields": what each `Field` holds."""

    primary: bool = False


@dataclass(frozen=True)
class Picker(Action):
    """A menu. Its event has "value": the index of the chosen option."""

    options: list[str]
    value: int


@dataclass(frozen=True)
class Field(Action):
    """A text box whose content stays in the page. Enter in it presses the button `submits`."""

    initial: str = ""
    placeholder: str = ""
    submits: str = ""
    pixels: int = 130


@dataclass(frozen=True)
class FilePicker(Action):
    """Sends a file in pieces, each with "file", "size", "start", "content" and "fields".

    Jupyter drops the connection at a message of 10 MB. Of a file of more than `limit` bytes, only
    one empty piece is sent, which is enough to refuse it.
    """

    limit: int
