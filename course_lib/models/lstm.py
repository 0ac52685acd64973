"""The LSTM baseline: it reads one token at a time, into a state of fixed size."""

import torch
from torch import Tensor, nn

from course_lib import accounting
from course_lib.config import Config
from course_lib.errors import InputError
from course_lib.layers import KVCache, Layout
from course_lib.models.decoder import Decoder
from course_lib.probe import NO_PROBE, Probe


class Recurrence(nn.Module):
    """Takes the place of the blocks: torch's LSTM, and a projection to the model's width."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.lstm = nn.LSTM(config.width, config.ffn_width, config.layers, batch_first=True)
        self.back = nn.Linear(config.ffn_width, config.width)
        self.norm_in, self.norm_out = nn.LayerNorm(config.width), nn.LayerNorm(config.width)
        open_forget_gates(self.lstm)

    def forward(
        self,
        x: Tensor,  # (batch, tokens, width)
        layout: Layout,
        mask: Tensor | None = None,
        probe: Probe = NO_PROBE,
        cache: KVCache | None = None,
        start: int = 0,
    ) -> Tensor:
        if mask is not None or start:
            raise InputError("An LSTM has no attention to mask, and no layer to resume at.")
        # Padding goes to the end, where it cannot reach the state of a real token.
        order = (~layout.keep).argsort(dim=1, stable=True)
        rows = torch.arange(x.shape[0], device=x.device)[:, None]
        states, _ = self.lstm(self.norm_in(x)[rows, order])
        states = probe("states", states[rows, order.argsort(dim=1)])
        return probe("final", self.norm_out(self.back(states)))


class LSTMDecoder(Decoder):
    """Predicts the next token, with the embedding and output layer that a Transformer has."""

    make_stack = Recurrence

    @property
    def can_cache(self) -> bool:
        """No: it has no keys or values."""
        return False


@torch.no_grad()
def open_forget_gates(lstm: nn.LSTM, span: int | None = None) -> None:
    """Start the forget gates with a bias of 1, as Jozefowicz and others (2015) advise.

    Given a `span`, each cell instead starts out remembering for a random time of up to that many
    tokens: the chrono initialisation of Tallec and Ollivier (2018).
    """
    for name, bias in lstm.named_parameters():
        if name.startswith("bias"):
            input_gate, forget_gate, _, _ = bias.zero_().chunk(4)
            if name.startswith("bias_ih") and span is None:
                forget_gate.fill_(1)
            elif name.startswith("bias_ih") and span is not None:
                input_gate.copy_(-forget_gate.uniform_(1, span - 1).log_())


def lstm_like(config: Config, layers: int = 1) -> Config:
    """The LSTM whose number of parameters is nearest to this model's."""
    wanted = accounting.total_parameters(config)
    shape = Config(
        vocab_size=config.vocab_size,
        width=config.width,
        layers=layers,
        heads=0,
        head_size=0,
        ffn_width=1,
        max_length=config.max_length,
        tie_embeddings=config.tie_embeddings,
        positions="none",
        recurrent=True,
    )
    sizes = (shape.replace(ffn_width=size) for size in range(1, int(wanted**0.5)))
    return min(sizes, key=lambda lstm: abs(accounting.total_parameters(lstm) - wanted))
