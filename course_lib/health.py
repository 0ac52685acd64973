"""Is this machine ready? `course doctor` asks in a terminal, and `check_setup` in a notebook.

This module must load where torch or Jupyter is broken or absent, so each check does its imports.
"""

import json
import os
import platform
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.requirements import Requirement

from course_lib.lesson_models import MEGABYTES

if TYPE_CHECKING:
    from course_lib.teaching.cards import Card

NEEDED_GB = 2.0  # a lesson's peak, with Jupyter beside it
_PROMPT, _ANSWER = "Mia grew up in France. Mia speaks", "french"
_REINSTALL = "Mend any other fault. If there is none, install the course in a new venv."
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# The JupyterLab extensions that draw the labs, and the packages that bring them.
_EXTENSIONS = {
    "@jupyter-widgets/jupyterlab-manager": "jupyterlab_widgets",
    "anywidget": "anywidget",
}


@dataclass(frozen=True)
class Finding:
    """One thing that was checked. Advice without a fault is only worth knowing."""

    subject: str
    found: str
    advice: str = ""
    fault: bool = False


def requirements(extra: str = "") -> list[Requirement]:
    """What the course needs, or what one of its extras adds."""
    listed = map(Requirement, metadata.requires("transformer-anatomy") or ())
    if not extra:
        return [each for each in listed if each.marker is None]
    return [each for each in listed if each.marker and each.marker.evaluate({"extra": extra})]


Checks = Mapping[str, Callable[[], Iterator[Finding]]]


def examine() -> Iterator[Finding]:
    """Every check in turn. One that breaks is itself a finding."""
    checks: Checks = {"Versions": lambda: _versions(requirements() + requirements("lab"))}
    if any(metadata.distributions(name="jupyterlab")):  # if it is not, Versions says so
        checks = {**checks, "Widgets": _widgets, "Kernel": _kernel}
    rest = {"Hardware": _hardware, "Memory": _memory, "Model cache": _cache, "Trial run": _trial}
    return _run({**checks, **rest}, lambda error: f"{type(error).__name__}: {error}")


def check_setup() -> "Card":
    """The checks for a running kernel. The report has no paths, so it is safe to share."""
    from course_lib.teaching import cards

    checks = {
        "Versions": lambda: _versions(requirements()),
        "Hardware": _hardware,
        "Trial run": _trial,
    }
    findings = list(_run(checks, lambda error: f"it stopped with {type(error).__name__}"))
    faults = [finding.subject for finding in findings if finding.fault]
    heading = f"Needs attention: {', '.join(faults)}." if faults else "Ready for the course."
    lines = [
        f"{'✗' if each.fault else '✓'} {each.subject}: {each.found}. {each.advice}".strip()
        for each in findings
    ]
    if faults:
        lines.append(
            "In a cell, write `%pip` for `pip`. Then restart the kernel. `course doctor` says more."
        )
    html = "<br>".join([f"<b>{heading}</b>", *map(cards.inline, lines)])
    color = cards.RED if faults else cards.GREEN
    return cards.Card(cards.framed(html, color), "\n".join([heading, *lines]))


def _run(checks: Checks, describe: Callable[[Exception], str]) -> Iterator[Finding]:
    for subject, check in checks.items():
        try:
            yield from check()
        except Exception as error:  # a broken package may raise anything
            yield Finding(subject, describe(error), _REINSTALL, fault=True)


def _versions(needed: list[Requirement]) -> Iterator[Finding]:
    sound = [f"Python {platform.python_version()}"]
    for wanted in needed:
        have = next((each.version for each in metadata.distributions(name=wanted.name)), None)
        if have and wanted.specifier.contains(have, prereleases=True):
            sound.append(f"{wanted.name} {have}")
        else:
            advice = f'Run: pip install "{wanted.name}{wanted.specifier}"'
            yield Finding(wanted.name, have or "not installed", advice, fault=True)
    yield Finding("Versions", ", ".join(sound))


