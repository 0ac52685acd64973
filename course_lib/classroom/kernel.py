"""A kernel for code that may loop, crash or print without end. None of its output is read."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

_GRACE = 5  # seconds that a cell gets to stop after an interrupt
_OPTIONS = ["--HistoryManager.enabled=False", "--IPKernelApp.capture_fd_output=False"]


@dataclass(frozen=True)
class Outcome:
    """How a cell ended."""

    error: str = ""  # the name of the exception that it raised
    detail: str = ""
    timed_out: bool = False
    usable: bool = True  # whether the kernel can run another cell


class Kernel:
    """Runs one cell at a time. Make one with `started`."""

    def __init__(self, manager: KernelManager) -> None:
        self._manager = manager
        self._client: Any = manager.client()
        self._client.start_channels(iopub=False, stdin=False, hb=False, control=False)

    def run(self, source: str, seconds: float) -> Outcome:
        """Run a cell, and interrupt it after `seconds`."""
        self._client.execute(source, allow_stdin=False, stop_on_error=False)
        reply = self._reply(seconds)
        if reply is None and self._is_alive():
            self._manager.interrupt_kernel()
            return Outcome(timed_out=True, usable=self._reply(_GRACE) is not None)
        if reply is None or any(each["source"] == "ask_exit" for each in reply.get("payload", [])):
            return Outcome(usable=False)
        return Outcome(str(reply.get("ename", ""))[:80], str(reply.get("evalue", "")))

    def close(self) -> None:
        """Close our end of the connection."""
        self._client.shell_channel.close()

    def _reply(self, seconds: float) -> dict[str, Any] | None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self._is_alive():
            with suppress(Empty):
                return dict(self._client.shell_channel.get_msg(timeout=0.1)["content"])
        return None

    def _is_alive(self) -> bool:
        # Not the manager's method: a Ctrl-C inside its event loop would spoil the shutdown.
        provisioner: Any = self._manager.provisioner
        return provisioner.process.poll() is None


@contextmanager
def started(folder: Path) -> Iterator[Kernel]:
    """A new kernel of this Python, working in `folder`. It ends with all its child processes."""
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    kernel = None
    try:
        manager.start_kernel(
            cwd=str(folder),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            extra_arguments=_OPTIONS,
        )
        yield (kernel := Kernel(manager))
    finally:
        if kernel:
            kernel.close()
        if manager.has_kernel:
            manager.shutdown_kernel(now=True)
