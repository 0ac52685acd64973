"""A lab's settings are a frozen dataclass. This converts them from and to plain values."""

import dataclasses
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any


def convert(settings: Any, **converters: Callable[[Any], Any]) -> None:
    """For `__post_init__`: replace each named field by its converted value."""
    for name, converter in converters.items():
        object.__setattr__(settings, name, converter(getattr(settings, name)))


def as_tuple(value: Any) -> Any:
    """A list as a tuple, since JSON has only lists. Anything else is left for a check to refuse."""
    return tuple(value) if isinstance(value, list) else value


def plain_values(settings: Any) -> dict[str, Any]:
    """Each setting as a value that both JSON and Python's `repr` can write."""
    fields = dataclasses.fields(settings)
    return {field.name: plain(getattr(settings, field.name)) for field in fields}


def plain(value: Any) -> Any:
    """A set becomes a sorted list, and a NumPy number a Python one."""
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value))
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if isinstance(value, Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, Integral) else float(value)
    return value
