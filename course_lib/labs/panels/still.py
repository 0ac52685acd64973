"""A lab's panels as one figure, for wherever no kernel runs."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.layout_engine import LayoutEngine
from matplotlib.transforms import Bbox

from course_lib.labs.panels.base import Panel
from course_lib.plots import Figure
from course_lib.plots.style import styled

_MARGIN = 0.09  # inches, around each panel


@styled()
def still(panels: Sequence[Panel]) -> Figure:
    """The panels, laid out as in the browser. Each gets the room that it asks for."""
    placed = list(_placed(panels))
    whole = Bbox.union([Bbox.from_extents(0, -0.4, 3, 0), *(cell for _, cell in placed)])
    layout = _EachInItsCell()
    figure = Figure(figsize=(whole.width, whole.height), layout=layout)
    for panel, cell in placed:
        cell = cell.translated(0, whole.height).padded(-_MARGIN)
        cell = Bbox(cell.get_points() / whole.size)
        axes = figure.add_axes(cell.expanded(0.8, 0.8).bounds, anchor="NW")
        layout.cells[axes] = cell
        panel.draw(axes)
    return figure


class _EachInItsCell(LayoutEngine):
    """Fits each axes, with its labels, into a rectangle of its own.

    matplotlib's constrained layout can do this with nested subfigures, but on those its solver
    sometimes aborts the process.
    """

    _adjust_compatible = _colorbar_gridspec = False

    def __init__(self) -> None:
        super().__init__()
        self.cells: dict[Axes, Bbox] = {}  # in fractions of the figure

    def execute(self, fig: Any) -> None:
        for _ in range(2):  # a move changes the ticks, and so the labels
            for axes, cell in self.cells.items():
                with_labels = fig.transFigure.inverted().transform(
                    axes.get_tightbbox(for_layout_only=True)
                )
                corners = cell.get_points() + axes.get_position().get_points() - with_labels
                if np.all(corners[1] > corners[0]):
                    axes.set_position(Bbox(corners))

    def set(self) -> None:
        """It has no options."""


def _placed(panels: Sequence[Panel]) -> Iterator[tuple[Panel, Bbox]]:
    """Each panel with its rectangle, in inches from the figure's top left corner."""
    row_top = 0.0
    for row in _groups(panels, "row"):
        left, row_bottom = 0.0, row_top
        for column in _groups(row, "column"):
            right, top = left + max(panel.size()[0] for panel in column), row_top
            for panel in column:
                bottom = top - panel.size()[1]
                yield panel, Bbox.from_extents(left, bottom, right, top)
                top = bottom
            left, row_bottom = right, min(row_bottom, top)
        row_top = row_bottom


def _groups(panels: Sequence[Panel], by: str) -> list[list[Panel]]:
    key = attrgetter(by)
    return [list(group) for _, group in groupby(sorted(panels, key=key), key)]
