"""A lab's line chart."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from course_lib import plots
from course_lib.labs.panels.base import Panel
from course_lib.plots.canvas import as_array
from course_lib.plots.style import GREY, SERIES

Limits = tuple[float, float]


@dataclass
class Lines(Panel):
    """A line for each {name: (x values, y values)}. A NaN leaves a gap, and one point is a dot."""

    series: Mapping[str, tuple[Any, Any]]
    _: KW_ONLY
    xlabel: str = ""
    ylabel: str = ""
    xlim: Limits | None = None  # fixed limits keep the chart still while a slider moves
    ylim: Limits | None = None
    log: bool = False  # a logarithmic y axis
    marks: Mapping[str, float] = field(default_factory=dict)  # {label: x}, as upright lines
    colors: Sequence[str] = SERIES
    arrows: bool = False  # end each line in an arrowhead, to draw vectors
    pixels: tuple[int, int] = (330, 210)

    def content(self) -> dict[str, Any]:
        x, y = self._axes()
        described = [
            {
                "name": name,
                "color": self.colors[i % len(self.colors)],
                "points": [
                    point.round(4).tolist() if np.isfinite(point).all() else None
                    for point in np.stack([x.share(xs), y.share(ys)], axis=1)
                ],
            }
            for i, (name, (xs, ys)) in enumerate(self.series.items())
        ]
        return {name: getattr(self, name) for name in ("xlabel", "ylabel", "arrows")} | {
            "width": self.pixels[0],
            "height": self.pixels[1],
            "xticks": x.ticks(),
            "yticks": y.ticks(),
            "marks": [[float(x.share(at)), label] for label, at in self.marks.items()],
            "series": described,
        }

    def draw(self, ax: Axes) -> None:
        x, y = self._axes()
        series = {name: dict(zip(*map(as_array, line))) for name, line in self.series.items()}
        settings = {
            "xlabel": self.xlabel,
            "ylabel": self.ylabel,
            "xlim": x.limits,
            "ylim": y.limits,
        }
        scale = "log" if self.log else "linear"
        if self.arrows:  # an upright vector has one x twice, which a dict cannot hold
            series = {name: {0: 0} for name in series}
            ax.set_aspect("equal")
            for (xs, ys), color in zip(self.series.values(), self.colors):
                tail, tip = np.stack([as_array(xs), as_array(ys)], axis=1)[-2:]
                style = {"arrowstyle": "-|>", "color": color, "lw": 2, "shrinkA": 0, "shrinkB": 0}
                ax.annotate("", tip, tail, arrowprops=style)
        plots.lines(series, title=self.title, colors=self.colors, ax=ax, yscale=scale, **settings)
        dots = [line for line in ax.lines if np.size(line.get_xdata()) == 1 and not self.arrows]
        for dot in dots:
            dot.set(marker="o", markersize=8, linestyle="none", clip_on=False)
        if dots and any(self.series):  # a legend copies its lines when it is made
            for text in ax.legend().get_texts():
                text.set_parse_math(False)
        if self.arrows and any(self.series):  # beside the chart, where no arrow can reach
            legend = ax.legend(
                loc="upper left", bbox_to_anchor=(1, 1), handlelength=0.8, borderpad=0
            )
            for line in legend.get_lines():
                line.set_linestyle("-")
        for label, at in self.marks.items():
            ax.axvline(at, color=GREY, linestyle=":", linewidth=1)
            side = "right" if x.share(at) > 0.6 else "left"
            ax.text(
                at,
                0.98,
                f" {label} ",
                transform=ax.get_xaxis_transform(),
                ha=side,
                va="top",
                size=9,
            )

    def size(self) -> tuple[float, float]:
        return 0.9 + self.pixels[0] / 96, 0.9 + self.pixels[1] / 96

    def _axes(self) -> tuple["_Axis", "_Axis"]:
        xs, ys = (np.concatenate([*map(as_array, part)]) for part in zip(*self.series.values()))
        return _Axis(xs, self.xlim, log=False, margin=0), _Axis(
            ys, self.ylim, self.log, margin=0.05
        )


class _Axis:
    """Turns values into shares of an axis's length."""

    def __init__(
        self, values: NDArray[Any], limits: Limits | None, log: bool, margin: float
    ) -> None:
        self.log = log
        self._whole = log or bool((values == values.round()).all())  # layers need no tick at 0.5
        places = self._place(values if limits is None else limits)
        places = places[np.isfinite(places)]
        low, high = (places.min(), places.max()) if len(places) else (0.0, 0.0)
        room = 0.5 if low == high else 0 if limits else margin * (high - low)
        self.low, self.high = float(low - room), float(high + room)
        self.limits = (10**self.low, 10**self.high) if log else (self.low, self.high)

    def share(self, values: Any) -> NDArray[np.float64]:
        return (self._place(values) - self.low) / (self.high - self.low)

    def ticks(self) -> list[list[Any]]:
        span = self.high - self.low
        locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=self._whole)
        ticks = [t for t in locator.tick_values(self.low, self.high) if self.low <= t <= self.high]
        values = [float(f"{10.0**t:.2g}") if self.log else round(t, 12) for t in ticks]
        return [[float((t - self.low) / span), f"{value:g}"] for t, value in zip(ticks, values)]

    def _place(self, values: Any) -> NDArray[np.float64]:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log10(as_array(values)) if self.log else as_array(values)
