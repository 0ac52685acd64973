"""Bars and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from course_lib import plots
from course_lib.labs.panels.base import Panel
from course_lib.plots.canvas import as_array
from course_lib.plots.charts import bar_colors
from course_lib.plots.heatmaps import deepest


@dataclass
class Bars(Panel):
    """Horizontal bars for values of 0 and more. Of two series, the first is grey."""

    labels: Sequence[str]
    series: Mapping[str, Any]  # {name: one value for each label}
    _: KW_ONLY
    numbers: str = ".1%"
    limit: float | None = None  # the value that fills a bar; by default the largest

    def content(self) -> dict[str, Any]:
        series = {name: as_array(values) for name, values in self.series.items()}
        limit = deepest(np.concatenate(list(series.values())), "amount", self.limit)
        described = [
            {
                "name": name,
                "color": color,
                "shares": np.nan_to_num(values / limit).clip(0, 1).tolist(),
                "texts": [format(value, self.numbers) for value in values],
            }
            for (name, values), color in zip(series.items(), bar_colors(len(series)))
        ]
        return {"labels": list(self.labels), "series": described}

    def draw(self, ax: Axes) -> None:
        plots.bars(
            self.labels,
            self.series,
            title=self.title,
            numbers=self.numbers,
            limit=self.limit,
            ax=ax,
        )

    def size(self) -> tuple[float, float]:
        return 3.4, 0.7 + len(self.labels) * (0.1 + 0.15 * len(self.series))


@dataclass
class Table(Panel):
    """A few rows of text, under a header."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def content(self) -> dict[str, Any]:
        return {"header": list(self.header), "rows": [list(row) for row in self.rows]}

    def draw(self, ax: Axes) -> None:
        ax.axis("off")
        ax.set_title(self.title, parse_math=False)
        ends = np.cumsum(self._widths()) / sum(self._widths())
        for y, row in enumerate([self.header, *self.rows]):
            style: dict[str, Any] = {
                "size": 9.5,
                "weight": "normal" if y else "bold",
                "va": "center",
            }
            height = 1 - (y + 0.6) / (len(self.rows) + 1)
            ax.text(0, height, row[0], parse_math=False, **style)
            for end, text in zip(ends[1:], row[1:]):
                ax.text(end, height, text, ha="right", parse_math=False, **style)

    def size(self) -> tuple[float, float]:
        return max(0.085 * sum(self._widths()), 0.1 * len(self.title)), 0.7 + 0.25 * len(self.rows)

    def _widths(self) -> list[int]:
        """The characters in each column, with room between."""
        return [2 + max(map(len, column)) for column in zip(self.header, *self.rows)]
