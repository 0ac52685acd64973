"""What the experiments on WikiText-2 share: one part to calibrate on, and another to report on."""

import math
from functools import cache

import course_lib as cl
from course_lib.data.examples import sample
from course_lib.models import Model

load = cache(cl.load)


@cache
def halves() -> tuple[str, str]:
    """The articles of the first half, and those of the second."""
    text = cl.data.public_text("wikitext")
    middle = text.index(" \n \n = ", len(text) // 2)
    while text.startswith(" \n \n = =", middle):  # a section's heading, not an article's
        middle = text.index(" \n \n = ", middle + 1)
    return text[:middle], text[middle:]


@cache
def uncut_perplexity(name: str) -> float:
    return perplexity(load(name))


def perplexity(model: Model) -> float:
    """On the same passages of the second half every time: about 1,500 tokens."""
    passages = sample(model.config, model.tokenizer, halves()[1], tokens=1500)
    return math.exp(cl.evaluation.mean_loss(model, passages))


def prune_and_refit(name: str, seed: int, share: float, by: str) -> dict[str, float]:
    """Perplexity and FLOPs with this share of the heads and of the neurons removed."""
    model, text = load(name), halves()[0]
    cut = cl.pruning.choose(
        model, text, heads=share, neurons=share, by=by, rounds=2, examples=8, seed=seed
    )
    small = cl.pruning.prune(model, **cut)
    before, after = (sum(cl.accounting.flops(each.config, 128).values()) for each in (model, small))
    measured = {"flops": after / before, "uncut": uncut_perplexity(name), "cut": perplexity(small)}
    cl.pruning.refit(small, model, text, examples=16, seed=seed)
    return measured | {"refitted": perplexity(small)}
