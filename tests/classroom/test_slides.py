"""The slides and steps that a notebook holds, and the file that they are exported to."""

from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell

from course_lib.classroom.notebooks import read, tags
from course_lib.classroom.slides import export, slides
from scripts.notebooks.rules import records
from tests.classroom.talks import (
    SVG,
    WIDGET_VIEW,
    awkward_cells,
    code,
    each_lesson,
    markdown,
    notebook,
    save,
    shown,
)


def exported(folder, cells):
    page = export(save(folder / "mine.ipynb", cells), folder / "out")
    return BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser")


@each_lesson
def test_the_room_predicts_before_each_verdict_and_the_speaker_has_notes(path):
    talk, place = slides(read(path)), {}
    for number, slide in enumerate(talk):
        for kind in ("claim", "verdict"):
            place |= {(kind, record["id"]): number for record in records(slide, kind)}
        assert not any("explanation" in tags(cell) for cell in slide.cells)
    for _, claim in place:
        assert place["claim", claim] < place["verdict", claim]
    assert any("lab" in tags(cell) for slide in talk for cell in slide.cells)
    assert sum(bool(slide.notes) for slide in talk) > len(talk) / 2


@each_lesson
def test_each_verdict_takes_a_press_of_its_own_below_its_claim(path):
    for slide in slides(read(path)):
        steps = {
            kind: [p.step for p in slide.parts if p.kind == kind] for kind in ("claim", "verdict")
        }
        claims = [part.text for part in slide.parts if part.kind == "claim"]
        assert claims == [record["claim"] for record in records(slide, "verdict")]
        assert steps["verdict"] == [step + 1 for step in steps["claim"]]


def test_the_rules_of_the_plan():
    talk = slides(notebook(*awkward_cells()))
    assert [[(part.kind, part.cell, part.step) for part in slide.parts] for slide in talk] == [
        [("text", 2, 0)],
        [("text", 4, 0), ("text", 6, 1), ("text", 7, 1), ("text", 8, 2), ("outputs", 8, 2)],
        [("outputs", 9, 0), ("verdict", 10, 1)],
        [("outputs", 12, 0), ("claim", 12, 0), ("verdict", 12, 1), ("code", 13, 2)],
        [("code", 14, 0), ("outputs", 14, 0)],
        [("outputs", 15, 0)],
        [("outputs", 16, 0)],
        [("text", 17, 0), ("code", 18, 0)],
    ]
    assert [slide.section for slide in talk] == ["", "", *["1. Tokens"] * 6]


def test_text_from_metadata_is_on_the_slide_and_the_cell_becomes_its_notes(tmp_path):
    slide = exported(tmp_path, awkward_cells()).select("section")[1]
    assert "The gist." in slide.select_one(".ta-content").text
    assert "A long paragraph." not in slide.select_one(".ta-content").text
    assert "A long paragraph." in slide.aside.text and "hidden()" not in slide.text


def test_without_slide_types_each_cell_is_a_slide(tmp_path):
    page = exported(tmp_path, [new_code_cell("x = 1"), new_markdown_cell("No title.")])
    assert [slide.text.strip() for slide in page.select("section")] == ["x = 1", "No title."]
    assert page.title.text == "mine"


@pytest.mark.parametrize("cells", [[], [markdown("")], [code("x", "skip"), markdown("y", "notes")]])
def test_a_notebook_with_nothing_to_show_says_so(tmp_path, cells):
    assert exported(tmp_path, cells).section.text.strip() == "This notebook has no slides."


def test_the_lecturers_text_stays_text(tmp_path):
    page = exported(tmp_path, [*awkward_cells(), markdown("<script>go()</script> ${x}", "slide")])
    assert exported(tmp_path, [markdown("a <b>bold</b> word")]).b.text == "bold"
    assert page.title.text == page.h1.text == "Costs & <s> in $title"
    assert len(page.select(".slides > section")) == len(page.select("section")) == 9
    for text in ("<unk> is a token.", "<raw> text", "ValueError: <bad>", "<script>go()</script>"):
        assert text in page.select_one(".slides").text


def test_pictures_are_embedded_and_a_missing_one_is_no_error(tmp_path):
    (tmp_path / "beside.svg").write_text(SVG)
    pasted = markdown("![](attachment:pasted.png) ![](beside.svg)", "slide")
    pasted.attachments = {"pasted.png": {"image/png": "AAAA"}}
    page = exported(tmp_path, [pasted, markdown("![](attachment:gone.png)", "slide")])
    assert [img["src"].split(";")[0] for img in page.select("img")] == [
        "data:image/png",
        "data:image/svg+xml",
    ]
    assert "gone.png" in page.select("section")[1].text


def test_a_lab_that_has_run_is_exported_as_its_picture(tmp_path):
    widget = shown({WIDGET_VIEW: {"model_id": "1"}, "text/plain": "View()"})
    page = exported(tmp_path, [code("lab", "slide", [widget, shown({"image/svg+xml": SVG})])])
    assert page.section.img and page.section.text == ""


def test_a_failed_export_leaves_the_earlier_slides_whole(tmp_path, monkeypatch):
    page = export(save(tmp_path / "mine.ipynb", [markdown("First")]), tmp_path / "out")
    before = {path: path.read_bytes() for path in page.parent.rglob("*") if path.is_file()}
    save(tmp_path / "mine.ipynb", [markdown("Second")])
    write = Path.write_bytes

    def fill_the_disk(path, content):
        if b"<p>Second" in content:
            write(path, content[:20])
            raise OSError("No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        export(tmp_path / "mine.ipynb", page.parent)
    assert {path: path.read_bytes() for path in page.parent.rglob("*") if path.is_file()} == before
