"""Bars and lines."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from course_lib.plots.canvas import Figure, as_array, axes_or_new, finished
from course_lib.plots.style import BLUE, GREY, SERIES, styled

_DASHES = ("-", "--", "-.", ":")  # lines differ in more than colour


@styled()
def bars(
    labels: Sequence[object] | Mapping[Any, float],
    values: Any = None,
    *,
    title: str = "",
    xlabel: str = "",
    numbers: str = ".1%",
    limit: float | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Horizontal bars from {label: value}, or from labels and values, or labels and {name: values}.

    Of two series, the first is grey: pass "before" and then "after".
    """
    values = list(labels.values()) if isinstance(labels, Mapping) else values
    series = values if isinstance(values, Mapping) else {"": values}
    fig, axes = axes_or_new(ax, (5.8, 1 + len(labels) * (0.13 + 0.17 * len(series))))
    thickness = 0.8 / len(series)
    for i, (name, lengths) in enumerate(series.items()):
        places = np.arange(len(labels)) + (i + 0.5) * thickness - 0.4
        color = bar_colors(len(series))[i]
        drawn = axes.barh(places, as_array(lengths), thickness, label=name, color=color)
        axes.bar_label(drawn, fmt=f"{{:{numbers}}}", padding=3, fontsize=9)
    axes.set_yticks(range(len(labels)), [str(label) for label in labels], parse_math=False)
    axes.set(ylim=(len(labels) - 0.5, -0.5), xticks=[], xlabel=xlabel)
    axes.margins(x=0.2)
    if limit is not None:
        axes.set_xlim(right=1.2 * limit)
    axes.tick_params(length=0)
    axes.spines["bottom"].set_visible(False)
    axes.grid(False)
    axes.set_title(title, parse_math=False)
    if len(series) > 1:
        _legend(axes, loc="upper left", bbox_to_anchor=(0, 0), ncols=len(series), borderaxespad=0)
    return finished(fig)


def bar_colors(series: int) -> Sequence[str]:
    """The colours of this many series of bars."""
    return (GREY, BLUE) if series == 2 else [SERIES[i % len(SERIES)] for i in range(series)]


@styled()
def lines(
    series: Mapping[str, Any],
    x: Any = None,
    *,
    title: str = "",
    marker: str = "",
    colors: Sequence[str] = SERIES,
    ax: Axes | None = None,
    **settings: Any,
) -> Figure:
    """A line for each {name: values}. Values may be a list, {x: y}, or one list for each seed.

    Several seeds show as their mean, in a band from the lowest to the highest.
    `settings` go to `Axes.set`: xlabel, ylabel, yscale, ylim and so on.
    """
    fig, axes = axes_or_new(ax)
    for i, (name, values) in enumerate(series.items()):
        places = list(values) if isinstance(values, Mapping) else x
        runs = np.atleast_2d(
            as_array([*values.values()] if isinstance(values, Mapping) else values)
        )
        places = np.arange(runs.shape[1]) if places is None else as_array(places)
        color, dashes = colors[i % len(colors)], _DASHES[i % len(_DASHES)]
        axes.plot(places, runs.mean(0), label=name, color=color, linestyle=dashes, marker=marker)
        if len(runs) > 1:
            axes.fill_between(places, runs.min(0), runs.max(0), color=color, alpha=0.2, linewidth=0)
    axes.set(**settings)
    axes.set_title(title, parse_math=False)
    if any(series):
        _legend(axes)
    return finished(fig)


def _legend(axes: Axes, **options: Any) -> None:
    for text in axes.legend(**options).get_texts():
        text.set_parse_math(False)
