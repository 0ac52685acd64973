"""`course doctor` and `course fetch`."""

import json
import re

import pytest
from packaging.requirements import Requirement
from typer.testing import CliRunner

import course_lib as cl
from course_lib import health
from course_lib.classroom.notebooks import lessons
from course_lib.cli import app
from course_lib.labs.models import MENU
from course_lib.lesson_models import MEGABYTES


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "models"))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))


def course(*arguments):
    return CliRunner().invoke(app, list(arguments))


def test_an_empty_cache_is_no_fault():
    result = course("doctor")
    assert result.exit_code == 0, result.output
    assert "0 of 3 models" in result.output and "course fetch" in result.output


def test_each_fault_comes_with_its_cure(tmp_path, monkeypatch):
    wanted = [Requirement("numpy>=99"), Requirement("not-installed-anywhere")]
    monkeypatch.setattr(health, "requirements", lambda extra="": [] if extra else wanted)
    monkeypatch.setitem(health._EXTENSIONS, "absent", "its-package")
    (tmp_path / "limit").write_text("1000000000\n")
    monkeypatch.setattr(health, "_CGROUP_LIMITS", [tmp_path / "limit"])
    monkeypatch.setitem(MEGABYTES, "some/giant", 10**12)
    (tmp_path / "kernels/python3").mkdir(parents=True)
    (tmp_path / "kernels/python3/kernel.json").write_text(json.dumps({"argv": ["/old/bin/python"]}))
    monkeypatch.setattr("course_lib.labs.HeadLab", lambda model: 1 / 0)
    result = course("doctor")
    assert result.exit_code == 1 and "7 to mend" in result.output
    for cure in ('install "numpy>=99"', "its-package", "old kernels", "HF_HUB_CACHE", "Delete"):
        assert cure in result.output


def test_a_missing_extra_is_named_with_what_to_install(monkeypatch):
    missing = [Requirement("not-installed-anywhere>=1")]
    monkeypatch.setattr("course_lib.cli.reporting.requirements", lambda extra: missing)
    result = course("slides", "--out", "unused")
    assert result.exit_code == 1 and 'pip install "not-installed-anywhere>=1"' in result.output


def test_fetch_covers_every_model_that_a_lesson_or_a_menu_names():
    text = "".join(path.read_text(encoding="utf-8") for path in lessons())
    named = re.findall(
        r'\\"((?:distilbert|google-bert|openai-community|HuggingFaceTB)/[\w.-]+)', text
    )
    assert set(MEGABYTES) == set(named) | {name for name in MENU if "/" in name}


def test_fetch_gives_sizes_and_fails_loudly(monkeypatch):
    asked = []

    def load(name):
        asked.append(name)
        if len(asked) == 2:
            raise cl.DownloadError("Could not download it.")

    monkeypatch.setattr(cl, "load", load)
    result = course("fetch")
    assert result.exit_code == 1 and asked == list(MEGABYTES)[:2]
    assert "1,060 MB to download" in result.output and "Error: Could not" in result.output
    assert "Done" not in result.output


def test_every_public_name_is_there_when_asked_for():
    assert all(hasattr(cl, name) for name in [*cl.__all__, "errors", "weights", "probe", "paths"])
    assert set(cl.__all__) <= set(dir(cl)) and not hasattr(cl, "nothing")
