"""Run an experiment from scripts/experiments on each of its seeds, and store it in data/results.

An experiment is a module with a docstring, `SETTINGS` (a list of dicts), `SEEDS`, and
`run(seed, **settings)`, which returns a dict of numbers or lists. If you stop it, the same command
goes on from the last finished run, as long as the experiment's code is unchanged.
"""

import argparse
import hashlib
import inspect
import json
import pkgutil
import time
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from tqdm import tqdm

from course_lib.paths import RESULTS
from scripts import experiments
from scripts.benchmarking.machine import hardware


def record(experiment: ModuleType, folder: Path = RESULTS) -> Path:
    """Finish the experiment's runs, and return the file that holds them."""
    if len(set(experiment.SEEDS)) < 3:
        raise SystemExit("An experiment needs three seeds or more. Add some to its SEEDS.")
    name = experiment.__name__.rpartition(".")[2]
    result = {
        "description": " ".join((experiment.__doc__ or "").split()),
        "command": f"python -m scripts.record {name}",
        "hardware": hardware(),
    }
    version = hashlib.sha256((inspect.getsource(experiment) + hardware()).encode()).hexdigest()[:12]
    partial = folder / f"{name}.{version}.partial"
    runs = json.loads(partial.read_bytes())["runs"] if partial.exists() else []

    planned = [each | {"seed": seed} for each in experiment.SETTINGS for seed in experiment.SEEDS]
    for settings in tqdm(planned[len(runs) :], name, total=len(planned), initial=len(runs)):
        start = time.process_time()
        measured = rounded(experiment.run(**settings))
        seconds = round(time.process_time() - start, 1)
        runs.append({"settings": settings, "measured": measured, "cpu_seconds": seconds})
        write(partial, result, runs)
    return partial.replace(folder / f"{name}.json")


def write(path: Path, result: dict[str, str], runs: list[dict[str, Any]]) -> None:
    """One line for each run keeps the file small and its diffs readable."""
    head = "".join(f" {json.dumps(key)}: {json.dumps(text)},\n" for key, text in result.items())
    lines = ",\n".join(f"  {json.dumps(run)}" for run in runs)
    draft = path.with_suffix(".draft")
    draft.write_text(f'{{\n{head} "runs": [\n{lines}\n ]\n}}\n', encoding="utf-8")
    draft.replace(path)


def rounded(value: Any) -> Any:
    """The same, with five figures to each number."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [rounded(item) for item in value]
    return float(f"{value:.5g}") if isinstance(value, float) else value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "name", choices=[m.name for m in pkgutil.iter_modules(experiments.__path__)]
    )
    experiment = import_module(f"{experiments.__name__}.{parser.parse_args().name}")
    print(f"Wrote {record(experiment)}")


if __name__ == "__main__":
    main()
