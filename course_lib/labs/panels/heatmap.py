"""A labelled matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from course_lib import plots
from course_lib.labs.panels.base import Panel
from course_lib.plots.canvas import as_array
from course_lib.plots.heatmaps import deepest


@dataclass
class Heatmap(Panel):
    """A labelled matrix that gives a cell's value on hover. A NaN cell shows as blocked."""

    values: Any
    rows: Sequence[str]
    columns: Sequence[str]
    _: KW_ONLY
    scale: str = "weights"  # or "signed" or "amount", as in `plots.matrix`
    limit: float | None = None
    digits: int | None = None  # print each value in its cell, with this many decimals
    xlabel: str = ""
    ylabel: str = ""
    pixels: int = 300  # the width or height to aim for
    paintable: bool = False  # clicking or dragging sends the lab a "paint" event
    legend: bool | None = None  # by default, unless it has digits or is paintable
    words: Mapping[str, str] | None = None  # for the hover to say instead, such as {"1": "kept"}

    def content(self) -> dict[str, Any]:
        values = as_array(self.values)
        plain = ("scale", "digits", "xlabel", "ylabel", "pixels", "paintable", "words")
        return {name: getattr(self, name) for name in plain} | {
            "values": values.astype("<f4").tobytes(),
            "legend": self._has_legend(),
            "rows": list(self.rows),
            "columns": list(self.columns),
            "limit": deepest(values, self.scale, self.limit),
        }

    def draw(self, ax: Axes) -> None:
        numbers = "" if self.digits is None else f".{self.digits}f"
        style = {
            name: getattr(self, name) for name in ("title", "scale", "limit", "xlabel", "ylabel")
        }
        plots.matrix(
            self.values,
            self.rows,
            self.columns,
            numbers=numbers,
            colorbar=self._has_legend(),
            ax=ax,
            **style,
        )

    def size(self) -> tuple[float, float]:
        least = 14 if self.digits is None else 34  # pixels, for a label or a number
        cell = np.clip(self.pixels / max(len(self.rows), len(self.columns)), least, 44) / 96
        left, below = (0.08 * max(map(len, side), default=0) for side in (self.rows, self.columns))
        width = 0.6 + left + 0.5 * self._has_legend() + cell * len(self.columns)
        return max(width, 0.4 + left + 0.1 * len(self.title)), 0.9 + below + cell * len(self.rows)

    def _has_legend(self) -> bool:
        return self.digits is None and not self.paintable if self.legend is None else self.legend
