"""A lab is never blank, stale or silent: on a slow page, after a reload, or with no kernel."""

import re

import pytest
from playwright.sync_api import expect

import course_lib as cl
from tests.labs.browser_helpers import HEAD_LAB, IN_CHROMIUM, button, opened, redraws, running
from tests.weights.hub_server import serving

pytestmark = IN_CHROMIUM
BLOCK = "ms => { const end = Date.now() + ms; while (Date.now() < end); }"
# Holds up the import of a widget's script, which is what a busy page does when it loses the race.
BLOCK_AT_IMPORT = f"""() => {{
    const make = URL.createObjectURL;
    URL.createObjectURL = (blob) => (({BLOCK})(2500), make(blob));
}}"""
TRAINING = "import course_lib as cl\nlab = cl.labs.TrainingLab('prose', steps=5000)\n"


def answers_a_click(page, head, expected):
    page.locator(f'[data-head="{head}"]').click()
    expect(page.get_by_text(expected)).to_be_visible()
    expect(page.locator(".ta-still")).to_be_hidden()


def is_a_picture(page):
    picture = page.locator(".jp-OutputArea img")
    expect(picture).to_be_visible()
    page.wait_for_function("image => image.naturalWidth > 500", arg=picture.element_handle())
    expect(page.get_by_text("run this cell")).to_be_visible()
    expect(page.get_by_text("Error displaying widget")).to_be_hidden()
    expect(page.locator(".ta-lab")).to_have_count(0)


def steps_done(page):
    return int(re.search(r"step (\d+) of", page.locator(".ta-title").first.inner_text())[1])


def goes_on_training(page):
    expect(page.locator(".ta-view")).to_contain_text("of 5000, training")
    expect(page.locator(".ta-title").first).not_to_contain_text(f"step {steps_done(page)} of")


def interrupt(page):
    page.get_by_role("button", name="Interrupt the kernel").click()
    expect(page.get_by_role("button", name="| Idle")).to_be_visible()
    page.wait_for_timeout(500)  # a kernel drops the cells that come just after an error


def test_a_lab_draws_and_answers_however_slowly_the_page_starts_it(server):
    with running(server, HEAD_LAB) as tab:
        page = tab.page
        tab.throttle(6)
        for wait, block in ((100, 3000), (500, 6000), (0, 0)):
            if not block:
                page.evaluate(BLOCK_AT_IMPORT)
            old = page.locator(".ta-lab").element_handle()
            tab.start_cell(0)
            page.wait_for_timeout(wait)
            page.evaluate(BLOCK, block)
            old.wait_for_element_state("hidden")
            answers_a_click(page, "0,1", "1 of 12 heads off")
        assert any("Failed to initialize" in error for error in tab.errors)  # so the race was lost


def test_a_reload_a_restart_and_a_shutdown(server):
    with running(server, HEAD_LAB, "") as tab:
        page = tab.page
        tab.save()
        answers_a_click(page, "0,1", "1 of 12 heads off")
        tab.throttle(4)
        tab.reload()
        answers_a_click(page, "0,2", "2 of 12 heads off")

        tab.throttle(1)
        tab.run_cell(0)  # and not saved, so the file holds a lab that `lab` no longer names
        expect(page.get_by_text("0 of 12 heads off")).to_be_visible()
        tab.reload()
        is_a_picture(page)

        tab.start_cell(0)
        answers_a_click(page, "0,1", "1 of 12 heads off")
        tab.save()
        page.get_by_role("button", name="Restart the kernel", exact=True).click()
        page.get_by_role("button", name="Confirm Kernel Restart").click()
        expect(page.get_by_text("This lab has no kernel")).to_be_visible()
        expect(button(page, "Reset")).to_be_disabled()
        tab.reload()
        is_a_picture(page)

        tab.start_cell(0)
        answers_a_click(page, "0,1", "1 of 12 heads off")
        tab.command("kernelmenu:shutdown")
        expect(page.get_by_text("This lab has no kernel")).to_be_visible()


def test_an_untrusted_copy_shows_the_picture(server):
    with running(server, HEAD_LAB) as tab:
        tab.save()
        saved = server.folder / tab.page.evaluate("jupyterapp.shell.currentWidget.context.path")
    (server.folder / "sent.ipynb").write_text(saved.read_text().replace("lab = ", "lab  = "))
    with opened(server, "sent.ipynb") as tab:
        is_a_picture(tab.page)


