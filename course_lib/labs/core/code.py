"""Writing the Python call that reopens a lab."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any

from course_lib.labs.core import cells
from course_lib.labs.core.settings import plain

_LINE = 88  # characters


@dataclass(frozen=True, repr=False)
class Code:
    """An expression, to be written as it stands, and a comment to go above the call."""

    expression: str
    comment: str = ""

    def __repr__(self) -> str:
        return self.expression


def variable(value: object) -> str | None:
    """How the notebook names this object: as a variable, or as an item of one."""
    return next((name for name, each in _named_objects() if each is value), None)


def reference(value: Any, placeholder: str) -> Any:
    """An argument that is no setting: its variable, a list of texts in full, or a placeholder."""
    if value is None or isinstance(value, str) and len(value) < _LINE:
        return value
    if name := variable(value):
        return Code(name)
    is_list = isinstance(value, list | tuple)
    if isinstance(value, str) or is_list and all(isinstance(x, str | int) for x in value):
        return value
    return Code(placeholder, f"Set {placeholder} to what this lab was opened with.")


def call(lab: type, arguments: Mapping[str, Any]) -> str:
    """The constructor's call without its defaults, and `.set` for what it does not take."""
    parameters = signature(lab).parameters
    taken = {
        name: arguments[name]
        for name, parameter in parameters.items()
        if name in arguments and repr(arguments[name]) != repr(_as_written(parameter.default))
    }
    others = {name: value for name, value in arguments.items() if name not in parameters}
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        taken, others = taken | others, {}
    ours = lab.__module__.startswith("course_lib.labs.")
    text = _formatted(f"cl.labs.{lab.__name__}" if ours else lab.__name__, taken)
    if others:
        text += _formatted(".set", others)
    comments = [each.comment for each in arguments.values() if isinstance(each, Code)]
    lines = [f"# {' '.join(comment.split())}" for comment in comments if comment]
    return "\n".join(["import course_lib as cl", "", *lines, text])


def _as_written(default: Any) -> Any:
    return [] if default == () else plain(default)


def _formatted(function: str, arguments: Mapping[str, Any]) -> str:
    parts = [f"{name}={value!r}" for name, value in arguments.items()]
    line = f"{function}({', '.join(parts)})"
    if len(line) <= _LINE:
        return line
    return "\n".join([f"{function}(", *(f"    {part}," for part in parts), ")"])


def _named_objects() -> Iterator[tuple[str, object]]:
    variables = cells.variables()
    yield from variables.items()
    for name, holder in variables.items():
        if type(holder) is dict:
            items = [(key, each) for key, each in holder.items() if isinstance(key, str | int)]
            yield from ((f"{name}[{key!r}]", each) for key, each in items)
        elif type(holder) in (list, tuple):
            yield from ((f"{name}[{i}]", each) for i, each in enumerate(holder[:100]))
