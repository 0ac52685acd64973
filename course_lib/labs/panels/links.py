"""A text above its translation, with a line wherever one token looks at another."""

from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from course_lib.data.glossary import glossed_words
from course_lib.labs.panels.base import Panel
from course_lib.plots.canvas import as_array
from course_lib.plots.style import BLUE, GREY, INK, RED

# All in pixels, from the top left. The browser and the still picture use the same places.
_LEFT, _GAP, _BOX, _HEIGHT = 56, 8, 24, 166
_FAINTEST = 0.05  # a smaller weight gets no line


@dataclass
class Links(Panel):
    """The pointer or the arrow keys choose a token, and light its links. Chinese is glossed."""

    source: Sequence[str]
    after: Sequence[str]  # the translation
    before: Sequence[str]  # another, to compare it with
    weights: Any  # (tokens of `after`, tokens of `source`)
    _: KW_ONLY
    unknown: Collection[int] = ()  # places in the source

    def content(self) -> dict[str, Any]:
        marks = [(1, "unknown" if i in self.unknown else "") for i in range(len(self.source))]
        lines = [
            _line("English", self.source, marks, 28, 7, self.unknown),
            _line("after", self.after, list(glossed_words(self.after)), 90, 113),
            _line("before", self.before, list(glossed_words(self.before)), 135, 158),
        ]
        return {
            "lines": lines,
            "weights": as_array(self.weights).round(3).tolist(),
            "width": max(line["end"] for line in lines),
            "height": _HEIGHT,
            "box": _BOX,
            "faintest": _FAINTEST,
        }

    def draw(self, ax: Axes) -> None:
        content = self.content()
        source, after, before = content["lines"]
        scale = min(1, 900 / content["width"])  # a still is only so wide

        def write(x: float, y: float, text: str, size: float, **style: Any) -> None:
            style = {"ha": "center", "va": "center", "color": "#666f78", **style}
            ax.text(x, y, text, size=size * scale, parse_math=False, **style)

        for (row, column), weight in np.ndenumerate(as_array(self.weights)):
            if weight >= _FAINTEST:
                xs = source["tokens"][column]["x"], after["tokens"][row]["x"]
                ys = source["y"] + _BOX / 2, after["y"] - _BOX / 2
                ax.plot(xs, ys, color=BLUE, lw=0.4 + 2.6 * weight, alpha=min(weight**0.5, 1))
        for line in content["lines"]:
            write(0, line["y"], line["name"], 9, ha="left")
            for note in line["notes"]:
                write(note["x"], line["note_y"], note["text"], 8.5)
            for token in line["tokens"]:
                write(
                    token["x"],
                    line["y"],
                    token["text"],
                    10.5,
                    color=RED if token["unknown"] else INK,
                )
                if line is not before:
                    corner = token["x"] - token["width"] / 2, line["y"] - _BOX / 2
                    ax.add_patch(Rectangle(corner, token["width"], _BOX, fc="w", ec=GREY, lw=0.5))
        ax.set(xlim=(0, 900 / scale), ylim=(_HEIGHT, 0))
        ax.axis("off")
        ax.set_title(self.title, parse_math=False)

    def size(self) -> tuple[float, float]:
        return 9.4, 0.35 + _HEIGHT / 96


def _line(
    name: str,
    tokens: Sequence[str],
    words: Sequence[tuple[int, str]],  # the number of tokens in each, and a note on it
    y: int,
    note_y: int,
    unknown: Collection[int] = (),
) -> dict[str, Any]:
    """Set tokens in a row. Those of one word touch, and a word is as wide as its note needs."""
    placed: list[dict[str, Any]] = []
    notes, left = [], float(_LEFT)
    for count, note in words:
        texts = tokens[len(placed) : len(placed) + count]
        widths = [12 + sum(9 if letter < "\u2e80" else 16 for letter in text) for text in texts]
        room = max(sum(widths), 6.5 * len(note))
        x = left + (room - sum(widths)) / 2
        for text, width in zip(texts, widths):
            token = {"x": x + width / 2, "width": width, "text": text}
            placed.append(token | {"unknown": len(placed) in unknown})
            x += width
        if note:
            notes.append({"x": left + room / 2, "width": sum(widths), "text": note})
        left += room + _GAP
    return {"name": name, "y": y, "note_y": note_y, "tokens": placed, "notes": notes, "end": left}
