"""Figures that show themselves in a notebook. pyplot never hears of them, so none is left open."""

import base64
import io
import warnings
from pathlib import Path
from typing import Any

import matplotlib.figure
import numpy as np
from IPython.display import display
from matplotlib.axes import Axes
from numpy.typing import NDArray

from course_lib.plots import fonts
from course_lib.plots.style import STYLE, styled

_DPI = 144  # shown at 96, so that it stays sharp on a projector
_MOST_PIXELS = 4000  # along one side


class Figure(matplotlib.figure.Figure):
    """A matplotlib figure that is shown as PNG, or as SVG if our font lacks one of its letters."""

    def savefig(self, fname: Any, **options: Any) -> None:
        """As in matplotlib, with installed fonts for Chinese. SVG keeps text as text."""
        kind = options.get("format") or Path(fname if isinstance(fname, str | Path) else "").suffix
        if (missing := fonts.add_fonts(self)) and "svg" not in kind.lower():
            shown = " ".join(sorted(missing)[:5])
            warnings.warn(f"No installed font can draw {shown}. {fonts.INSTALL}", stacklevel=2)
        saving = {name: value for name, value in STYLE.items() if name.startswith("svg.")}
        with matplotlib.rc_context(saving), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|.* does not support .* natively")
            super().savefig(fname, **options)

    @styled()
    def mimebundle(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The picture and its description, as Jupyter's data and metadata."""
        file = io.BytesIO()
        if fonts.unusual_characters(self):
            self.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
            return {"image/svg+xml": file.getvalue().decode(), "text/plain": self.summary()}, {}
        dpi = min(_DPI, _MOST_PIXELS / max(self.get_size_inches()))
        self.savefig(file, format="png", dpi=dpi, metadata={"Software": None})
        data = {
            "image/png": base64.b64encode(file.getvalue()).decode(),
            "text/plain": self.summary(),
        }
        return data, {"image/png": {"width": round(self.get_figwidth() * 96)}}

    def summary(self) -> str:
        """The figure's titles, for a reader who cannot see it."""
        titles = [self.get_label(), self.get_suptitle(), *(a.get_title("left") for a in self.axes)]
        return "Figure: " + "; ".join([str(title) for title in titles if title][:4])

    def _ipython_display_(self) -> None:
        data, metadata = self.mimebundle()
        display(data, metadata=metadata, raw=True)


@styled()
def figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] | None = None, **options: Any
) -> tuple[Figure, Any]:
    """Like `plt.subplots`. End the cell with the figure to show it. `size` is in inches."""
    fig = Figure(figsize=size or (min(2.4 + 3.4 * columns, 8.6), 0.4 + 2.9 * rows))
    return fig, fig.subplots(rows, columns, **options)


def axes_or_new(ax: Axes | None, size: tuple[float, float] | None = None) -> tuple[Any, Any]:
    """The given axes and their figure, or a new pair."""
    return figure(size=size) if ax is None else (ax.get_figure(root=True), ax)


def as_array(values: Any) -> NDArray[np.float64]:
    """A tensor, array or list as a NumPy array of floats."""
    if hasattr(values, "detach"):
        values = values.detach().cpu().double().numpy()
    return np.asarray(values, dtype=np.float64)


def finished(fig: Any) -> Any:
    """Our figures get their fonts when they are saved. One from pyplot needs them now."""
    if not isinstance(fig, Figure):
        fonts.add_fonts(fig)
    return fig
