import importlib
import json

import pytest

import course_lib as cl
from course_lib.paths import RESULTS
from course_lib.teaching import recorded
from scripts.record import record

EXPERIMENT = '''"""Squares."""
SETTINGS, SEEDS, calls = [{"x": 2}, {"x": 3}], (0, 1, 2), []
def run(seed, x):
    calls.append((x, seed))
    if len(calls) == 5:
        raise KeyboardInterrupt
    return {"y": x * x + seed, "curve": [seed, 1 / 3]}
'''


def test_a_stopped_recording_resumes_and_reads_back(tmp_path, monkeypatch):
    (tmp_path / "squares.py").write_text(EXPERIMENT)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("course_lib.teaching.recordings.RESULTS", tmp_path)
    experiment = importlib.import_module("squares")
    with pytest.raises(KeyboardInterrupt):
        record(experiment, tmp_path)
    with pytest.raises(cl.InputError, match="squares"):
        recorded("squares")

    record(experiment, tmp_path)
    assert experiment.calls[4:] == [(3, 1), (3, 1), (3, 2)]
    squares = recorded("squares")
    assert squares.values("y", x=3).tolist() == [9, 10, 11]
    assert squares.values("curve", x=2, seed=1).tolist() == [[1, 0.33333]]
    assert "3 seeds" in squares._repr_mimebundle_()["text/html"]
    with pytest.raises(cl.InputError, match="No run"):
        squares.values("y", x=4)


@pytest.mark.parametrize("path", sorted(RESULTS.glob("*.json")), ids=lambda path: path.stem)
def test_a_stored_result_has_every_run_that_its_experiment_plans(path):
    home = json.loads(path.read_bytes())["command"].removeprefix("python -m ")
    experiment = importlib.import_module(home.replace("record ", "experiments."))
    planned = [each | {"seed": seed} for each in experiment.SETTINGS for seed in experiment.SEEDS]
    assert [run["settings"] for run in json.loads(path.read_bytes())["runs"]] == planned
