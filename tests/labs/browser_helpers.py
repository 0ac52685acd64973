"""Labs in a real JupyterLab with its default settings, with requests to other hosts blocked."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from scripts.browsers.jupyterlab import find_chromium

IN_CHROMIUM = [
    pytest.mark.browser,
    pytest.mark.skipif(find_chromium() is None, reason="there is no Chromium on PATH"),
]
HEAD_LAB = "import course_lib as cl\nlab = cl.labs.HeadLab()\nlab"
# anywidget reports this on a slow page. It does a lab no harm: see `Channel`.
_HARMLESS = "[anywidget] Failed to initialize model"


@contextmanager
def opened(server, name, width=1280, height=1200):
    """Whatever a test does in the notebook, it must cause no error and no outside request."""
    with server.open(name, width, height) as tab:
        yield tab
        expect(tab.page.locator(".ta-error")).to_have_count(0)
        assert [error for error in tab.errors if _HARMLESS not in error] == []
        assert tab.outside_requests == []


@contextmanager
def running(server, *cells, **size):
    """A new notebook of these cells, of which the first has run and shows a lab."""
    with opened(
        server, server.write(f"{len(list(server.folder.iterdir()))}.ipynb", cells), **size
    ) as tab:
        tab.run_cell(0)
        expect(tab.page.locator(".ta-view[data-frame]")).to_be_visible()
        yield tab


@contextmanager
def redraws(page):
    """Wait for the answer to what the block does."""
    view = page.locator(".ta-view").first
    before = view.get_attribute("data-frame")
    yield
    expect(view).not_to_have_attribute("data-frame", before)
    expect(page.locator(".ta-lab").first).to_have_attribute("data-state", "idle")


def button(page, name):
    return page.locator(".ta-lab").get_by_role("button", name=name, exact=True)
