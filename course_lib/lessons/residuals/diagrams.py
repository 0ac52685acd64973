"""Diagrams for lesson 06."""

from itertools import product

from course_lib.plots.canvas import Figure
from course_lib.plots.sketch import Shape, Sketch
from course_lib.plots.style import BLUE, GREY, INK, PURPLE, RED


def replace_or_add() -> Figure:
    """Three sublayers in a chain, and the same three as branches off a stream."""
    sketch = Sketch(8.6, 3.5, "Sublayers that replace a vector, and sublayers that add to it")
    places = (2.3, 4.3, 6.3)
    for y, heading, formula in (
        (3.25, "Replace", r"$x \leftarrow f(x)$"),
        (1.85, "Add", r"$x \leftarrow x + f(x)$"),
    ):
        sketch.text(0.15, y, heading, 12, weight="bold", ha="left")
        sketch.text(1.15, y, formula, 12, ha="left", parse_math=True)

    chain = [sketch.box(0.7, 2.65, "embedding", 1.1, color=BLUE)]
    chain += [_sublayer(sketch, x, 2.65, i) for i, x in enumerate(places, start=1)]
    chain.append(sketch.box(7.95, 2.65, "prediction", 1.05, color=RED))
    for start, end in zip(chain, chain[1:]):
        sketch.arrow(start.right, end.left)

    y = 0.55
    first = sketch.box(0.7, y, "embedding", 1.1, color=BLUE)
    last = sketch.box(7.95, y, "prediction", 1.05, color=RED)
    sketch.arrow(first.right, last.left, color=BLUE, width=3.5, zorder=0)
    for i, x in enumerate(places, start=1):
        branch = _sublayer(sketch, x, 1.25, i)
        plus = sketch.box(x + 0.75, y, "+", 0.3, 0.3, BLUE, size=12)
        sketch.arrow((x - 0.75, y), (x - 0.75, branch.y), branch.left)
        sketch.arrow(branch.right, (plus.x, branch.y), plus.top)
    sketch.text(4.3, 0.18, "the residual stream", color=BLUE, style="italic")
    return sketch.figure


def paths() -> Figure:
    """The eight ways through three sublayers, each of which is taken or passed by."""
    sketch = Sketch(8.6, 2.5, "Eight paths through three sublayers, one of which passes all by")
    for n, taken in enumerate(sorted(product((1, 0), repeat=3), key=sum)):
        left, y = 0.25 + 2.12 * (n % 4), 1.85 - 1.2 * (n // 4)
        color, width = (GREY, 1.2) if any(taken) else (BLUE, 3.5)
        sketch.arrow((left, y), (left + 1.8, y), color=color, width=width, zorder=0)
        used = [i for i in (1, 2, 3) if taken[i - 1]]
        for i in used:
            _sublayer(sketch, left + 0.48 * i - 0.12, y, i, width=0.36)
        term = r"\,".join(f"J_{i}" for i in reversed(used)) or "I"
        sketch.text(left + 0.85, y - 0.42, f"${term}$", 12, parse_math=True, color=INK)
    sketch.text(1.1, 2.15, "the identity path", color=BLUE, style="italic")
    return sketch.figure


def _sublayer(sketch: Sketch, x: float, y: float, number: int, width: float = 0.8) -> Shape:
    return sketch.box(x, y, f"$f_{number}$", width, 0.42, PURPLE, size=12, parse_math=True)
