"""DistilBERT without a share of its 72 heads, with no repair. They are chosen on SST-2's training
sentences by margin in three rounds, or at random; accuracy is on its 872 dev sentences.
"""

import course_lib as cl
from scripts.tasks import sentiment

SETTINGS = [{"share": share, "by": by} for share in (0.3, 0.5) for by in ("margin", "random")]
SEEDS = (0, 1, 2)


def run(seed: int, share: float, by: str) -> dict[str, float]:
    model, train = sentiment.uncut(), sentiment.sst2("train")
    cut = cl.pruning.choose(
        model, *train, heads=share, by=by, scope="model", examples=100, seed=seed
    )
    return sentiment.measure(cl.pruning.prune(model, **cut))
