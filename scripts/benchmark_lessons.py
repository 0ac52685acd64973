"""Run each lesson in a new kernel, and report its time and memory against the budgets.

Run it on Linux or macOS, with the models cached and nothing else running.
"""

import argparse
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from scripts.benchmarking.machine import hardware
from scripts.notebooks import rules

SECONDS, GIGABYTES, WITH_PREVIOUS = 90, 1.5, 2.0
LONG_SECONDS, LONG_LESSONS = 180, ("09", "10", "13")  # pruning, and the capstone
_ASK_MEMORY = """\
import gc, psutil, resource, sys
gc.collect()
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit, psutil.Process().memory_info().rss)
"""


def measure(path: Path) -> tuple[float, float, float]:
    """Seconds with the kernel's start, and its resident gigabytes at the peak and at the end."""
    notebook = rules.read(path)
    notebook.cells.append(nbformat.v4.new_code_cell(_ASK_MEMORY))
    start = time.perf_counter()
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": path.parent}}).execute()
    peak, end = (int(word) / 1e9 for word in notebook.cells[-1].outputs[0].text.split())
    return time.perf_counter() - start, peak, end


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", help="numbers such as 01; all by default")
    paths = rules.lessons(parser.parse_args().lessons)
    print(
        f"{hardware()}. Budgets: {SECONDS} s or {LONG_SECONDS} s on two cores; {GIGABYTES} GB, "
        f"or {WITH_PREVIOUS} GB with the previous lesson's kernel still open.\n"
    )
    print("| Lesson | Time | Peak | With the previous | Over budget |\n" + "| --- " * 5 + "|")
    previous = 0.0
    for path in paths:
        seconds, peak, end = measure(path)
        allowed = LONG_SECONDS if path.stem.startswith(LONG_LESSONS) else SECONDS
        both, previous = peak + previous, end
        over = {"time": seconds > allowed, "memory": peak > GIGABYTES or both > WITH_PREVIOUS}
        row = path.stem, f"{seconds:.0f} s", f"{peak:.2f} GB", f"{both:.2f} GB"
        print("|", " | ".join(row), "|", ", ".join(filter(over.get, over)), "|", flush=True)


if __name__ == "__main__":
    main()
