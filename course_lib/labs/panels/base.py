"""What every panel has: a place, data for the browser, and a drawing in matplotlib."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from matplotlib.axes import Axes


@dataclass
class Panel:
    """Within a `row`, panels of one `column` are stacked, and columns stand side by side."""

    title: str
    _: KW_ONLY
    row: int = 0
    column: int = 0
    caption: str = ""
    room: int = 0  # its least width in pixels, so that its neighbours stay put as it changes

    def content(self) -> dict[str, Any]:
        """What the browser needs to draw it."""
        raise NotImplementedError

    def draw(self, ax: Axes) -> None:
        """Draw the same with matplotlib."""
        raise NotImplementedError

    def size(self) -> tuple[float, float]:
        """The inches that `draw` would like."""
        raise NotImplementedError
