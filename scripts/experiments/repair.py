"""DistilBERT without a share of its heads and neurons: as cut, after a least-squares refit, and
after 40 steps of fine-tuning with no refit. All choosing and repair is on SST-2's training
sentences, and accuracy is on its 872 dev sentences.
"""

from functools import cache

import course_lib as cl
from scripts.tasks import sentiment

SETTINGS = [
    {"heads": heads, "neurons": neurons, "repair": repair}
    for heads, neurons in ((0.3, 0.5), (0.5, 0.75))
    for repair in ("none", "refit", "fine-tune")
]
SEEDS = (0, 1, 2)


@cache
def cut(seed: int, heads: float, neurons: float) -> cl.pruning.Cut:
    model, train = sentiment.uncut(), sentiment.sst2("train")
    return cl.pruning.choose(model, *train, heads=heads, neurons=neurons, seed=seed)


def run(seed: int, heads: float, neurons: float, repair: str) -> dict[str, float]:
    model, (texts, labels) = sentiment.uncut(), sentiment.sst2("train")
    small = cl.pruning.prune(model, **cut(seed, heads, neurons))
    if repair == "refit":
        cl.pruning.refit(small, model, texts, seed=seed)
    elif repair == "fine-tune":
        cl.pruning.fine_tune(small, texts, labels, steps=40, seed=seed)
    return sentiment.measure(small)
