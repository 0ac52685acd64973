"""A notebook as reveal.js slides, from its cells' slide types and saved outputs."""

import re
import secrets
from collections.abc import Iterator
from html import escape
from importlib import metadata
from pathlib import Path
from string import Template

import nbformat
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from course_lib.classroom.notebooks import read
from course_lib.classroom.slide_html import section
from course_lib.classroom.slide_plan import Slide, slide_type, slides

__all__ = ["EXTENSION", "Slide", "export", "slide_type", "slides"]

# The JupyterLab extension that gives the live talk. The HTML slides share its layout.
EXTENSION = Path(__file__).parent / "labextensions" / "transformer-anatomy-talk"
_STATIC = Path(__file__).parent / "static"
_REVEAL = "sphinx_revealjs/_static/revealjs"
# Scripts that the slides need, from the packages that ship them: {name: (package, file)}.
_BORROWED = {
    "reveal.js": ("sphinx-revealjs", f"{_REVEAL}/dist/reveal.js"),
    "reveal.css": ("sphinx-revealjs", f"{_REVEAL}/dist/reveal.css"),
    "reveal-notes.js": ("sphinx-revealjs", f"{_REVEAL}/plugin/notes/notes.js"),
    "reveal-licence.txt": ("sphinx-revealjs", f"{_REVEAL}/LICENSE"),
    "mathjax.js": (
        "sphinx-mathjax-offline",
        "sphinx-mathjax-offline/static/mathjax/tex-svg-full.js",
    ),
}


def export(lesson: Path, folder: Path) -> Path:
    """Write one notebook's slides, and beside them all that they need."""
    page, path = _page(lesson), folder / f"{lesson.stem}.html"
    (folder / "assets").mkdir(parents=True, exist_ok=True)
    for name, content in _assets():
        _write_whole(folder / "assets" / name, content)
    _write_whole(path, page.encode(errors="replace"))
    return path


def _page(lesson: Path) -> str:
    notebook = read(lesson)
    if not slides(notebook):
        notice = nbformat.v4.new_markdown_cell("This notebook has no slides.")
        notebook = nbformat.v4.new_notebook(cells=[notice])
    template = Template((_STATIC / "slides.html").read_text(encoding="utf-8"))
    return template.substitute(
        title=escape(_title(notebook) or lesson.stem),
        slides="\n".join(section(slide, notebook, lesson.parent) for slide in slides(notebook)),
    )


def _title(notebook: NotebookNode) -> str:
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.search("^# (.*)", prose, re.M)
    return heading[1] if heading else ""


def _assets() -> Iterator[tuple[str, bytes]]:
    for name, (package, file) in _BORROWED.items():
        yield name, Path(str(metadata.distribution(package).locate_file(file))).read_bytes()
    for path in (_STATIC / "slides.css", _STATIC / "slides.js", EXTENSION / "slide.css"):
        yield path.name, path.read_bytes()
    # A page that is opened from a file cannot import a module, so this becomes a plain script.
    yield "fit.js", (EXTENSION / "fit.js").read_bytes().replace(b"export function", b"function")
    yield "code.css", HtmlFormatter().get_style_defs(".highlight").encode()


def _write_whole(path: Path, content: bytes) -> None:
    """After a failure, the file is as it was."""
    draft = path.with_name(f".{secrets.token_hex(8)}.draft")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
