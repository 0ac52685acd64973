"""Run each release's lessons, from git, on today's library, as a reader who kept them would."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

from course_lib.teaching.cards import RECORD
from scripts.releases import RELEASES, unpack


def faults(path: Path) -> Iterator[str]:
    """The cells that raise, and those whose verdict or check differs from the saved one."""
    saved, fresh = (nbformat.read(path, as_version=4) for _ in range(2))
    resources = {"metadata": {"path": path.parent}}
    NotebookClient(fresh, timeout=900, allow_errors=True, resources=resources).execute()
    for number, (then, now) in enumerate(zip(saved.cells, fresh.cells)):
        errors = [out for out in now.get("outputs", []) if out.output_type == "error"]
        if errors:
            yield f"cell {number} raises {errors[0].ename}: {errors[0].evalue}"
        elif _results(then) != _results(now):
            yield f"cell {number} gave {_results(then)}, and now gives {_results(now)}"


def _results(cell: NotebookNode) -> dict[str, str]:
    records = [out.get("data", {}).get(RECORD, {}) for out in cell.get("outputs", [])]
    return {
        record["id"]: record[key]
        for record in records
        for key in ("verdict", "status")
        if key in record
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", help="numbers such as 01; all by default")
    wanted, found = tuple(parser.parse_args().lessons), []
    for commit in RELEASES:
        with TemporaryDirectory() as folder:
            unpack(commit, Path(folder), "notebooks")
            paths = sorted(Path(folder, "notebooks").glob("*.ipynb"))
            if not (paths := [path for path in paths if path.name.startswith(wanted or "")]):
                raise SystemExit(f"No lesson of {commit} starts with {' or '.join(wanted)}.")
            for path in paths:
                print(f"{commit} {path.name} ... ", end="", flush=True)
                start, new = time.perf_counter(), list(faults(path))
                print(f"{len(new)} faults, {time.perf_counter() - start:.0f} s")
                found += [f"{commit} {path.name}: {fault}" for fault in new]
    if found:
        raise SystemExit("\n".join(found))


if __name__ == "__main__":
    main()
