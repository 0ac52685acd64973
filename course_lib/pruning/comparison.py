"""Before and after: quality, size and speed of a model and what was cut from it."""

import math
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from course_lib import accounting
from course_lib.data.examples import Examples, Labels, Texts, sample
from course_lib.evaluation import class_logits, example_losses, paired_interval
from course_lib.models import Model, mode
from course_lib.pruning.surgery import check_one_stack
from course_lib.timing import side_by_side

TOKENS = 24_000  # at most, of a classifier's texts; a language model takes a third of that
_TIMED_TOKENS = 3_000


@dataclass(frozen=True, repr=False)
class Comparison:
    """Each pair is (before, after). It prints as a table."""

    measure: str  # "accuracy", "agreement" or "perplexity"
    quality: tuple[float, float]
    interval: tuple[float, float]  # 95%, paired: of a share's change, or of the perplexity ratio
    parameters: tuple[int, int]
    flops: tuple[int, int]  # for one text of `length` tokens
    seconds: tuple[float, float]  # for one batch of `batch_size` texts
    texts: int
    length: int
    batch_size: int

    @property
    def speed_up(self) -> float:
        """How many times faster the smaller model ran."""
        return self.seconds[0] / self.seconds[1]

    def __repr__(self) -> str:
        (before, after), (low, high) = self.quality, self.interval
        if self.measure == "perplexity":
            change = f"{after / before:.2f} times (95% interval {low:.2f} to {high:.2f})"
            quality = [f"{before:.1f}", f"{after:.1f}", change]
        else:
            change = f"{100 * (after - before):+.1f} points"
            change += f" (95% interval {100 * low:+.1f} to {100 * high:+.1f})"
            quality = [f"{before:.1%}", f"{after:.1%}", change]
        rows = [["", "Before", "After", "Change"]]
        rows.append([f"{self.measure.capitalize()}, {self.texts:,} texts", *quality])
        for name, pair in (
            ("Parameters", self.parameters),
            (f"FLOPs, {self.length} tokens", self.flops),
        ):
            rows.append([name, *map(accounting.short, pair), f"{pair[1] / pair[0] - 1:+.0%}"])
        times = [f"{1000 * each:,.1f} ms" for each in self.seconds]
        rows.append(
            [f"Time, batch of {self.batch_size}", *times, f"{self.speed_up:.2f} times as fast"]
        )
        first = max(len(row[0]) for row in rows)
        return "\n".join(f"{name:<{first}}{a:>12}{b:>12}  {change}" for name, a, b, change in rows)


def compare(
    original: Model,
    small: Model,
    texts: Texts | str,
    labels: Labels | None = None,
    *,
    rounds: int = 5,
) -> Comparison:
    """Measure both models on the same texts, which should not be those that repaired `small`.

    A classifier gets accuracy on `labels`, or without them agreement with `original`. Any other
    model gets perplexity. Of many texts a sample is used. Each is timed in `rounds` turns.
    """
    check_one_stack(original)
    check_one_stack(small)
    config, models = original.config, (original, small)
    tokens = TOKENS if original.classifies else TOKENS // 3
    examples = sample(config, original.tokenizer_or_none, texts, labels, tokens=tokens)
    measure = _shares if original.classifies else _perplexities
    name, before, after, low, high = measure(original, small, examples)

    length = round(examples.tokens / len(examples))
    batches = _timed_batches(examples, 4096 if original.classifies else 512)
    with mode(original, training=False), mode(small, training=False):
        jobs = {str(i): partial(_run, model, batches) for i, model in enumerate(models)}
        seconds = [each / len(batches) for each in side_by_side(jobs, rounds).values()]
    parameters = [accounting.total_parameters(model.config) for model in models]
    flops = [sum(accounting.flops(model.config, length).values()) for model in models]
    return Comparison(
        measure=name,
        quality=(before, after),
        interval=(low, high),
        parameters=(parameters[0], parameters[1]),
        flops=(flops[0], flops[1]),
        seconds=(seconds[0], seconds[1]),
        texts=len(examples),
        length=length,
        batch_size=len(batches[0][0]),
    )


Quality = tuple[str, float, float, float, float]  # its name, before, after, and the interval's ends


def _shares(original: Model, small: Model, examples: Examples) -> Quality:
    answers = [class_logits(model, examples.rows).argmax(dim=1) for model in (original, small)]
    right = answers[0] if examples.labels is None else torch.tensor(examples.labels)
    before, after = ((each == right).double() for each in answers)
    name = "agreement" if examples.labels is None else "accuracy"
    return name, before.mean().item(), after.mean().item(), *paired_interval(before, after)[1:]


def _perplexities(original: Model, small: Model, examples: Examples) -> Quality:
    """Texts count in proportion to their tokens, and the interval draws whole texts."""
    (then, due), (now, _) = (example_losses(model, examples) for model in (original, small))
    before, after = (math.exp(losses @ due / due.sum()) for losses in (then, now))
    _, low, high = paired_interval(then, now, weights=due)
    return "perplexity", before, after, math.exp(low), math.exp(high)


def _timed_batches(examples: Examples, room: int) -> list[tuple[Tensor, Tensor]]:
    """Batches of 32 texts as they come, padded; of fewer where they would exceed `room` tokens."""
    longest = max(map(len, examples.rows[:128]))
    size = min(32, len(examples), max(1, room // longest))
    batches: list[tuple[Tensor, Tensor]] = []
    for start in range(0, min(len(examples), 128) - size + 1, size):
        if sum(ids.numel() for ids, _ in batches) < _TIMED_TOKENS:
            batch = examples.batch(list(range(start, start + size)))
            batches.append((batch.ids, batch.keep))
    return batches


def _run(model: Model, batches: list[tuple[Tensor, Tensor]]) -> None:
    for ids, keep in batches:
        model(ids, keep)
