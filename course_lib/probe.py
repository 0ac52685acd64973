"""The probe: one way to record or change any named tensor inside a model.

A layer offers a tensor by calling `probe("name", tensor)` and goes on with what comes back.
The probe travels down `forward` as an argument, so nothing is ever stored on the model.
"""

import copy
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from torch import Tensor

from course_lib.errors import ProbeError, shown


@dataclass(frozen=True)
class ById:
    """An edit that is also told the original ids of the heads or neurons in its tensor."""

    function: Callable[[Tensor, Sequence[int]], Tensor]


Edit = Callable[[Tensor], Tensor] | ById


class Probe:
    """Record the sites that match `record`, and pass those that match `edit` through a function.

    A site has a dotted name such as "layers.0.attention.weights". In a pattern, `*` stands for
    any text. After a run, `seen` maps each recorded site to its tensor, edits included.
    """

    def __init__(
        self, record: str | Iterable[str] = (), edit: Mapping[str, Edit] | None = None
    ) -> None:
        self.seen: dict[str, Tensor] = {}
        if not isinstance(edit, Mapping | None):
            raise ProbeError(f"edit is {shown(edit)}. Pass {{site: function}}.")
        several = isinstance(record, Iterable) and not isinstance(record, str | Tensor)
        self._record: list[Any] = list(record) if several else [record]
        self._edits = list((edit or {}).items())
        self._offered: set[str] = set()
        self._prefix = ""
        self._idle = not (self._record or self._edits)
        for pattern in self._patterns():
            if not isinstance(pattern, str):
                raise ProbeError(
                    f"{shown(pattern)} is no site name. Pass text, such as '*.weights'."
                )
        for pattern, function in self._edits:
            if not (callable(function) or isinstance(function, ById)):
                raise ProbeError(
                    f"The edit of {pattern!r} is a {type(function).__name__}. "
                    "Pass a function from tensor to tensor, such as `lambda x: x * 0`."
                )

    def __call__(self, name: str, tensor: Tensor, ids: Sequence[int] = ()) -> Tensor:
        """Offer a tensor under a name, and get back the tensor to go on with."""
        if self._idle or not self.wants(name):
            return tensor
        site = self._prefix + name
        for pattern, edit in self._edits:
            if fnmatchcase(site, pattern):
                tensor = _apply(edit, site, tensor, ids)
        if any(fnmatchcase(site, pattern) for pattern in self._record):
            self.seen[site] = tensor.detach()
        return tensor

    def wants(self, *names: str) -> bool:
        """Would any of these sites be recorded or edited? If not, a layer may skip building it."""
        if self._idle:
            return False
        sites = [self._prefix + name for name in names]
        self._offered.update(sites)
        return any(fnmatchcase(site, pattern) for site in sites for pattern in self._patterns())

    @property
    def records(self) -> bool:
        """Does it record anything?"""
        return bool(self._record)

    def at(self, name: str) -> "Probe":
        """The same probe, one level down: its sites' names start with `name`."""
        if self._idle:
            return self
        below = copy.copy(self)
        below._prefix = f"{self._prefix}{name}."
        return below

    def __add__(self, other: "Probe") -> "Probe":
        """A new probe that does the work of both."""
        both = Probe(self._record + other._record)
        both._edits, both._idle = self._edits + other._edits, self._idle and other._idle
        return both

    def __repr__(self) -> str:
        return f"Probe(record={self._record}, edit={[pattern for pattern, _ in self._edits]})"

    def run(self) -> AbstractContextManager[None]:
        """Bracket one pass through a model: start afresh, and refuse a pattern that met no site."""
        return nullcontext() if self._idle else self._run()

    def check_patterns(self, sites: Collection[str]) -> None:
        """Refuse a pattern that matches none of these sites."""
        for pattern in self._patterns():
            if not any(fnmatchcase(site, pattern) for site in sites):
                near = get_close_matches(pattern, sorted(sites), n=4, cutoff=0)
                raise ProbeError(
                    f"No site in this run matches {pattern!r}. The nearest are {', '.join(near)}. "
                    "Record '*' to list them all."
                )

    def take_from(self, other: "Probe") -> None:
        """Fill `seen` from a run of `other`, such as `self + more`, with our own sites."""
        wanted = (site for site in other.seen if any(fnmatchcase(site, p) for p in self._record))
        self.seen = {site: other.seen[site] for site in wanted}

    @contextmanager
    def _run(self) -> Iterator[None]:
        self.seen, self._offered = {}, set()
        yield
        self.check_patterns(self._offered)

    def _patterns(self) -> list[str]:
        return self._record + [pattern for pattern, _ in self._edits]


def _apply(edit: Edit, site: str, tensor: Tensor, ids: Sequence[int]) -> Tensor:
    # An edit gets a copy, so one that writes in place cannot alter what was recorded before it.
    given = tensor.clone()
    edited = edit.function(given, ids) if isinstance(edit, ById) else edit(given)
    if not isinstance(edited, Tensor) or edited.shape != tensor.shape:
        got = f"shape {tuple(edited.shape)}" if isinstance(edited, Tensor) else repr(edited)
        raise ProbeError(
            f"The edit of {site!r} returned {got}. Return a tensor of shape {tuple(tensor.shape)}."
        )
    return edited


NO_PROBE = Probe()  # lets every tensor through
