"""The slides and steps that a notebook holds.

`labextensions/transformer-anatomy-talk/plan.js` has the same rules for the live talk, and a test
holds the two equal.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from nbformat import NotebookNode

from course_lib.teaching.cards import RECORD

_RICH = re.compile("image/|text/(html|markdown|latex)$")
_BADGE = re.compile(r"^\[!\[Open in .*", re.M)
_FENCED_CODE = re.compile("^```.*?^```", re.M | re.S)


@dataclass(frozen=True)
class Part:
    """What a slide shows of the cell at index `cell`, after `step` presses of "next"."""

    kind: Literal["text", "code", "outputs", "claim", "verdict"]
    cell: int
    text: str = ""
    outputs: tuple[NotebookNode, ...] = ()
    step: int = 0


@dataclass
class Slide:
    """The cells on one slide, the parts that it shows of them, and its speaker's notes."""

    section: str
    cells: list[NotebookNode] = field(default_factory=list)
    notes: list[NotebookNode] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)

    def add(self, cell: NotebookNode, index: int) -> None:
        """Show a cell below the others. A fragment or a verdict waits for a press."""
        self.cells.append(cell)
        claims_in_sight = [record.get("id") for record in _records(self.cells, "claim")]
        for i, part in enumerate(_parts(cell, index, claims_in_sight)):
            needs_press = part.kind == "verdict" or (slide_type(cell) == "fragment" and i == 0)
            step = self.parts[-1].step + needs_press if self.parts else 0
            self.parts.append(replace(part, step=step))
        if cell.cell_type == "markdown" and _slide_text(cell) is not None:
            self.notes.append(cell)


def slides(notebook: NotebookNode) -> list[Slide]:
    """The talk that a notebook holds. If no cell has a slide type, each cell is a slide."""
    typed = any(map(slide_type, notebook.cells))
    talk: list[Slide] = []
    early_notes: list[NotebookNode] = []
    section = ""
    for index, cell in enumerate(notebook.cells):
        kind = slide_type(cell) if typed else "slide"
        heading = _last_heading(cell)
        section = heading or section
        if kind == "notes":
            (talk[-1].notes if talk else early_notes).append(cell)
        elif kind != "skip":
            if kind in ("slide", "subslide") or not talk:
                talk.append(Slide("" if heading else section, notes=[] if talk else early_notes))
            talk[-1].add(cell, index)
    return [slide for slide in talk if slide.parts]


def slide_type(cell: NotebookNode) -> str:
    """A cell of no type is on the same slide as the one before."""
    kind = _slideshow(cell).get("slide_type") or ""
    return "" if kind == "-" else str(kind)


def is_rich(output: NotebookNode) -> bool:
    """Whether an output is a figure, a table, a card or a formula, and not only plain text."""
    return any(map(_RICH.match, output.get("data", {})))


def _parts(cell: NotebookNode, index: int, claims_in_sight: list[Any]) -> Iterator[Part]:
    text, outputs = _slide_text(cell), cell.get("outputs", [])
    if text is not None or cell.cell_type == "markdown":
        markdown = _BADGE.sub("", cell.source if text is None else text)
        if markdown.strip():
            yield Part("text", index, markdown)
    elif cell.source.strip() and not any(map(is_rich, outputs)):
        yield Part("code", index, cell.source)

    verdicts = [output for output in outputs if _record(output).get("kind") == "verdict"]
    if evidence := tuple(output for output in outputs if output not in verdicts):
        yield Part("outputs", index, outputs=evidence)
    for output in verdicts:
        record = _record(output)
        if record.get("id") not in claims_in_sight:
            yield Part("claim", index, str(record.get("claim", record.get("id"))))
        yield Part("verdict", index, outputs=(output,))


def _slideshow(cell: NotebookNode) -> dict[str, Any]:
    settings = cell.metadata.get("slideshow")
    return settings if isinstance(settings, dict) else {}


def _slide_text(cell: NotebookNode) -> str | None:
    """The Markdown that a slide shows in place of the cell's source, if the cell has any."""
    text = _slideshow(cell).get("text")
    return text if isinstance(text, str) else None


def _record(output: NotebookNode) -> dict[str, Any]:
    record = output.get("data", {}).get(RECORD)
    return record if isinstance(record, dict) else {}


def _records(cells: Iterable[NotebookNode], kind: str) -> list[dict[str, Any]]:
    records = (_record(output) for cell in cells for output in cell.get("outputs", []))
    return [record for record in records if record.get("kind") == kind]


def _last_heading(cell: NotebookNode) -> str:
    prose = _FENCED_CODE.sub("", cell.source) if cell.cell_type == "markdown" else ""
    headings = re.findall("^## (.*)", prose, re.M)
    return headings[-1] if headings else ""
