"""A two-layer Transformer and two LSTMs of its size learn which language someone speaks, 5 to 200
tokens after the country was named. "lstm" starts with the usual forget-gate bias of 1, and "chrono"
with biases spread for up to 200 tokens. All get 1,500 steps on the same stories and the best of
four learning rates, and are tested on 96 fresh stories at each distance.
"""

from typing import Any

import course_lib as cl
from scripts.tasks import recall

SETTINGS = [{"model": contender} for contender in recall.CONTENDERS]
SEEDS = (0, 1, 2)


def run(seed: int, model: str) -> dict[str, Any]:
    tuning = recall.tuning(model)
    net = recall.trained(seed, tuning["rate"], model)
    tests = (recall.stories("test", distance, 96) for distance in recall.DISTANCES)
    return tuning | {
        "parameters": sum(parameter.numel() for parameter in net.parameters()),
        "distances": recall.DISTANCES,
        "accuracy": [cl.evaluation.story_accuracy(net, stories) for stories in tests],
    }
