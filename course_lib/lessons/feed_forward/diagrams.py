"""Diagrams for lesson 04."""

import numpy as np

from course_lib.plots.canvas import Figure
from course_lib.plots.sketch import Sketch
from course_lib.plots.style import GREY, INK, KEY, ORANGE, PURPLE, VALUE


def neurons() -> Figure:
    """One token's vector meets every key, and the values of the neurons that fire are added up."""
    sketch = Sketch(8.6, 4.1, "A token is compared with each neuron's key, and gets its value")
    for x, heading, note, color in (
        (0.65, "one token", "$x$", INK),
        (2.55, "keys", "columns of $W_{up}$", KEY),
        (3.75, "match", "plus a bias", INK),
        (4.85, "activation", "after the bend", PURPLE),
        (6.15, "values", "rows of $W_{down}$", VALUE),
        (7.95, "output", "the sum", INK),
    ):
        sketch.text(x, 3.85, heading, 11.5, weight="bold", color=color)
        sketch.text(x, 3.57, note, 9.5, parse_math=True)
    random = np.random.default_rng(4)
    token = sketch.cells(0.65, 1.85, [0.8, 0.15, 0.6, 0.3], GREY)
    output = sketch.cells(7.95, 1.85, [0.3, 0.85, 0.2, 0.6], VALUE)
    for i, match in enumerate((-0.7, 2.0, -1.5, -0.2, 0.6, -1.1)):
        y, fires = 3.1 - 0.5 * i, match > 0
        key = sketch.cells(2.55, y, random.uniform(0.15, 0.8, 4), KEY)
        score = sketch.box(3.75, y, f"{match:.1f}".replace("-", "−"), 0.6, 0.34, shade=0.08)
        shade, color = (0.2 + 0.25 * match, PURPLE) if fires else (0, GREY)
        neuron = sketch.box(4.85, y, f"{match:.1f}" if fires else "0", 0.6, 0.34, color, shade)
        value = sketch.cells(6.15, y, random.uniform(0.15, 0.8, 4), VALUE)
        sketch.arrow(token.right, key.left, color=GREY)
        sketch.arrow(key.right, score.left, color=GREY)
        sketch.arrow(score.right, neuron.left, color=GREY)
        sketch.text((neuron.right[0] + value.left[0]) / 2, y, "×", 13)
        if fires:
            end = (output.left[0], output.y + 0.08 * (y - output.y))
            sketch.arrow(value.right, end, color=VALUE, width=0.6 + 1.2 * match)
    for x, size in ((0.65, "$d$ numbers"), (4.3, "$d_{ff}$ neurons, one to a row")):
        sketch.text(x, 0.17, size, parse_math=True)
    sketch.text(7.95, 0.17, "$d$ numbers", parse_math=True)
    return sketch.figure


def patching() -> Figure:
    """One vector is copied from the run on one text into the run on another."""
    sketch = Sketch(8.6, 3.1, "One output is copied from the donor's run into the patient's")
    chosen = []
    for left, title, country, answer, color in (
        (1.15, "donor", "France", "French", ORANGE),
        (5.35, "patient", "Spain", "Spanish, or French?", GREY),
    ):
        sketch.text(left + 1.2, 2.9, title, 12, weight="bold")
        for column, word in enumerate((f"… {country}", "and", "speaks", "fluent")):
            x = left + 0.8 * column
            sketch.text(x, 2.52, word, weight="normal" if column else "bold")
            for layer in range(3):
                patched = (column, layer) == (0, 1)
                look = (ORANGE, 0.8) if patched else (color, 0.15)
                box = sketch.box(x, 2.1 - 0.55 * layer, "", 0.5, 0.28, *look)
                chosen += [box] * patched
        sketch.arrow(box.bottom, (box.x, 0.45))
        sketch.text(box.x - 0.04 * max(0, len(answer) - 12), 0.28, answer, weight="bold")
    for layer in range(3):
        sketch.text(0.45, 2.1 - 0.55 * layer, f"layer {layer}", 9.5)
    source, target = chosen
    route = (source.x, 1.275), (4.45, 1.275), (4.45, target.y)
    sketch.arrow(source.bottom, *route, target.left, color=ORANGE, width=2.2)
    sketch.text(4.55, 1.75, "copy", style="italic")
    return sketch.figure