def test_it_says_when_its_model_has_changed_when_it_waits_and_when_a_panel_fails(server, tmp_path):
    cells = [
        HEAD_LAB,
        "lab.model.stack.layers[0].ffn.down.weight.data.zero_();",
        f"import os, time\ndef wait():\n  while not os.listdir({str(tmp_path)!r}): time.sleep(0.1)"
        "\nlab.reset = wait",
        "lab.scene.panels[1].content = dict\nlab.redraw()",
    ]
    with running(server, *cells) as tab:
        page = tab.page
        bars = page.locator(".ta-bars").inner_text()
        tab.run_cell(1)
        expect(page.get_by_text("The model has changed")).to_be_visible()
        with redraws(page):
            button(page, "Update").click()
        assert page.locator(".ta-bars").inner_text() != bars
        expect(page.get_by_text("The model has changed")).to_have_count(0)

        tab.run_cell(2)
        button(page, "Reset").click()
        expect(page.locator(".ta-status")).to_contain_text("Waiting for the kernel")
        expect(page.locator(".ta-body")).not_to_have_css("opacity", "1")
        (tmp_path / "go on").touch()
        expect(page.locator(".ta-body")).to_have_css("opacity", "1")

        tab.run_cell(3)
        expect(page.locator(".ta-error")).to_contain_text("This panel could not be drawn")
        answers_a_click(page, "0,1", "1 of 12 heads off")


def test_no_run_is_lost_to_a_reload_or_to_running_the_cell_again(server):
    report = "print('runs:', len(lab.runs), 'first:', lab.runs[0].trainer.done > 0)"
    with running(server, TRAINING + "lab", report) as tab:
        page = tab.page
        button(page, "Train").press("Enter")
        goes_on_training(page)
        tab.save()
        tab.reload()
        goes_on_training(page)
        button(page, "Stop").click()
        expect(page.locator(".ta-view")).to_contain_text("of 5000, stopped")
        stopped_at = steps_done(page)

        old = page.locator(".ta-lab").element_handle()
        tab.start_cell(0)
        old.wait_for_element_state("hidden")
        expect(page.locator(".ta-view")).to_contain_text(f"run 1: step {stopped_at} of 5000")
        button(page, "Resume").click()
        goes_on_training(page)
        tab.run_cell(1)
        expect(page.get_by_text("runs: 1 first: True")).to_be_visible()


@pytest.mark.parametrize("saved", [True, False])
def test_a_reload_while_a_cell_trains(server, saved):
    report = "print('runs:', len(lab.runs), 'first:', lab.runs[0].trainer.done > 0)"
    cell = TRAINING + "lab.watch()"
    with opened(server, server.write(f"watch-{saved}.ipynb", [cell, report])) as tab:
        page = tab.page
        tab.start_cell(0)
        goes_on_training(page)
        expect(page.get_by_text("To stop it, interrupt the kernel")).to_be_visible()
        expect(button(page, "Stop")).to_be_disabled()  # the busy kernel would not hear it
        if saved:
            tab.save()
        tab.reload()
        if saved:
            is_a_picture(page)
        interrupt(page)
        tab.start_cell(0)
        expect(page.locator(".ta-view")).to_contain_text("Loss of run 2")
        interrupt(page)
        expect(page.locator(".ta-view")).to_contain_text("of 5000, stopped")
        tab.run_cell(1)
        expect(page.get_by_text("runs: 2 first: True")).to_be_visible()
        expect(page.locator(".ta-lab")).to_have_count(1)


def test_a_large_file_arrives_and_an_empty_one_is_refused(server, tmp_path):
    prose = cl.data.bundled_text("prose")
    (tmp_path / "long.txt").write_text(prose * 800, encoding="utf-8")  # too long for one message
    (tmp_path / "empty.txt").touch()
    with running(server, TRAINING + "lab") as tab:
        page, view = tab.page, tab.page.locator(".ta-view")
        page.get_by_label("File", exact=True).fill(str(tmp_path / "empty.txt"))
        page.keyboard.press("Enter")
        expect(view).to_contain_text("empty.txt is empty")
        with page.expect_file_chooser() as chooser:
            button(page, "Upload a file").click()
        chooser.value.set_files(tmp_path / "long.txt")
        expect(view).to_contain_text(f"of the {len(prose) * 800:,} characters in long.txt")


def test_a_first_download_that_fails_and_then_is_slow(server, tmp_path):
    with serving(tmp_path / "published") as hub:
        cell = f"""import os
os.environ.update(HF_ENDPOINT={hub.address!r}, HF_HUB_OFFLINE="0")
os.environ["HF_HUB_CACHE"] = {str(tmp_path / "cache")!r}
import course_lib as cl, huggingface_hub.constants
huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE = 16
cl.labs.HeadLab(["storyteller", "owner/model"], "cat cat")"""
        with running(server, cell) as tab:
            page, menu = tab.page, tab.page.locator(".ta-lab").get_by_label("Model")
            hub.fails = "model-00001"
            menu.select_option("owner/model")
            expect(page.locator(".ta-error")).to_contain_text("Could not download owner/model")
            expect(menu).to_have_value("storyteller (tiny, bundled)")
            answers_a_click(page, "2,1", "1 of 12 heads off")

            hub.fails, hub.slow = None, "model-00001"
            menu.select_option("owner/model")
            status = page.locator(".ta-status")
            expect(status).to_have_text(re.compile(r"safetensors: [1-9]\S* of"))
            expect(status).to_have_css("opacity", "1")
            hub.slow = None
            expect(page.locator(".ta-title").first).to_contain_text("0 of")
            expect(menu).to_have_value("owner/model")
