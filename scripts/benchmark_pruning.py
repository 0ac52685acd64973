"""Prune DistilBERT on SST-2's training sentences, and measure it on the dev sentences.

It needs the SST-2 data set. Run it with nothing else running; it takes about six minutes.
"""

import argparse
from functools import partial
from time import perf_counter
from typing import Any

import course_lib as cl
from course_lib.models import Model
from scripts.benchmarking.machine import hardware
from scripts.tasks import sentiment

HEAVY: dict[str, Any] = {"heads": 0.5, "neurons": 0.75, "rounds": 6, "examples": 1500}


def report(title: str, small: Model, seconds: float) -> None:
    model, bundled = sentiment.uncut(), cl.data.sentiment("dev")
    print(f"\n{title}: {seconds:.0f} s")
    print(cl.pruning.compare(model, small, *sentiment.sst2("dev")))
    before, after = (cl.evaluation.accuracy(each, *bundled) for each in (model, small))
    print(f"On the bundled dev sentences: {before:.1%} before, {after:.1%} after", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--distil", action="store_true", help="also distil the heavier cut")
    distil = parser.parse_args().distil
    model, (texts, labels) = sentiment.uncut(), sentiment.sst2("train")
    compress = partial(cl.pruning.compress, model, texts, labels)
    print(hardware())

    start = perf_counter()
    small = compress(heads=0.3, neurons=0.5)
    report("30% of heads and 50% of neurons, by default", small, perf_counter() - start)

    start = perf_counter()
    small = compress(**HEAVY)
    refitting = perf_counter() - start
    report(f"{HEAVY}, refitted", small, refitting)

    if distil:
        start = perf_counter()
        cl.pruning.distil(small, model, texts)
        report("The same, then distilled", small, refitting + perf_counter() - start)


if __name__ == "__main__":
    main()
