"""Progress of work that may be long: a bar after two seconds, or lines of text for a listener."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from tqdm.auto import tqdm
from tqdm.std import tqdm as text_tqdm

T = TypeVar("T")
Listener = Callable[[str], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_AS_A_LINE = "{desc}: {n_fmt} of {total_fmt}"


def progress(steps: Iterable[T], doing: str, unit: str = "batch") -> Iterable[T]:
    """The same steps, under a bar."""
    return bar(doing, unit, iterable=steps)


def bar(doing: str, unit: str, **options: Any) -> tqdm:
    """A bar to move on yourself."""
    return (listening_bar() or tqdm)(desc=doing, unit=unit, delay=2, leave=False, **options)


@contextmanager
def reporting_to(listener: Listener) -> Iterator[None]:
    """Send all progress in this block to `listener`. A lab does, as a click has no output area."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def announce(doing: str) -> None:
    """Tell the listener, if there is one, that slow work begins."""
    if listener := _listener.get():
        listener(doing)


def listening_bar() -> type[Any] | None:
    """A tqdm class that reports to the listener, if there is one."""
    listener = _listener.get()
    if listener is None:
        return None

    class ListeningBar(text_tqdm):
        monitor_interval = 0  # or else each such class starts a thread that never ends

        def __init__(self, *args: Any, name: str = "", **options: Any) -> None:  # the Hub's extra
            ours = {"file": io.StringIO(), "disable": False, "bar_format": _AS_A_LINE}
            super().__init__(*args, **options | ours | {"mininterval": 0.3})

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if msg is None and listener:
                listener(str(self))

    return ListeningBar
