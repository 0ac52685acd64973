"""A lab's panels as one figure, for wherever no kernel runs."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from course_lib.labs.panels.base import Panel
from course_lib.plots import Figure
from course_lib.plots.style import styled


@styled()
def still(panels: Sequence[Panel]) -> Figure:
    """The panels, laid out as in the browser. Each gets the room that it asks for."""
    rows = [_groups(row, "column") for row in _groups(panels, "row")]
    widths = [[max(panel.size()[0] for panel in column) for column in row] for row in rows]
    heights = [max(sum(panel.size()[1] for panel in column) for column in row) for row in rows]
    figure = Figure(figsize=(max([3, *map(sum, widths)]), max(0.4, sum(heights))))
    if not rows:
        return figure
    bands = figure.subfigures(len(rows), squeeze=False, height_ratios=heights)[:, 0]
    for band, row, ratios, height in zip(bands, rows, widths, heights):
        spare = max(figure.get_figwidth() - sum(ratios), 1e-3)
        parts = band.subfigures(1, len(row) + 1, False, width_ratios=[*ratios, spare])[0]
        for part, column in zip(parts, row):
            tall = [panel.size()[1] for panel in column]
            spare = max(height - sum(tall), 1e-3)
            cells = part.subfigures(len(tall) + 1, 1, False, height_ratios=[*tall, spare])
            for cell, panel in zip(cells.flat, column):
                panel.draw(cell.subplots())
    return figure


def _groups(panels: Sequence[Panel], by: str) -> list[list[Panel]]:
    key = attrgetter(by)
    return [list(group) for _, group in groupby(sorted(panels, key=key), key)]
