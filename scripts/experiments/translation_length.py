"""Three translators of about 0.1M parameters, trained for 1,200 steps on the same generated pairs:
a Transformer, two LSTMs joined only by a state, and two LSTMs with attention. The pairs have 10
words at first, and 10 to 100 by the end. Each model has the best of four learning rates. BLEU is
on 24 fresh pairs of each length, decoded greedily.
"""

import random
from collections.abc import Iterator
from functools import cache
from typing import Any

import sacrebleu
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import course_lib as cl
from scripts.tasks import contest
from scripts.tasks.lstm_translator import LSTMTranslator

SETTINGS = [{"model": model} for model in ("transformer", "lstm", "lstm with attention")]
SEEDS = (0, 1, 2)
RATES = (2e-3, 5e-3, 1.2e-2, 3e-2)
LENGTHS = (10, 20, 30, 50, 70, 100)
STEPS, WORDS_A_STEP = 1200, 400
TOKENIZER = cl.data.generated_pair_tokenizer()
CONFIG = cl.Config(
    vocab_size=len(TOKENIZER),
    width=48,
    layers=4,
    encoder_layers=2,
    heads=3,
    head_size=16,
    ffn_width=96,
    max_length=128,
    positions="sinusoidal",
    task="translate",
)


@cache
def batch(use: str, words: int, count: int) -> tuple[Tensor, Tensor]:
    rng = random.Random(f"{use} {words}")
    english, chinese = zip(
        *(cl.data.generated_pair(rng.getrandbits(64), words) for _ in range(count))
    )
    return TOKENIZER.batch(english)[0], TOKENIZER.batch([f"{text} </s>" for text in chinese])[0]


def size(net: nn.Module) -> int:
    return sum(parameter.numel() for parameter in net.parameters())


def built(seed: int, model: str) -> nn.Module:
    transformer = cl.build(CONFIG, TOKENIZER, seed=seed)
    torch.manual_seed(seed)
    if model == "transformer":  # with embeddings as large as the position waves, as in the paper
        nn.init.normal_(transformer.embedding.tokens.weight, std=CONFIG.width**-0.5)
        return transformer
    shape = len(TOKENIZER), CONFIG.width
    lstms = (LSTMTranslator(*shape, state, "attention" in model) for state in range(60, 110))
    return min(lstms, key=lambda lstm: abs(size(lstm) - size(transformer)))


def loss(net: nn.Module, source: Tensor, target: Tensor) -> Tensor:
    return F.cross_entropy(
        net(target[:, :-1], source=source).flatten(0, 1), target[:, 1:].flatten()
    )


def trained(seed: int, rate: float, model: str) -> nn.Module:
    def batches() -> Iterator[tuple[Tensor, ...]]:
        rng = random.Random(seed)
        for step in range(STEPS):
            longest = 10 + 90 * min(max(2 * step / STEPS - 0.4, 0), 1)
            words = rng.randint(10, round(longest))
            yield batch(f"train {seed} {step}", words, WORDS_A_STEP // words)

    net = built(seed, model)
    options: dict[str, Any] = {"learning_rate": rate, "seed": seed, "progress": False}
    cl.train(net, batches(), STEPS, objective=lambda net, pair: loss(net, *pair), **options)
    return net.eval()


def tuning_loss(seed: int, rate: float, model: str) -> float:
    net = trained(seed, rate, model)
    return sum(loss(net, *batch("tune", words, 16)).item() for words in LENGTHS) / len(LENGTHS)


@torch.no_grad()
def bleu(net: nn.Module, words: int) -> float:
    source, target = batch("test", words, 24)
    ids = target[:, :1]
    for _ in range(words + 5):
        ids = torch.cat([ids, net(ids, source=source)[:, -1:].argmax(dim=-1)], dim=1)
    ours, right = (
        [TOKENIZER.decode(row[1:]).partition("</s>")[0] for row in rows] for rows in (ids, target)
    )
    return sacrebleu.BLEU(tokenize="none").corpus_score(ours, [right]).score


def run(seed: int, model: str) -> dict[str, Any]:
    tuning = contest.tuned(RATES, tuning_loss, model)
    net = trained(seed, tuning["rate"], model)
    scores = [bleu(net, words) for words in LENGTHS]
    return tuning | {"parameters": size(net), "lengths": LENGTHS, "bleu": scores}
