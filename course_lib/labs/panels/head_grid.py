"""The overview of all attention heads."""

from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import torch
import torch.nn.functional as F
from matplotlib.axes import Axes

from course_lib import plots
from course_lib.labs.panels.base import Panel
from course_lib.plots.canvas import as_array
from course_lib.plots.heatmaps import deepest

_TILE = 32  # pixels a side, at most, in a tile of the overview


@dataclass
class HeadGrid(Panel):
    """Every head as a tile. It sends "toggle" on a click, and "focus" when the pointer rests."""

    maps: Sequence[torch.Tensor]  # for each layer, (heads, queries, keys)
    head_ids: Sequence[Sequence[int]]
    off: Collection[tuple[int, int]]
    focus: tuple[int, int] | None
    _: KW_ONLY
    scale: str = "weights"  # or "signed", for changes in the weights
    first_layer: int = 0
    pixels: int = 420  # the width to aim for
    switches: bool = True  # False makes a click send "focus"

    def content(self) -> dict[str, Any]:
        maps = torch.cat(list(self.maps)).float().cpu()
        shape = [min(side, _TILE) for side in maps.shape[1:]]
        if max(maps.shape[1:]) > _TILE and len(maps):  # a tile has no room: keep the strongest
            _, strongest = F.adaptive_max_pool2d(maps.abs(), shape, return_indices=True)
            maps = maps.flatten(1).gather(1, strongest.flatten(1)).view_as(strongest)
        shades = (maps / self._limit() + 1) / 2 if self.scale == "signed" else maps.sqrt()
        return {
            "tiles": (shades.nan_to_num().clamp(0, 1) * 254).round().byte().numpy().tobytes(),
            "shape": shape,
            **{
                name: getattr(self, name) for name in ("scale", "first_layer", "pixels", "switches")
            },
            "heads": [list(ids) for ids in self.head_ids],
            "off": sorted(map(list, self.off)),
            "focus": self.focus and list(self.focus),
        }

    def draw(self, ax: Axes) -> None:
        plots.head_overview(
            [layer / self._limit() for layer in self.maps],
            head_ids=self.head_ids,
            off=self.off,
            focus=self.focus,
            first_layer=self.first_layer,
            scale=self.scale,
            title=self.title,
            ax=ax,
        )

    def size(self) -> tuple[float, float]:
        columns = max(map(len, self.head_ids)) or 1
        tile = self.pixels / 96 / max(columns, len(self.head_ids) / 0.8)
        tile = min(0.75, max(tile, 0.24))
        return max(0.7 + tile * columns, 0.7 + 0.1 * len(self.title)), 0.8 + tile * len(
            self.head_ids
        )

    def _limit(self) -> float:
        """Changes are often small, so the largest of them gets the deepest colour."""
        if self.scale != "signed":
            return 1.0
        return deepest(as_array(torch.cat(list(self.maps))), self.scale, None)
