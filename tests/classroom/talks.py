"""Small notebooks for the tests of slides and talks."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output, new_raw_cell

from course_lib.classroom.notebooks import lessons
from course_lib.teaching import Claim
from scripts.browsers.jupyterlab import find_chromium
from scripts.notebooks.rules import METADATA

each_lesson = pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)
needs_chromium = pytest.mark.skipif(find_chromium() is None, reason="there is no Chromium on PATH")
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><circle r="9"/></svg>'


def markdown(source, slide_type="", **slideshow):
    return new_markdown_cell(source, metadata={"slideshow": {"slide_type": slide_type} | slideshow})


def code(source, slide_type="", outputs=(), **slideshow):
    metadata = {"slideshow": {"slide_type": slide_type} | slideshow}
    return new_code_cell(source, metadata=metadata, outputs=list(outputs))


def shown(data):
    return new_output("display_data", data if isinstance(data, dict) else data._repr_mimebundle_())


def printed(text):
    return new_output("stream", name="stdout", text=text)


def notebook(*cells):
    return nbformat.v4.new_notebook(cells=list(cells), metadata=METADATA)


def save(path, cells):
    nbformat.write(notebook(*cells), path)
    return path


def awkward_cells():
    """A talk that uses every rule of the plan, and much that a lecturer's notebook may hold."""
    claim, other = Claim("a", "Two `<b>` cost $1 and $2."), Claim("b", "Another claim.")
    error = new_output("error", ename="ValueError", evalue="<bad>", traceback=["ValueError: <bad>"])
    return [
        markdown("Before any slide, $\\sigma = 2$.", "notes"),
        code("import torch", "skip"),
        markdown("# Costs & <s> in $title"),
        markdown("", "slide"),
        markdown("## 1. Tokens\n\nA long paragraph.", "slide", text="## Short\n\nThe gist."),
        code("", "fragment"),
        markdown("A fragment.", "fragment"),
        markdown("It comes with the fragment.", "-"),
        code("hidden()", "fragment", [printed("42\n")], text="A caption."),
        code("claim", "subslide", [shown(claim)]),
        code("claim.verdict()", "fragment", [shown(claim.verdict({"first": True}))]),
        code("other", "skip", [shown(other)]),
        code("both()", "subslide", [printed("evidence\n"), shown(other.verdict({"x": False}))]),
        code("never_run()", "fragment"),
        code("fails()", "subslide", [error]),
        code("html()", "subslide", [shown({"text/html": "</div><section>open <b>tags"})]),
        code("svg()", "subslide", [shown({"image/svg+xml": SVG, "text/plain": "A circle"})]),
        markdown("```\n## not a heading\n```\n\n<unk> is a token. </section>", "subslide"),
        new_raw_cell("<raw> text"),
        markdown("[![Open in Colab](badge.svg)](colab)", "subslide"),
    ]
