"""Have several students use a lab on a running JupyterHub at once, and report their memory.

Run it as root on the Hub's own Linux machine. The accounts must share the password that is in the
variable HUB_PASSWORD, so use trial accounts.
"""

import argparse
import os
import time

import psutil
from playwright.sync_api import Browser, Page, expect

from scripts.browsers.jupyterlab import chromium

URL = "http://127.0.0.1:8000"
_OPEN = ".jp-NotebookPanel:not(.lm-mod-hidden)"
_LAB = "import course_lib as cl; cl.labs.HeadLab('distilbert/distilgpt2')"


def log_in(browser: Browser, user: str) -> Page:
    """Log in, wait for lesson 00, and start the head lab in place of its first code cell."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_default_timeout(180_000)
    page.goto(f"{URL}/hub/login")
    page.fill("#username_input", user)
    page.fill("#password_input", os.environ["HUB_PASSWORD"])
    page.click("#login_submit")
    page.locator(f"{_OPEN} .jp-Notebook-ExecutionIndicator[data-status=idle]").wait_for()
    page.wait_for_timeout(5000)  # while it is still laying out the page, JupyterLab loses keys
    cell = page.locator(f"{_OPEN} .jp-CodeCell .cm-content").first
    cell.fill(_LAB)
    cell.press("Control+Enter")
    return page


def gigabytes(user: str) -> tuple[float, float]:
    """A user's resident memory, and the same with shared pages divided among their users (PSS)."""
    theirs = [each for each in psutil.process_iter(["username"]) if each.info["username"] == user]
    used = [process.memory_full_info() for process in theirs]
    return sum(each.rss for each in used) / 1e9, sum(each.pss for each in used) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("users", nargs="+")
    users = parser.parse_args().users
    with chromium() as browser:
        pages = [log_in(browser, user) for user in users]
        for page in pages:
            page.locator(".ta-view[data-frame]").wait_for()
        start = time.perf_counter()
        for head in range(5):  # everyone clicks, each in a layer of their own, and then all wait
            tiles = [page.locator(f'[data-head="{i % 6},{head}"]') for i, page in enumerate(pages)]
            for tile in tiles:
                tile.dispatch_event("click")
            for tile in tiles:
                expect(tile).to_have_attribute("aria-pressed", "true", timeout=60_000)
        print(f"A round of {len(users)} clicks took {(time.perf_counter() - start) / 5:.1f} s.")
        for user, page in zip(users, pages):
            expect(page.locator(".ta-view").first).to_contain_text("5 of 72 heads off")
            print("{}: {:.2f} GB resident, {:.2f} GB by PSS".format(user, *gigabytes(user)))


if __name__ == "__main__":
    main()
