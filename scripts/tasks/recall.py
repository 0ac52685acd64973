"""Models that learn one thing: which language someone speaks, up to 200 tokens after the clue."""

import random
from collections.abc import Iterator
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

import course_lib as cl
from course_lib.models import Model
from course_lib.models.lstm import open_forget_gates
from scripts.tasks import contest

CONTENDERS = ("transformer", "lstm", "chrono")
RATES = (3e-4, 1e-3, 3e-3, 1e-2)
DISTANCES = (5, 10, 20, 30, 50, 75, 100, 150, 200)
STEPS, BATCH = 1500, 16
_tokenizer = cache(cl.data.story_tokenizer)


def stories(use: str, distance: int, count: int) -> list[cl.data.Story]:
    """Stories of one distance. Each `use` has its own."""
    rng = random.Random(f"{use} {distance}")
    return [cl.data.language_story(rng.getrandbits(64), distance) for _ in range(count)]


@cache
def _batch(use: str, distance: int, count: int) -> tuple[Tensor, Tensor]:
    rows = [f"{story.prompt} {story.answer}" for story in stories(use, distance, count)]
    ids = _tokenizer().batch(rows)[0]
    return ids[:, :-1], ids[:, -1]


def _loss(model: Model, prompts: Tensor, answers: Tensor) -> Tensor:
    return F.cross_entropy(model(prompts, at=-1), answers)


def trained(seed: int, rate: float, contender: str) -> Model:
    """Each batch has one distance from 5 to 200, and only the answer counts towards the loss."""
    shape = {"width": 48, "head_size": 12, "ffn_width": 96, "positions": "rope", "max_length": 256}
    config = cl.data.story_config(**shape)
    config = config if contender == "transformer" else cl.models.lstm_like(config)
    model = cl.build(config, _tokenizer(), seed=seed)
    if contender == "chrono":
        torch.manual_seed(seed)
        open_forget_gates(next(m for m in model.modules() if type(m) is torch.nn.LSTM), span=200)

    def batches() -> Iterator[tuple[Tensor, ...]]:
        rng = random.Random(seed)
        for step in range(STEPS):
            distance = round(5 * 40 ** rng.random())  # as many from 5 to 32 as from 32 to 200
            yield _batch(f"train {seed} {step}", distance, BATCH)

    cl.train(
        model,
        batches(),
        STEPS,
        learning_rate=rate,
        objective=lambda model, batch: _loss(model, *batch),
        seed=seed,
        progress=False,
    )
    return model


@torch.no_grad()
def _tuning_loss(seed: int, rate: float, contender: str) -> float:
    model = trained(seed, rate, contender)
    return sum(_loss(model, *_batch("tune", d, 32)).item() for d in DISTANCES) / len(DISTANCES)


def tuning(contender: str) -> dict[str, float]:
    """The contender's best learning rate, with the evidence."""
    return contest.tuned(RATES, _tuning_loss, contender)
