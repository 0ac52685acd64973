"""The talk in JupyterLab, started as the guide says and given by key presses alone."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from course_lib.classroom.notebooks import read
from course_lib.classroom.slides import EXTENSION, slides
from scripts.check_slides import SLIDE, Rehearsal, arrive, jupyterlab_for_talks, present, steps
from tests.classroom.talks import awkward_cells, code, each_lesson, markdown, needs_chromium, save

pytestmark = [pytest.mark.browser, needs_chromium]
PANEL = "window.jupyterapp.shell.currentWidget"
HINT = re.compile("Press Shift.R")


@pytest.fixture(scope="module")
def server():
    with jupyterlab_for_talks() as lab:
        yield lab


@pytest.fixture(scope="module")
def tab(server):
    """One page for the tests that run no cell, since JupyterLab takes seconds to load."""
    with server.open(server.write("empty.ipynb", [""]), 1280, 720) as one:
        yield one


@contextmanager
def opened(tab, path):
    """Open a notebook from the server's folder, on the kernel that the page has already."""
    kernel = tab.page.evaluate(f"{PANEL}.sessionContext.session.kernel.id")
    tab.command("docmanager:open", path=path.name, kernel={"id": kernel})
    tab.page.wait_for_function(
        f"name => {PANEL}.context?.contentsModel?.name === name", arg=path.name
    )
    tab.page.evaluate(f"{PANEL}.sessionContext.ready")
    try:
        yield tab.page
    finally:
        errors = list(tab.errors)
        tab.page.evaluate(f"{PANEL}.dispose()")
        tab.page.wait_for_function(f"{PANEL}?.context?.path === 'empty.ipynb'")
        tab.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        # JupyterLab's own script throws if a notebook closes while it is measuring the cells.
        errors += [stack for stack in tab.errors[len(errors) :] if EXTENSION.name in stack]
        tab.errors.clear()
    assert errors == [] and tab.outside_requests == []


@each_lesson
def test_a_clicker_visits_every_step_both_ways(server, tab, path):
    shutil.copy(path, server.folder)
    with opened(tab, path) as page:
        tab.select(len(read(path).cells) - 1)  # where Run All leaves the selection
        present(page)
        rehearsal = Rehearsal(page, slides(read(path)))
        assert rehearsal.faults() == []
        assert not any("Show the verdict" in text for text in rehearsal.texts)
        expect(page.locator(".ta-talk-status")).to_have_text(HINT)


@pytest.mark.parametrize(
    "windowing, keys",
    [
        ("full", ("ArrowRight", "ArrowLeft")),
        ("defer", ("ArrowDown", "ArrowUp")),
        ("none", ("Space", "Shift+Space")),
    ],
)
def test_a_lecturers_own_notebook_under_other_keys_and_windowing(server, tab, windowing, keys):
    far_below = [code("pass\n" * 30, "skip") for _ in range(20)]
    path = save(server.folder / f"{windowing}.ipynb", [*far_below, *awkward_cells()])
    with opened(tab, path) as page:
        notebook = f"{PANEL}.content.notebookConfig"
        page.evaluate(f"windowingMode => {notebook} = {{...{notebook}, windowingMode}}", windowing)
        present(page)
        rehearsal = Rehearsal(page, slides(read(path)))
        assert rehearsal.faults(*keys) == []
        assert rehearsal.texts[1] == "Short The gist."
        assert rehearsal.texts[6] == "evidence The claim: Another claim."
        assert "Verdict: does not hold" in rehearsal.texts[7]
        assert rehearsal.texts[11] == ""  # the SVG is drawn, though the notebook is not trusted


def test_escape_leaves_nothing_behind_and_the_talk_can_be_resumed(server, tab):
    path = save(server.folder / "resumed.ipynb", awkward_cells())
    planned = steps(slides(read(path)))
    with opened(tab, path) as page:
        before = page.evaluate(f"{PANEL}.model.toJSON().cells")
        page.keyboard.press("Alt+p")
        arrive(page, planned[0])
        for key in (
            "d",
            "d",
            "a",
            "x",
            "Enter",
            *["PageDown"] * 4,
        ):  # the first five edit a notebook
            page.keyboard.press(key)
        arrive(page, planned[4])

        page.keyboard.press("Escape")
        expect(page.locator(".ta-talk")).to_have_count(0)
        assert page.evaluate(f"{PANEL}.model.toJSON().cells") == before
        page.wait_for_function(f"{PANEL}.node.contains(document.activeElement)")
        page.keyboard.press("Alt+Shift+p")
        arrive(page, planned[4])

        page.keyboard.press("b")
        expect(page.locator(SLIDE)).to_be_hidden()
        page.keyboard.press("PageDown")
        arrive(page, planned[4])
    expect(page.locator(".ta-talk")).to_have_count(0)  # closing the notebook ends its talk


