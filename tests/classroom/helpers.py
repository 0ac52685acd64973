"""Notebooks and commands, for the tests of what lecturers and learners do with files."""

import csv
import re
from pathlib import Path

import nbformat
import pytest
from typer.testing import CliRunner

from course_lib.cli import app
from course_lib.teaching import catalogue
from course_lib.teaching.cards import RECORD

V4 = nbformat.v4
DOCS = Path(__file__).parents[2] / "docs"
EXERCISES = """\
from course_lib.teaching import Exercise

EXERCISES = [
    Exercise("double", lambda x: 2 * x, trial=lambda function: function(21)),
    Exercise("count", lambda: 1234567),
]
"""
SETUP = 'from course_lib.teaching import check, use_exercises\nuse_exercises("mine.py")'
CHECKS = 'check("double", double)', 'check("count", count)'


@pytest.fixture
def own_folders(tmp_path, monkeypatch):
    """An empty working folder and home, and no exercise left from another test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    monkeypatch.setattr(catalogue, "_notebook", catalogue._Notebook())


def course(*arguments):
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False)


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def write(path, *cells):
    """A string becomes a code cell."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    cells = [V4.new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    nbformat.write(V4.new_notebook(cells=cells), Path(path))


def write_exam(*more):
    """exam.ipynb, and its two exercises in mine.py."""
    Path("mine.py").write_text(EXERCISES)
    write("exam.ipynb", SETUP, "double = ...", CHECKS[0], "count = ...", CHECKS[1], *more)


def shown(thing):
    """The output that a kernel would save for a card or a claim."""
    return V4.new_output("execute_result", thing._repr_mimebundle_(), execution_count=1)


def cell_with(notebook, kind, name):
    """The cell whose saved output is this claim, verdict or check."""
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            record = output.get("data", {}).get(RECORD, {})
            if (record.get("kind"), record.get("id")) == (kind, name):
                return cell
    raise LookupError(name)


def grades(path="grades.csv", **options):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file, **options)}


def examples(page, heading, language="python"):
    """The code blocks of one section of the docs."""
    text = (DOCS / page).read_text(encoding="utf-8")
    section = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)\n```", section, re.DOTALL)
