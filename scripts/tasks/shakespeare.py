"""What the experiments on real text share: one small model, trained on Shakespeare's letters."""

from functools import cache
from typing import Any

import course_lib as cl
from course_lib.models import Model

corpus = cache(lambda length: cl.data.corpus("shakespeare", length))


def train(
    seed: int, length: int, changes: dict[str, Any], init: str = "small", **options: Any
) -> tuple[Model, dict[str, Any]]:
    """The trained model, with its size, its held-out loss, and that loss along the way."""
    text = corpus(length)
    model = cl.build(text.config(**changes), text.tokenizer, seed=seed, init=init)
    history = cl.train(
        model, text.train, held_out=text.held_out[::4], seed=seed, progress=False, **options
    )
    return model, {
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "loss": cl.evaluation.loss(model, text.held_out),
        "steps": list(history.held_out),
        "curve": list(history.held_out.values()),  # on a quarter of the held-out rows
    }
