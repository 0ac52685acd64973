"""The feed-forward network (FFN): the same small network, applied to each token alone."""

from collections.abc import Callable
from functools import partial

import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.config import Config
from course_lib.kernels import Linear
from course_lib.probe import NO_PROBE, Probe

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
    "swiglu": F.silu,  # applied to the gate
}


class FeedForward(nn.Module):
    """Linear, activation, linear, applied at each position. It is also called the MLP."""

    def __init__(self, config: Config, layer: int = 0) -> None:
        super().__init__()
        self.neuron_ids = config.neuron_ids(layer)
        width, neurons, bias = config.width, len(self.neuron_ids), config.ffn_bias
        self.gate = Linear(width, neurons, bias) if config.activation == "swiglu" else None
        self.up = Linear(width, neurons, bias)
        self.down = Linear(neurons, width, bias)
        self.activation = ACTIVATIONS[config.activation]

    def forward(self, x: Tensor, probe: Probe = NO_PROBE) -> Tensor:
        if self.gate is None:
            neurons = self.activation(self.up(x))  # (batch, tokens, neurons)
        else:
            neurons = self.activation(self.gate(x)) * self.up(x)
        return self.down(probe("neurons", neurons, self.neuron_ids))  # (batch, tokens, width)
