"""The HTML slides, given by key presses alone."""

import pytest
from playwright.sync_api import expect

from course_lib.classroom.notebooks import lessons, read
from course_lib.classroom.slides import export, slides
from scripts.browsers.jupyterlab import chromium
from scripts.check_slides import SLIDE, Rehearsal, html_slides
from tests.classroom.talks import awkward_cells, each_lesson, needs_chromium, save

pytestmark = [pytest.mark.browser, needs_chromium]


@pytest.fixture(scope="module")
def browser():
    with chromium() as one:
        yield one


def open_speakers_view(page):
    page.wait_for_selector(SLIDE)
    with page.expect_popup() as opened:
        page.keyboard.press("s")
    speaker = opened.value
    for preview in ("#current-slide", "#upcoming-slide"):
        speaker.frame_locator(f"{preview} iframe").locator(f"{SLIDE}[data-zoom]").wait_for()
    return speaker


@each_lesson
def test_a_clicker_visits_every_step_both_ways_with_no_network(browser, tmp_path, path):
    with html_slides(browser, export(path, tmp_path)) as (page, problems):
        rehearsal = Rehearsal(page, slides(read(path)))
        assert rehearsal.faults() == [] and problems == []
        assert not any("Show the verdict" in text for text in rehearsal.texts)


def test_the_speakers_view_takes_the_room_through_a_lesson(browser, tmp_path):
    path = lessons(["01"])[0]
    with html_slides(browser, export(path, tmp_path)) as (page, problems):
        rehearsal = Rehearsal(page, slides(read(path)), keyboard=open_speakers_view(page))
        assert rehearsal.faults() == [] and problems == []
        assert any("Verdict:" in text for text in rehearsal.texts)


def test_the_speakers_preview_shows_the_verdict_that_the_room_sees(browser, tmp_path):
    path = save(tmp_path / "mine.ipynb", awkward_cells())
    with html_slides(browser, export(path, tmp_path)) as (page, _):
        speaker = open_speakers_view(page)
        preview = speaker.frame_locator("#current-slide iframe")
        preview.locator("h1").click()  # which moves the focus into the preview
        for _ in range(5):
            speaker.keyboard.press("PageDown")
        for screen in (page, preview):
            expect(screen.locator(SLIDE).get_by_text("Verdict: holds")).to_be_visible()


def test_the_speaker_reads_each_formula_once(browser, tmp_path):
    path = save(tmp_path / "mine.ipynb", awkward_cells())
    with html_slides(browser, export(path, tmp_path)) as (page, _):
        notes = open_speakers_view(page).locator(".speaker-controls-notes .value")
        expect(notes).to_have_text("Before any slide, .")
        expect(notes.locator("svg")).to_have_count(1)


@pytest.mark.parametrize(
    "keys", [("ArrowRight", "ArrowLeft"), ("ArrowDown", "ArrowUp"), ("Space", "Shift+Space")]
)
def test_other_keys_take_a_lecturers_own_notebook_through_the_same_steps(browser, tmp_path, keys):
    path = save(tmp_path / "mine.ipynb", awkward_cells())
    with html_slides(browser, export(path, tmp_path)) as (page, problems):
        rehearsal = Rehearsal(page, slides(read(path)))
        assert rehearsal.faults(*keys) == [] and problems == []
        assert rehearsal.texts[6] == "evidence The claim: Another claim."
        assert "Verdict: does not hold" in rehearsal.texts[7]
