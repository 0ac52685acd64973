"""`course prune`: compress a model from the shell, and say what that cost and what it saved."""

import random
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import course_lib as cl
from course_lib.data.examples import passages
from course_lib.data.tables import is_table, read_column
from course_lib.errors import CheckpointError, DataError, InputError, check_choice, check_count
from course_lib.models import Model
from course_lib.paths import CHECKPOINTS, typed_path
from course_lib.pruning.choice import ROUNDS, check_amounts
from course_lib.pruning.compression import REPAIRS
from course_lib.pruning.importance import RANKINGS, SCOPES
from course_lib.pruning.retraining import STEPS
from course_lib.weights.checkpoint import MANIFEST, check_writable

FEWEST_TEXTS = 10
_MOST_HELD_OUT = 1000
Rows = tuple[list[str], list[int] | None]  # texts, and their labels if they have any


def prune(
    model: Annotated[str, Argument(help="A Hugging Face id, a folder or a bundled name.")],
    data: Annotated[Path, Argument(help="A CSV, TSV or JSON Lines table, or plain text.")],
    out: Annotated[Path, Option(help="A new or empty folder, or a checkpoint to replace.")],
    heads: Annotated[float, Option(help="The share of all heads to remove.")] = 0.0,
    neurons: Annotated[float, Option(help="The share of all neurons to remove.")] = 0.0,
    layers: Annotated[float, Option(help="The share of whole layers to remove first.")] = 0.0,
    budget: Annotated[float | None, Option(help="Or: the share of the FLOPs to keep.")] = None,
    by: Annotated[str | None, Option(help=f"The score: {', '.join(RANKINGS)}.")] = None,
    scope: Annotated[str | None, Option(help="Choose within each layer, or the model.")] = None,
    rounds: Annotated[int, Option(help="Cut in this many parts, scoring again.")] = ROUNDS,
    repair: Annotated[str, Option(help=f"One of {', '.join(REPAIRS)}.")] = "refit",
    steps: Annotated[int, Option(help="Training steps, to fine-tune or distil.")] = STEPS,
    examples: Annotated[int | None, Option(help="Texts to use, not as many as needed.")] = None,
    text_column: Annotated[str | None, Option(help="The column of texts.")] = None,
    label_column: Annotated[str | None, Option(help="The column of labels.")] = None,
    labels: Annotated[bool, Option(help="Read labels, for a classifier.")] = True,
    encoding: Annotated[str, Option(help="The encoding of DATA.")] = "utf-8",
    delimiter: Annotated[str | None, Option(help="What separates the columns.")] = None,
    quotes: Annotated[bool, Option(help="Quotation marks enclose cells.")] = True,
    device: Annotated[str, Option(help="cpu, cuda, mps or auto.")] = "cpu",
    seed: int = 0,
) -> None:
    """Remove the least important parts of MODEL, judged on DATA; repair it, save it and measure it.

    A fifth of DATA, up to 1,000 texts, is held out for the measurement.
    """
    amounts: dict[str, Any] = {
        "heads": heads,
        "neurons": neurons,
        "layers": layers,
        "budget": budget,
    }
    method: dict[str, Any] = {"by": by, "scope": scope, "rounds": rounds, "repair": repair}
    method |= {"steps": steps, "examples": examples, "seed": seed}
    table: dict[str, Any] = {"text_column": text_column, "delimiter": delimiter, "quotes": quotes}
    try:
        _check_options(amounts, method)
        _check_out(typed_path(out), model)
        text = cl.data.read_text(data, encoding=encoding)
        tabular = is_table(data, text) or text_column or label_column or delimiter
        texts = read_column(data, encoding=encoding, **table) if tabular else []

        _say(f"Loading {model}")
        original = cl.load(model, device=device)
        classifies = original.classifies
        if label_column and not classifies:
            raise InputError(f"{model} is no classifier, so it has no labels. Drop --label-column.")
        rows: Rows = texts or _plain_texts(original, text), None
        if tabular and labels and classifies:
            table |= {"label_column": label_column, "names": original.config.labels}
            rows = _labelled(data, encoding=encoding, **table)
        (texts, answers), held_out = _split(rows, seed, shuffle=classifies)

        _say(f"Pruning on a sample of {len(texts):,} texts, with{'' if answers else 'out'} labels")
        small = cl.pruning.compress(original, texts, answers, **amounts, **method)
        _save(small, typed_path(out))
        _say(f"Saved to {out}. Measuring on texts that were held out")
        typer.echo(cl.pruning.compare(original, small, *held_out))
        typer.echo(f"\nOpen it with course_lib.load({str(typed_path(out).absolute())!r}).")
    except cl.CourseError as error:
        _say(f"Error: {_in_shell_words(str(error))}")
        raise typer.Exit(1) from None


