"""A Transformer, an LSTM and a CNN of about 20,000 parameters, for the tasks in `data.signals`.

Each reads a batch of series, (batch, time), or of images, (batch, rows, columns), in the form that
is usual for its kind.
"""

import torch
from torch import Tensor, nn

from course_lib import seeds
from course_lib.config import Config
from course_lib.data.signals import FUTURE, PAST, SHAPES, SIDE
from course_lib.errors import check_choice
from course_lib.models.lstm import open_forget_gates
from course_lib.models.stack import Stack

TASKS = {"series": FUTURE, "images": len(SHAPES)}  # how many numbers a model must give
PATCH = 4  # values along each side of a patch


def patches(x: Tensor) -> Tensor:
    """Cut series into runs of 4, or images into squares of 4 by 4: (batch, patches, values)."""
    x = x.unfold(1, PATCH, PATCH)
    return x if x.ndim == 3 else x.unfold(2, PATCH, PATCH).flatten(3).flatten(1, 2)


class PatchTransformer(nn.Module):
    """Each patch is a token, with a learned position, for two Pre-LN blocks that read both ways."""

    def __init__(self, task: str) -> None:
        super().__init__()
        self.pooled = task == "images"  # a forecast needs to know which token said what
        example = torch.zeros(1, SIDE, SIDE) if self.pooled else torch.zeros(1, PAST)
        _, tokens, values = patches(example).shape
        config = Config(
            vocab_size=1,  # unused: a patch is multiplied by a matrix, not looked up
            width=32,
            layers=2,
            heads=4,
            head_size=8,
            ffn_width=78 if self.pooled else 50,
            max_length=tokens,
            causal=False,
        )
        self.embed = nn.Linear(values, config.width)
        self.positions = nn.Parameter(0.02 * torch.randn(tokens, config.width))
        self.stack = Stack(config)
        self.answer = nn.Linear(config.width * (1 if self.pooled else tokens), TASKS[task])

    def forward(self, x: Tensor) -> Tensor:
        x = self.stack(self.embed(patches(x)) + self.positions)  # (batch, patches, width)
        return self.answer(x.mean(dim=1) if self.pooled else x.flatten(1))


class StepLSTM(nn.Module):
    """Reads a series value by value, or an image row by row, and answers from its last state."""

    def __init__(self, task: str) -> None:
        super().__init__()
        values, state = (SIDE, 62) if task == "images" else (1, 68)
        self.lstm = nn.LSTM(values, state, batch_first=True)
        self.answer = nn.Linear(state, TASKS[task])
        open_forget_gates(self.lstm)

    def forward(self, x: Tensor) -> Tensor:
        states, _ = self.lstm(x.reshape(*x.shape[:2], -1))  # (batch, steps, state)
        return self.answer(states[:, -1])


class CNN(nn.Module):
    """Three layers of small filters that slide over the input, each on a coarser grid."""

    def __init__(self, task: str) -> None:
        super().__init__()
        if task == "images":  # a shape may be anywhere, so the answer comes from a mean over places
            self.layers = nn.Sequential(
                *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
                *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
                *(nn.Conv2d(32, 52, 3, padding=1), nn.ReLU(), nn.AdaptiveAvgPool2d(1)),
                *(nn.Flatten(), nn.Linear(52, TASKS[task])),
            )
        else:
            self.layers = nn.Sequential(
                *(nn.Conv1d(1, 32, 5, stride=2, padding=2), nn.ReLU()),
                *(nn.Conv1d(32, 40, 5, stride=2, padding=2), nn.ReLU()),
                *(nn.Conv1d(40, 50, 5, stride=2, padding=2), nn.ReLU()),
                *(nn.Flatten(), nn.Linear(50 * PAST // 8, TASKS[task])),
            )

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x[:, None])  # one channel


CONTENDERS = {"transformer": PatchTransformer, "lstm": StepLSTM, "cnn": CNN}


def contender(model: str, task: str, seed: int = 0) -> nn.Module:
    """An untrained "transformer", "lstm" or "cnn" for the task "series" or "images"."""
    check_choice("model", model, CONTENDERS)
    check_choice("task", task, TASKS)
    with seeds.initialising_from(seed):
        return CONTENDERS[model](task).eval()