def _hardware() -> Iterator[Finding]:
    from course_lib.models import pick_device

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    patience = " (enough, though training will take longer)" if cores == 1 else ""
    yield Finding("Processor cores", f"{cores or 'unknown'}{patience}")
    try:
        kind = pick_device("auto").type
    except RuntimeError:  # a faulty driver
        kind = "cpu"
    found = "none, and no lesson needs one" if kind == "cpu" else f"{kind}, though the CPU will do"
    yield Finding("Accelerator", found)


def _widgets() -> Iterator[Finding]:
    from jupyter_core.paths import jupyter_path
    from jupyterlab_server.config import get_page_config

    page = get_page_config(jupyter_path("labextensions"))
    present = {extension["name"] for extension in page["federated_extensions"]}
    for name, package in _EXTENSIONS.items():
        if name not in present:
            advice = f"Run: pip install --force-reinstall --no-deps {package}"
            yield Finding("Widgets", f"JupyterLab lacks {name}", advice, fault=True)
        elif name in page["disabledExtensions"]:
            advice = f"Run: jupyter labextension enable {name}"
            yield Finding("Widgets", f"{name} is disabled", advice, fault=True)
        else:
            yield Finding("Widgets", f"JupyterLab has {name}")


def _kernel() -> Iterator[Finding]:
    """A kernel registered long ago for another Python hides ours, and cannot import the course."""
    from jupyter_core.paths import jupyter_path

    specs = [Path(folder, "python3", "kernel.json") for folder in jupyter_path("kernels")]
    spec = next(filter(Path.is_file, specs), None)
    python = Path(json.loads(spec.read_bytes())["argv"][0] if spec else "python")
    if spec is None or python.parent in (Path(), Path(sys.executable).parent):
        yield Finding("Kernel", "notebooks run in this Python")
    else:
        advice = f"Delete or rename the folder {spec.parent}, which says so."
        yield Finding("Kernel", f"notebooks would run in {python}", advice, fault=True)


def _memory() -> Iterator[Finding]:
    import psutil

    memory = psutil.virtual_memory()
    limits = [Path(file).read_text().strip() for file in _CGROUP_LIMITS if Path(file).is_file()]
    total = min([memory.total, *(int(limit) for limit in limits if limit.isdigit())]) / 1e9
    free = min(memory.available / 1e9, total)
    advice = f"A lesson needs up to {NEEDED_GB:g} GB. Close programs, and shut down old kernels."
    found = f"{free:.1f} GB free of {total:.1f}"
    yield Finding("Memory", found, advice * (free < NEEDED_GB), fault=total < NEEDED_GB)


def _cache() -> Iterator[Finding]:
    from huggingface_hub.constants import HF_HUB_CACHE

    from course_lib.weights.hub import cached_folder

    absent = [name for name in MEGABYTES if cached_folder(name) is None]
    found = f"{len(MEGABYTES) - len(absent)} of {len(MEGABYTES)} models, in {HF_HUB_CACHE}"
    folder, needed = Path(HF_HUB_CACHE).absolute(), sum(MEGABYTES[name] for name in absent)
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not absent:
        yield Finding("Model cache", found)
    elif not os.access(nearest, os.W_OK) or shutil.disk_usage(nearest).free < needed * 1e6:
        advice = (
            f"It cannot take {needed:,} MB more. Free some space, have its owner run "
            "`course fetch`, or set HF_HUB_CACHE to a folder of yours."
        )
        yield Finding("Model cache", found, advice, fault=True)
    else:
        advice = f"Lessons download what they lack. `course fetch` gets it now ({needed:,} MB)."
        yield Finding("Model cache", found, advice)


def _trial() -> Iterator[Finding]:
    from course_lib import evaluation, labs, seeds, weights

    with seeds.global_generator():
        model = weights.load("storyteller")
        (guess,) = evaluation.top_tokens(model, _PROMPT, count=1)
        labs.HeadLab(model).still().mimebundle()
    found = f"after “{_PROMPT}” the bundled model predicts “{guess}”, and a lab draws it"
    advice = "" if guess == _ANSWER else f"It should be “{_ANSWER}”. {_REINSTALL}"
    yield Finding("Trial run", found, advice, fault=bool(advice))
