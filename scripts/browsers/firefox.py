"""Drive the Firefox on PATH over WebDriver BiDi. Playwright needs a build of its own."""

import json
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import websocket


def find_firefox() -> str | None:
    """The Firefox on PATH, if there is one."""
    return next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)


class FirefoxTab:
    """One tab, with real clicks and keys."""

    def __init__(self, address: str) -> None:
        self._socket = websocket.create_connection(f"{address}/session", 120, suppress_origin=True)
        self.call("session.new", capabilities={})
        # In the first tab the address bar keeps the focus, so its page gets no focus events.
        self.context = self.call("browsingContext.create", type="tab")["context"]
        size = {"width": 1366, "height": 1000}
        self.call("browsingContext.setViewport", context=self.context, viewport=size)

    def call(self, method: str, **params: Any) -> Any:
        """One command of the protocol, and its result."""
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv())).get("id") != 1:
            pass
        if reply["type"] == "error":
            raise RuntimeError(f"{method}: {reply['message']}")
        return reply["result"]

    def goto(self, url: str) -> None:
        """Load a page."""
        self.call("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def wait_for(self, expression: str, seconds: float = 90) -> Any:
        """The value of a JavaScript expression, as soon as it is truthy."""
        deadline, target = time.monotonic() + seconds, {"context": self.context}
        script = f"(async () => JSON.stringify(await ({expression}) ?? null))()"
        while time.monotonic() < deadline:
            reply = self.call(
                "script.evaluate", expression=script, target=target, awaitPromise=True
            )
            if reply["type"] == "success" and (value := json.loads(reply["result"]["value"])):
                return value
            time.sleep(0.1)
        raise TimeoutError(f"Never true: {expression}")

    def click(self, selector: str) -> None:
        """Click the middle of the first element that matches."""
        x, y = self.wait_for(
            f"(e => (e.scrollIntoView({{block: 'center'}}), (b => b.width && "
            f"[b.x + b.width / 2, b.y + b.height / 2])(e.getBoundingClientRect())))"
            f"(document.querySelector({selector!r}))"
        )
        steps = [{"type": "pointerMove", "x": round(x), "y": round(y)}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", steps)

    def type(self, keys: str) -> None:
        """Press each key in turn. WebDriver has code points for the arrows and the like."""
        kinds = "keyDown", "keyUp"
        self._perform("key", [{"type": kind, "value": key} for key in keys for kind in kinds])

    def _perform(self, device: str, steps: list[dict[str, Any]]) -> None:
        actions = [{"type": device, "id": device, "actions": steps}]
        self.call("input.performActions", context=self.context, actions=actions)


@contextmanager
def firefox() -> Iterator[FirefoxTab]:
    """A Firefox with no window and a new profile."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        log = Path(profile, "log")
        options = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
        with log.open("wb") as file:
            process = subprocess.Popen([str(find_firefox()), *options], stdout=file, stderr=file)
        try:
            deadline = time.monotonic() + 120
            while not (found := re.search(r"listening on (ws://\S+)\n", log.read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Firefox did not start:\n{log.read_text()}")
                time.sleep(0.1)
            yield FirefoxTab(found[1])
        finally:
            process.terminate()
            process.wait()