def _check_options(amounts: dict[str, Any], method: dict[str, Any]) -> None:
    """All that can be refused before a model is downloaded."""
    check_amounts(**amounts)
    if not any(amounts.values()) and amounts["budget"] is None:
        raise InputError("Nothing is to be cut. Pass --heads, --neurons, --layers or --budget.")
    for name, choices in {"by": RANKINGS, "repair": REPAIRS, "scope": SCOPES}.items():
        if method[name] is not None:
            check_choice(f"--{name}", method[name], choices)
    for name in ("rounds", "steps", "examples"):
        if method[name] is not None:
            check_count(f"--{name}", method[name])


def _check_out(out: Path, model: str) -> None:
    sources = [typed_path(model), CHECKPOINTS / model]
    if any(out.resolve() == source.resolve() for source in sources if source.is_dir()):
        raise CheckpointError(f"{out} is the model to be pruned. Choose another folder for --out.")
    check_writable(out)


def _save(model: Model, out: Path) -> None:
    """A save that fails or is interrupted leaves the folder as it was, or absent if it was."""

    def manifest() -> bytes | None:
        return (out / MANIFEST).read_bytes() if (out / MANIFEST).exists() else None

    absent = [folder for folder in (out, *out.parents) if not folder.exists()]
    before, old = set(out.glob("*")), manifest()
    try:
        cl.save(model, out)
    except BaseException:
        if manifest() == old:  # otherwise the new checkpoint is complete
            with suppress(OSError):
                for path in set(out.glob("*")) - before:
                    path.unlink()
                for folder in absent:
                    folder.rmdir()
        raise


def _plain_texts(model: Model, text: str) -> list[str]:
    """A classifier reads a line at a time, and a language model reads passages."""
    if model.classifies:
        return [line.strip() for line in text.split("\n") if line.strip()]
    return passages(text, model.config)


def _labelled(path: Path, **options: Any) -> Rows:
    try:
        return cl.data.read_labelled(path, **options)
    except DataError as error:
        raise DataError(f"{error} To do without labels, pass --no-labels.") from None


def _split(rows: Rows, seed: int, shuffle: bool) -> tuple[Rows, Rows]:
    """The rows to prune on and the rows held out. Copies of one text stay on the same side.

    A language model holds out the end, since neighbouring passages are too much alike.
    """
    texts, labels = rows
    distinct = list(dict.fromkeys(texts))
    if len(distinct) < FEWEST_TEXTS:
        raise DataError(
            f"The data has {len(distinct)} different texts or passages, too few to hold some out. "
            f"Pass {FEWEST_TEXTS} at the least, and some hundreds for a good result."
        )
    if shuffle:
        random.Random(seed).shuffle(distinct)
    held = set(distinct[-min(len(distinct) // 5, _MOST_HELD_OUT) :])

    def side(held_out: bool) -> Rows:
        places = [i for i, text in enumerate(texts) if (text in held) == held_out]
        return [texts[i] for i in places], labels and [labels[i] for i in places]

    return side(False), side(True)


def _in_shell_words(message: str) -> str:
    """The library names its options as Python spells them."""
    message = message.replace("pass quotes=False", "pass --no-quotes")
    option = r'\b(text_column|label_column|encoding|delimiter)=(?=")'
    return re.sub(option, lambda found: f"--{found[1].replace('_', '-')} ", message)


def _say(message: str) -> None:
    typer.echo(message, err=True)
