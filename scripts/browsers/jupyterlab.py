"""Drive a real JupyterLab in Chromium, for the browser tests, benchmarks and screenshots."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import psutil
from playwright.sync_api import Browser, Page, Route, sync_playwright

from scripts.notebooks.rules import METADATA

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-gpu",  # or else Chromium emulates one, on the cores that the kernel needs
]
# JupyterLab's defaults, but for its question about news, which would need a network.
_SETTINGS = {"apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False}}
_KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"


def find_chromium() -> str | None:
    """The Chromium on PATH, if there is one."""
    return next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )


@dataclass
class Tab:
    """An open notebook, with the script errors and outside requests that it has caused."""

    page: Page
    errors: list[str] = field(default_factory=list)
    outside_requests: list[str] = field(default_factory=list)

    def command(self, name: str, **args: object) -> None:
        """Run a JupyterLab command, and wait for it."""
        run = "async ([name, args]) => { await window.jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(run, [name, args])

    def run_all(self) -> None:
        """Run every cell, and wait for the last."""
        self.command("notebook:run-all-cells")

    def select(self, index: int) -> None:
        """Make one cell the active one."""
        self.page.evaluate(
            f"window.jupyterapp.shell.currentWidget.content.activeCellIndex = {index}"
        )

    def run_cell(self, index: int) -> None:
        """Run one cell, and wait for it."""
        self.select(index)
        self.command("notebook:run-cell")

    def start_cell(self, index: int) -> None:
        """Click into a cell and press Ctrl+Enter, without waiting for it to run."""
        self.page.locator(".jp-Cell").nth(index).locator(".cm-content").click()
        self.page.keyboard.press("Control+Enter")

    def save(self) -> None:
        """Save the notebook, and wait until it is on disk."""
        self.page.evaluate("window.jupyterapp.shell.currentWidget.context.save()")

    def reload(self) -> None:
        """Reload the page, leaving behind whatever was not saved."""
        self.page.reload()
        self.page.wait_for_function(f"{_KERNEL}?.connectionStatus === 'connected'")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def throttle(self, times: float) -> None:
        """Make the page's scripts so many times as slow."""
        session = self.page.context.new_cdp_session(self.page)
        session.send("Emulation.setCPUThrottlingRate", {"rate": times})


@dataclass
class JupyterLab:
    """A server on the loopback address, serving `folder`, and a browser to look at it."""

    folder: Path
    url: str
    token: str
    browser: Browser

    def write(self, name: str, cells: Sequence[str]) -> str:
        """Put a notebook of these code cells in the folder."""
        code = [nbformat.v4.new_code_cell(source) for source in cells]
        nbformat.write(nbformat.v4.new_notebook(cells=code, metadata=METADATA), self.folder / name)
        return name

    @contextmanager
    def open(
        self, name: str, width: int = 1280, height: int = 900, scale: float = 1
    ) -> Iterator[Tab]:
        """Open a notebook with a kernel of its own. Requests to any other host are blocked."""
        context = self.browser.new_context(
            viewport={"width": width, "height": height}, device_scale_factor=scale
        )
        tab = Tab(context.new_page())

        def block(route: Route) -> None:
            tab.outside_requests.append(route.request.url)
            route.abort()

        context.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", None), block)
        tab.page.set_default_timeout(90_000)
        tab.page.on("pageerror", lambda error: tab.errors.append(error.stack or str(error)))
        tab.page.on("dialog", lambda dialog: dialog.accept())  # "Leave this page?"
        workspace = secrets.token_hex(4)
        tab.page.goto(f"{self.url}lab/workspaces/{workspace}/tree/{name}?token={self.token}")
        tab.page.wait_for_function(f"{_KERNEL}?.connectionStatus === 'connected'")
        tab.page.evaluate(f"async () => {{ await {_KERNEL}.info }}")
        tab.page.evaluate("window.jupyterapp.shell.collapseLeft()")
        tab.page.wait_for_selector("#jupyterlab-splash", state="detached")
        try:
            yield tab
        finally:
            tab.page.evaluate(f"async () => {{ await {_KERNEL}?.shutdown() }}")
            context.close()


@contextmanager
def chromium() -> Iterator[Browser]:
    """A browser with no window."""
    path = find_chromium()
    if path is None:
        raise SystemExit("There is no Chromium on PATH. Install it, and try again.")
    with sync_playwright() as tool, tool.chromium.launch(executable_path=path, args=_QUIET) as one:
        yield one


@contextmanager
def jupyterlab() -> Iterator[JupyterLab]:
    """Start JupyterLab on an empty folder, with none of the user's own settings."""
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        home, token = Path(scratch), secrets.token_hex(16)
        server = _start_server(home, token)
        try:
            yield JupyterLab(home / "notebooks", _wait_for_url(home, server), token, browser)
        finally:
            family = (
                psutil.Process(server.pid).children(recursive=True) if server.poll() is None else []
            )
            server.terminate()
            server.wait()
            for process in psutil.wait_procs(family, timeout=3)[1]:
                process.kill()


def _start_server(home: Path, token: str) -> subprocess.Popen[bytes]:
    (home / "notebooks").mkdir()
    for name, settings in _SETTINGS.items():
        path = home / "config/lab/user-settings/@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    folders = {
        f"JUPYTER_{kind.upper()}_DIR": str(home / kind) for kind in ("config", "data", "runtime")
    }
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--expose-app-in-browser",
        "--LabApp.extension_manager=readonly",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with (home / "server.log").open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=home / "notebooks",
            env=os.environ | folders | {"JUPYTER_TOKEN": token},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )


def _wait_for_url(home: Path, server: subprocess.Popen[bytes]) -> str:
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        written = [path.read_bytes() for path in home.glob("runtime/jpserver-*.json")]
        if any(written) and "is running at" in (home / "server.log").read_text():
            return str(json.loads(written[0])["url"])
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start:\n{(home / 'server.log').read_text()}")