def test_a_notebook_with_nothing_to_show_says_so(server, tab):
    with opened(tab, save(server.folder / "blank.ipynb", [markdown("Notes", "notes")])) as page:
        present(page)
        expect(page.locator(SLIDE)).to_have_text("This notebook has no slides.")


LIVE_CELLS = [
    markdown("# Title", "slide"),
    code("import course_lib as cl\nfrom course_lib.teaching import Claim\nfreed = False", "skip"),
    code("claim = Claim('sum', 'One and one make two.')\nclaim", "slide"),
    code("cl.labs.HeadLab()", "slide"),
    code("cl.labs.ScaleLab()", "slide"),
    code("claim.verdict({'it is so': 1 + 1 == 2})", "slide"),
    code("print('freed:', freed)", "slide"),
    code("freed = True", "skip"),
]


def go(page, key, number):
    page.keyboard.press(key)
    expect(page.locator(".ta-number")).to_have_text(f"{number} / 6")


def use_the_head_lab(page):
    tile = page.locator(SLIDE).locator('[data-head="1,2"]')
    tile.click()
    expect(tile).to_have_attribute("aria-pressed", "true")
    go(page, "PageUp", 2)
    go(page, "PageDown", 3)
    expect(tile).to_have_attribute("aria-pressed", "true")
    assert int(page.locator(SLIDE).get_attribute("data-zoom")) > 100

    text_box = page.locator(SLIDE).locator("textarea")
    text_box.fill("Mia")
    text_box.press_sequentially(" bought figs")  # Space, B and F are keys of the talk too
    expect(text_box).to_have_value("Mia bought figs")
    go(page, "PageDown", 4)


def use_the_scale_lab(page):
    slider = page.locator(SLIDE).get_by_role("slider").first
    value = "slider => slider.ariaValueNow ?? slider.value"
    frame, before = page.locator(SLIDE).locator(".ta-view"), slider.evaluate(value)
    drawn = frame.get_attribute("data-frame")
    slider.press("ArrowLeft")
    expect(frame).not_to_have_attribute("data-frame", drawn)
    moved = slider.evaluate(value)
    go(page, "PageDown", 5)
    go(page, "PageUp", 4)
    assert slider.evaluate(value) == moved != before
    slider.press("Escape")  # which leaves the lab, and not the talk
    go(page, "ArrowRight", 5)


def test_a_notebook_is_run_from_its_title_and_the_clicker_works_after_using_its_labs(server):
    path = save(server.folder / "live.ipynb", LIVE_CELLS)
    with server.open(path.name, 1280, 720) as tab:
        page, status = tab.page, tab.page.locator(".ta-talk-status")
        present(page)
        expect(status).to_have_text(HINT)
        page.keyboard.press("Shift+R")
        expect(status).to_have_text("")

        go(page, "PageDown", 2)
        go(page, "PageDown", 3)
        use_the_head_lab(page)
        use_the_scale_lab(page)
        slide = page.locator(SLIDE)
        expect(slide.get_by_text("One and one make two.")).to_be_visible()
        expect(slide.get_by_text("Verdict: holds")).to_be_hidden()
        page.keyboard.press("PageDown")
        expect(slide.get_by_text("Verdict: holds")).to_be_visible()

        go(page, "PageDown", 6)
        slide.locator(".cm-content").fill("print('freed:', freed, 6 * 7)")
        page.keyboard.press("Shift+Enter")
        expect(slide).to_contain_text("freed: False 42")

        # The next day: the notebook has its labs' outputs, and a kernel that lacks the labs.
        page.evaluate(f"async () => {{ await {PANEL}.context.save() }}")
        page.evaluate(f"async () => {{ await {PANEL}.sessionContext.restartKernel() }}")
        page.reload()
        expect(page.get_by_role("menuitem", name="File")).to_be_visible()
        expect(page.locator(".ta-talk")).to_have_count(0)
        page.wait_for_function(f"window.jupyterapp && {PANEL}?.context?.isReady")
        present(page)
        expect(status).to_have_text(HINT)
        assert Rehearsal(page, slides(read(path))).faults() == []
        assert tab.outside_requests == []
