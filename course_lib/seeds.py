"""Seeded random numbers that do not disturb, and are not disturbed by, another thread."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from course_lib.errors import InputError, check_seed, is_integer, shown

_GLOBAL_GENERATOR = threading.RLock()
_DRAWS = {
    *(torch.rand, torch.randn, Tensor.normal_, Tensor.uniform_),
    *(torch.nn.init.normal_, torch.nn.init.uniform_, torch.nn.init.kaiming_uniform_),
}


def generator(seed: int) -> torch.Generator:
    """A new generator on the CPU."""
    check_seed(seed)
    return torch.Generator().manual_seed(int(seed))


def python_generator(seed: Any) -> random.Random:
    """A new generator from Python's `random`, which takes a text for a seed too."""
    try:
        return random.Random(int(seed) if is_integer(seed) else seed)
    except (TypeError, ValueError):
        raise InputError(f"seed is {shown(seed)}. Pass a whole number.") from None


class initialising_from(TorchFunctionMode):
    """Modules constructed in this block draw their weights from a generator of their own."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.generator = generator(seed)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        own = {"generator": self.generator} if func in _DRAWS else {}
        return func(*args, **(kwargs or {}) | own)


@contextmanager
def global_generator() -> Iterator[None]:
    """For code that takes no generator, such as dropout: use torch's own, and then restore it.

    Our threads take turns.
    """
    with _GLOBAL_GENERATOR, torch.random.fork_rng(devices=[]):
        yield
