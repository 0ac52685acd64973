"""The set-up check says what it found, and what to do about each fault."""

import os
import platform
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import ipywidgets
import pytest
import torch

import course_lib as cl
from course_lib.health import check_setup

ROOT = Path(__file__).parents[1]
READY = "Ready for the course."


def pretend_version(monkeypatch, package, version):
    real = metadata.distributions

    def distributions(name=None):
        if name != package:
            return real(name=name)
        return [SimpleNamespace(version=version)] if version else []

    monkeypatch.setattr(metadata, "distributions", distributions)


def test_this_machine_is_ready_and_its_versions_are_shown():
    card = check_setup()
    assert card.plain.startswith(READY)
    assert "✗" not in card.plain
    versions = platform.python_version(), torch.__version__.split("+")[0], ipywidgets.__version__
    for fact in (*versions, "french"):
        assert fact in card.plain and fact in card.content
    assert str(ROOT) not in card.content


@pytest.mark.parametrize(
    ("package", "version", "fine"),
    [
        ("torch", "2.5.1+cu121", False),
        ("torch", "2.6.0", True),
        ("torch", "2.10.0.dev20250101+cpu", True),
        ("ipywidgets", "7.7.0", False),
        ("ipywidgets", "7.7.1", True),
        ("anywidget", None, False),
    ],
)
def test_an_old_or_missing_package_comes_with_its_command(monkeypatch, package, version, fine):
    pretend_version(monkeypatch, package, version)
    report = check_setup().plain
    assert report.startswith(READY if fine else f"Needs attention: {package}.")
    assert (f'pip install "{package}>=' in report) != fine


def test_a_model_that_fails_to_load_is_reported_without_its_path(monkeypatch, tmp_path):
    load = cl.load
    monkeypatch.setattr("course_lib.weights.load", lambda _: load(tmp_path))
    card = check_setup()
    assert "✗ Trial run: it stopped with CheckpointError" in card.plain
    assert tmp_path.name not in card.plain + card.content


def test_a_model_that_runs_but_answers_wrongly_is_a_fault(monkeypatch):
    untrained = cl.build(cl.data.story_config(), cl.data.story_tokenizer())
    monkeypatch.setattr("course_lib.weights.load", lambda _: untrained)
    assert check_setup().plain.startswith("Needs attention: Trial run.")


@pytest.mark.parametrize(("cores", "shown"), [(1, "1 (enough"), (8, "8."), (None, "unknown")])
def test_no_number_of_cores_is_a_fault(monkeypatch, cores, shown):
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)  # as on macOS and Windows
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    assert f"✓ Processor cores: {shown}" in check_setup().plain


def test_an_accelerator_is_named(monkeypatch):
    monkeypatch.setattr("course_lib.models.pick_device", lambda _: torch.device("mps"))
    assert "✓ Accelerator: mps" in check_setup().plain


def test_the_check_draws_none_of_the_readers_random_numbers():
    before = torch.get_rng_state()
    check_setup()
    assert torch.equal(torch.get_rng_state(), before)
