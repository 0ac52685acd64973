"""What the experiments on DistilBERT and SST-2 share."""

from functools import cache

from torch import Tensor

import course_lib as cl
from course_lib.models import Model

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
uncut = cache(lambda: cl.load(DISTILBERT))
sst2 = cache(cl.data.sst2)


@cache
def right_before() -> Tensor:
    return cl.evaluation.correct(uncut(), *sst2("dev"))


def measure(small: Model) -> dict[str, float]:
    """Accuracy on the dev sentences, and the 95% interval of its change from the uncut model's."""
    before, after = right_before(), cl.evaluation.correct(small, *sst2("dev"))
    _, low, high = cl.evaluation.paired_interval(before, after)
    uncut_accuracy, accuracy = (each.double().mean().item() for each in (before, after))
    return {"uncut": uncut_accuracy, "accuracy": accuracy, "low": low, "high": high}
