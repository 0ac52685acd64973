import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import course_lib as cl
from course_lib.cli import app
from tests.helpers import KINDS

STORIES = list(dict.fromkeys(story.text for story in cl.data.stories(60)))[:50]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = cl.build(cl.data.story_config(**KINDS["classifier"]), cl.data.story_tokenizer())
    cl.save(model, "model")
    rows = [f"{text};{'Good' if 'bank' in text else 'Bad'}" for text in STORIES]
    (tmp_path / "rows.csv").write_text("\n".join(["Text;Label", *rows, *rows]))
    (tmp_path / "saved as text.txt").write_text("\n".join(["Text;Label", *rows]).replace(";", "\t"))
    (tmp_path / "lines.txt").write_text("\n".join(STORIES))
    (tmp_path / "unknown.csv").write_text("\n".join(["Text;Label", *rows, "It rained.;so-so"]))
    (tmp_path / "latin.csv").write_bytes("text,label\ncafé,1".encode("cp1252"))
    (tmp_path / "two.csv").write_text("text,review,label\na,b,1")
    (tmp_path / "short.csv").write_text("text,label\na,1")


def course(*arguments):
    return CliRunner().invoke(app, ["prune", *arguments], catch_exceptions=False)


def test_the_command_saves_a_smaller_model_and_reports_on_it():
    arguments = "prune model rows.csv --heads 0.25 --neurons 0.5 --out new/small".split()
    printed = subprocess.check_output([sys.executable, "-m", "course_lib", *arguments], text=True)
    config = cl.load("new/small").config
    assert (sum(map(len, config.kept_heads)), sum(map(len, config.kept_neurons))) == (6, 256)
    assert cl.accounting.short(sum(cl.accounting.parameters(config).values())) in printed
    for words in ("Accuracy, 20 texts", "95% interval", "FLOPs", "times as fast"):
        assert words in printed


@pytest.mark.parametrize(
    ("arguments", "measure"),
    [
        (["model", "saved as text.txt", "--budget", "0.5"], "Accuracy"),
        (["model", "lines.txt", "--layers", "0.5"], "Agreement"),
        (["model", "unknown.csv", "--heads", "1", "--no-labels"], "Agreement"),
        (["storyteller", "lines.txt", "--neurons", "0.5"], "Perplexity"),
        (
            ["storyteller", "rows.csv", "--heads", "0.5", "--repair", "distil", "--steps", "2"],
            "Perp",
        ),
    ],
)
def test_each_kind_of_model_and_data_gets_its_measure(arguments, measure):
    result = course(*arguments, "--out", "small")
    assert result.exit_code == 0 and measure in result.stdout


def test_no_held_out_text_is_pruned_on(monkeypatch):
    seen = []
    monkeypatch.setattr(cl.pruning, "compress", lambda m, texts, _, **__: seen.append(texts) or m)
    monkeypatch.setattr(cl.pruning, "compare", lambda a, b, texts, _: seen.append(texts))
    course("model", "rows.csv", "--heads", "0.5", "--out", "small")
    assert not set(seen[0]) & set(seen[1]) and sorted(seen[0] + seen[1]) == sorted(STORIES * 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model rows.csv --out small --heads 30", "0.3 for 30%"),
        ("model rows.csv --out small", "Nothing is to be cut"),
        ("model rows.csv --out small --heads 0.3 --repair glue", "--repair is 'glue'"),
        ("model unknown.csv --out small --heads 0.3", "line 52: A label is 'so-so'"),
        ("model latin.csv --out small --heads 0.3", '--encoding "cp1252"'),
        ("model two.csv --out small --heads 0.3", "--text-column"),
        ("model short.csv --out small --heads 0.3", "too few"),
        ("model absent.csv --out small --heads 0.3", "does not exist"),
        ("storyteller rows.csv --out small --heads 0.3 --label-column Label", "no classifier"),
        ("model rows.csv --out . --heads 0.3", "not a checkpoint"),
        ("model rows.csv --out rows.csv/small --heads 0.3", "Cannot save"),
        ("model rows.csv --out ./model/ --heads 0.3", "the model to be pruned"),
    ],
)
def test_mistakes_are_named_before_any_pruning(arguments, message, tmp_path, monkeypatch):
    monkeypatch.setattr(cl.pruning, "compress", lambda *_, **__: pytest.fail("it pruned"))
    before = sorted(tmp_path.rglob("*"))
    result = course(*arguments.split())
    assert result.exit_code == 1 and message in result.stderr
    assert sorted(tmp_path.rglob("*")) == before


def test_a_truncated_or_newer_checkpoint_is_named(tmp_path):
    arguments = "model rows.csv --out small --heads 0.3".split()
    weights, manifest = next(tmp_path.glob("model/weights*")), tmp_path / "model/checkpoint.json"
    weights.write_bytes(weights.read_bytes()[:-100])
    assert f"Cannot read {weights.relative_to(tmp_path)}" in course(*arguments).stderr
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    assert "Update Transformer Anatomy" in course(*arguments).stderr


@pytest.mark.parametrize("out", ["new/small", "earlier"])
@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_save_that_fails_leaves_every_file_as_it_was(out, fault, tmp_path, monkeypatch):
    def fail(*_):
        raise fault

    cl.save(cl.load("storyteller"), "earlier")
    before = sorted(tmp_path.rglob("*"))
    monkeypatch.setattr(cl.pruning, "compress", lambda model, *_, **__: model)
    monkeypatch.setattr("course_lib.weights.checkpoint._text", lambda _: fail)  # after the weights
    assert course("model", "rows.csv", "--heads", "0.5", "--out", out).exit_code != 0
    assert sorted(tmp_path.rglob("*")) == before and cl.load("earlier").config.task != "classify"
