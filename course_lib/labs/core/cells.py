"""Follows the cells of a notebook, so that a lab ends when the cell that made it runs again.

Without this, IPython's `Out` and the registry of widgets would keep every lab and its model for
as long as the kernel runs. Outside IPython, nothing here has any effect.
"""

import gc
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar
from weakref import WeakKeyDictionary, WeakSet

from IPython import get_ipython

from course_lib.memory import return_freed_memory

T = TypeVar("T")


class Member(Protocol):
    """What this module needs of a lab."""

    def close(self) -> None: ...
    def after_cell(self) -> None: ...


@dataclass
class _Cell:
    source: str = ""
    labs: WeakSet[Member] = field(default_factory=WeakSet)
    carried: list[Any] = field(default_factory=list)  # objects that outlive each run of the cell
    taken: int = 0  # how many of those this run has asked for


class _Notebook:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.cells: dict[str, _Cell] = {}
        self.running = True  # the first lab is made in a cell
        self._closed_labs = False
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

    def current(self) -> _Cell:
        """A cell that was lost in a reload and typed again has a new id, but the same source."""
        key, source = self._request()
        if key not in self.cells:
            twins = [cell for cell in self.cells.values() if source and cell.source == source]
            self.cells[key] = _Cell(source, carried=twins[-1].carried if twins else [])
        self.cells[key].source = source
        return self.cells[key]

    def _request(self) -> tuple[str, str]:
        """The running cell's id and source. JupyterLab and Colab each send the id their own way."""
        message = getattr(self.shell, "parent_header", None) or {}
        metadata, source = message.get("metadata", {}), message.get("content", {}).get("code", "")
        sent = metadata.get("cellId") or metadata.get("colab", {}).get("cell_id")
        return sent or source or f"input {self.shell.execution_count}", source

    def _before_cell(self, *_: Any) -> None:
        self.running = True
        if cell := self.cells.get(self._request()[0]):
            cell.taken, self._closed_labs = 0, bool(cell.labs)
            self._close(list(cell.labs))
            self._free_memory()

    def _after_cell(self, *_: Any) -> None:
        self._free_memory()  # a variable may have held the old lab until now
        self._closed_labs = False
        for lab in [lab for cell in self.cells.values() for lab in cell.labs]:
            lab.after_cell()
        self.running = False

    def _close(self, labs: list[Member]) -> None:
        """Close them, and take them out of IPython's history of results. Variables stay."""
        shell, closed = self.shell, set(map(id, labs))
        for lab in labs:
            lab.close()
        for holder in (shell.user_ns, shell.user_ns_hidden, vars(shell.displayhook)):
            for name, value in list(holder.items()):
                if id(value) in closed and name.strip("_0123456789") == "":  # _, __, _7
                    holder[name] = None
        results = shell.history_manager.output_hist
        for number in [number for number, value in results.items() if id(value) in closed]:
            del results[number]
        if shell.last_execution_result and id(shell.last_execution_result.result) in closed:
            shell.last_execution_result.result = None

    def _free_memory(self) -> None:
        if self._closed_labs:
            gc.collect()
            return_freed_memory()


_NOTEBOOKS: WeakKeyDictionary[Any, _Notebook] = WeakKeyDictionary()


def _notebook() -> _Notebook | None:
    if (shell := get_ipython()) is None:
        return None
    if shell not in _NOTEBOOKS:
        _NOTEBOOKS[shell] = _Notebook(shell)
    return _NOTEBOOKS[shell]


def register(lab: Member) -> None:
    """Note that the running cell has made this lab."""
    if notebook := _notebook():
        notebook.current().labs.add(lab)


def carried_over(make: Callable[[], T]) -> T:
    """The object that this call gave when the cell last ran, or else a new one."""
    if (notebook := _notebook()) is None:
        return make()
    cell = notebook.current()
    if cell.taken == len(cell.carried):
        cell.carried.append(make())
    cell.taken += 1
    return cell.carried[cell.taken - 1]


def between_cells() -> bool:
    """Is this a notebook's kernel with no cell running, so that only a click can have called?"""
    notebook = _notebook()
    return notebook is not None and not notebook.running


def execution() -> int | None:
    """A number that is different for each run of a cell."""
    shell = get_ipython()
    return None if shell is None else shell.execution_count


def variables() -> dict[str, Any]:
    """The notebook's own variables."""
    if (shell := get_ipython()) is None:
        return {}
    return {
        name: value
        for name, value in list(shell.user_ns.items())
        if not name.startswith("_") and name not in ("In", "Out")
    }
