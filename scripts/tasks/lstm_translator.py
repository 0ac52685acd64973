"""The translators that came before the Transformer, as baselines: two LSTMs, with or without
attention. They follow Sutskever and others (2014), and Luong and others (2015).
"""

import torch
from torch import Tensor, nn

from course_lib.layers import attend
from course_lib.models.lstm import open_forget_gates


class LSTMTranslator(nn.Module):
    """One LSTM reads the source backwards, and hands its last state to another, which writes."""

    def __init__(self, vocab: int, width: int, state: int, attention: bool) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab, width)
        self.encoder = nn.LSTM(width, state, batch_first=True)
        self.decoder = nn.LSTM(width, state, batch_first=True)
        self.query = nn.Linear(state, state, bias=False) if attention else None
        self.mix = nn.Linear(state * (1 + attention), width)
        self.output = nn.Linear(width, vocab)
        open_forget_gates(self.encoder)
        open_forget_gates(self.decoder)

    def forward(self, ids: Tensor, source: Tensor) -> Tensor:
        read, last = self.encoder(self.embedding(source.flip(1)))
        states, _ = self.decoder(self.embedding(ids), last)
        if self.query is not None:
            states = torch.cat([states, attend(self.query(states), read, read)[0]], dim=-1)
        return self.output(self.mix(states).tanh())
