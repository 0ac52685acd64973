"""Diagrams for lesson 08."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from course_lib.plots.canvas import Figure, as_array
from course_lib.plots.sketch import Shape, Sketch
from course_lib.plots.style import BLUE, GREY, KEY, ORANGE, PURPLE, QUERY, VALUE

COMPUTED, REUSED = (ORANGE, 0.55), (BLUE, 0.15)  # the colour and shade of a token in a cache
_WORDS = ("Mia", "grew", "up", "in", "France", ".", "Mia")
_PROMPT = 4


def repeated_work() -> Figure:
    """Four steps of writing, with each token computed at every step or only once."""
    sketch = Sketch(8.6, 2.75, "Without a cache each step computes every token; with one, only one")
    lengths = range(_PROMPT, len(_WORDS) + 1)
    for left, title, cached in ((0.4, "Without a cache", False), (4.95, "With a cache", True)):
        sketch.text(left - 0.27, 2.55, title, 12, weight="bold", ha="left")
        computed = 0
        for step, length in enumerate(lengths):
            y = 2.1 - 0.42 * step
            for place, word in enumerate(_WORDS[:length]):
                reused = cached and step > 0 and place < length - 1
                computed += not reused
                color, shade = REUSED if reused else COMPUTED
                sketch.box(left + 0.55 * place, y, word, 0.5, 0.33, color, shade, size=8.5)
            if cached:
                sketch.text(left - 0.35, y, "decode" if step else "prefill", 9.5, ha="right")
        sketch.text(left - 0.27, 0.45, f"{computed} tokens go through the model", ha="left")
    cache_legend(sketch, 0.13)
    return sketch.figure


def cache_legend(sketch: Sketch, y: float) -> None:
    """The key to the two colours, which lesson 11's caches share."""
    for x, name, look in ((3.0, "computed", COMPUTED), (4.5, "reused", REUSED)):
        sketch.box(x, y, "", 0.26, 0.17, *look)
        sketch.text(x + 0.2, y, name, 9.5, ha="left")


def decode_step() -> Figure:
    """One head's work for one new token, with four tokens in its cache."""
    sketch = Sketch(8.6, 3.35, "A new token's key and value join the cache, and its query reads it")

    def store(x: float, color: str, name: str) -> tuple[Shape, Shape]:
        sketch.box(x, 1.72, "", 1.3, 1.55, color, shade=0.04)
        sketch.text(x, 2.27, f"cached {name}", 9.5, weight="bold")
        held = sketch.cells(x, 1.7, np.full((4, 3), 0.2), color)
        return held, sketch.cells(x, 1.2, np.full((1, 3), 0.85), color)

    token = sketch.box(0.65, 1.2, "new\ntoken", 0.85, 0.65)
    (keys, key), (values, value) = store(2.7, KEY, "keys"), store(6.0, VALUE, "values")
    query = sketch.cells(keys.x, 3.05, np.full((1, 3), 0.85), QUERY)
    sketch.text(query.right[0] + 0.12, 3.05, "one query: used once, and not kept", ha="left")
    sketch.arrow(token.top, (token.x, query.y), query.left, color=QUERY)
    sketch.arrow(query.bottom, (keys.x, 2.5), color=QUERY)
    sketch.arrow(token.right, key.left, color=KEY)
    sketch.text(1.55, 1.35, "one key", 9.5)
    sketch.arrow(token.bottom, (token.x, 0.4), (value.x, 0.4), value.bottom, color=VALUE)
    sketch.text(1.55, 0.55, "one value", 9.5)

    weights = sketch.cells(4.45, 1.6, [[0.25], [0.1], [0.9], [0.15], [0.35]], PURPLE)
    sketch.text(weights.x, 2.15, "one row of\nweights", 9.5, va="bottom")
    sketch.arrow((keys.right[0], 1.6), weights.left, color=GREY)
    sketch.text(3.82, 1.75, "softmax", 9)
    sketch.text(4.95, 1.6, "×", 14)
    output = sketch.cells(7.8, 1.6, np.full((1, 3), 0.55), VALUE)
    sketch.arrow((values.right[0], 1.6), output.left, color=VALUE)
    sketch.text(output.x, 1.9, "one output", weight="bold")
    return sketch.figure


def held_tokens(held: Mapping[str, Any], tokens: Sequence[str]) -> Figure:
    """A row for each cache, from {name: the positions that it holds}."""
    cell, top = 6.9 / len(tokens), 0.55 + 0.45 * len(held)
    sketch = Sketch(8.6, top + 0.1, "The tokens that each kind of cache holds")
    for row, (name, positions) in enumerate(held.items()):
        shades = np.where(np.isin(np.arange(len(tokens)), as_array(positions)), 0.65, np.nan)
        drawn = sketch.cells(5.05, top - 0.2 - 0.45 * row, shades, BLUE, cell)
        sketch.text(drawn.left[0] - 0.12, drawn.y, name, ha="right")
    for place, token in enumerate(tokens):
        x, y = drawn.left[0] + cell * (place + 0.5), drawn.bottom[1] - 0.06
        sketch.text(x, y, token, 9, rotation=55, ha="right", rotation_mode="anchor")
    return sketch.figure


def tiles() -> Figure:
    """The whole square of scores, beside one tile of it with its running totals."""
    sketch = Sketch(8.6, 3.3, "Plain attention holds all its scores; tiled attention holds a tile")
    scores = np.random.default_rng(0).uniform(0.25, 0.85, (12, 12))
    tile = np.zeros((12, 12))
    tile[4:8, 4:8] = scores[4:8, 4:8]
    for x, shades, title in ((1.55, scores, "Plain: every score"), (4.75, tile, "Tiled: one tile")):
        square = sketch.cells(x, 1.6, shades, PURPLE, cell=0.19)
        sketch.text(x, 3.0, title, 12, weight="bold")
        sketch.text(x, square.bottom[1] - 0.18, "keys")
        sketch.text(square.left[0] - 0.18, square.y, "queries", rotation=90)
    for offset, word in ((-0.76, "done"), (0.76, "next")):
        sketch.box(square.x + offset, square.y, word, 0.7, 0.7, shade=0.12, size=9.5)
    kept = "kept for each query:\n\nthe highest score\nthe sum of powers\nthe weighted values"
    totals = sketch.box(7.45, square.y, kept, 1.9, 1.3, VALUE, size=9.5)
    sketch.arrow(square.right, totals.left)
    return sketch.figure
