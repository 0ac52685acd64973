"""The commands for a reader: `course lab`, `course fetch` and `course doctor`."""

from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer
from typer import Option

from course_lib import health
from course_lib.cli.reporting import need, plain_errors, show
from course_lib.lesson_models import MEGABYTES
from course_lib.paths import typed_path

LESSONS = Path("~/transformer-lessons")


def lab(
    context: typer.Context,
    folder: Annotated[Path, Option(help="Where your copies go.")] = LESSONS,
    start: Annotated[bool, Option("--open/--no-open", help="Start JupyterLab.")] = True,
) -> None:
    """Copy the lessons to a folder, and open them. A notebook that you have changed is kept.

    Other options go to JupyterLab, as in: course lab --port 8899
    """
    need("lab")
    from course_lib.classroom import notebooks, workspace

    if context.args and not context.args[0].startswith("-"):
        raise typer.BadParameter(f"To choose a folder, pass --folder {context.args[0]}")
    if context.args and not start:
        raise typer.BadParameter(f"{context.args[0]} would go to JupyterLab, which is not started.")
    folder = typed_path(folder).absolute()
    with plain_errors():
        show(workspace.update(folder, usual=folder == typed_path(LESSONS)))
    if start:
        from jupyterlab.labapp import LabApp

        paths = [folder / each.name for each in notebooks.lessons()] + notebooks.in_folder(folder)
        name = next((path.name for path in paths if path.exists()), "")
        first = f"--LabApp.default_url=/lab/tree/{quote(name, errors='surrogateescape')}"
        LabApp.launch_instance([f"--ServerApp.root_dir={folder}", first, *context.args])


def fetch(
    data: Annotated[bool, Option(help="Also the optional public data sets (7 MB).")] = False,
) -> None:
    """Download the lessons' models now, so that every lesson runs with no network."""
    from huggingface_hub.constants import HF_HUB_CACHE

    import course_lib as cl
    from course_lib.weights.hub import cached_folder

    absent = [name for name in MEGABYTES if cached_folder(name) is None]
    typer.echo(f"{sum(map(MEGABYTES.__getitem__, absent)):,} MB to download, into {HF_HUB_CACHE}")
    with plain_errors():
        for number, (name, size) in enumerate(MEGABYTES.items(), start=1):
            doing = "downloading" if name in absent else "already here"
            typer.echo(f"[{number}/{len(MEGABYTES)}] {name}, {size} MB: {doing}")
            cl.load(name)  # which also shows that its files are sound
        for name in cl.data.public.SOURCES if data else ():
            typer.echo(f"{name}: {cl.data.public.fetch(name)}")
    typer.echo("Done. Every lesson now runs with no network.")


def doctor() -> None:
    """Check versions, widgets, memory and caches, and say how to mend what is wrong."""
    faults = 0
    for finding in health.examine():
        mark = "FAULT" if finding.fault else "note " if finding.advice else "ok   "
        typer.echo(f"{mark} {finding.subject}: {finding.found}")
        if finding.advice:
            typer.echo(f"      {finding.advice}")
        faults += finding.fault
    typer.echo(f"\n{faults} to mend." if faults else "\nReady for the course.")
    raise typer.Exit(min(faults, 1))
