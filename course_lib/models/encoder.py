"""The encoders, as in BERT: every token attends to the whole sequence."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from course_lib.config import Config
from course_lib.data.tokenizer import Tokenizer
from course_lib.layers import Layout
from course_lib.layers.feed_forward import ACTIVATIONS
from course_lib.layers.norms import make_norm
from course_lib.models.model import Model, TokenModel


class MaskedEncoder(TokenModel):
    """Predicts the token that is masked at each position. Logits: (batch, tokens, vocab)."""

    fills_masks = True

    def __init__(self, config: Config, tokenizer: Tokenizer | None = None) -> None:
        super().__init__(config, tokenizer)
        self.transform = nn.Linear(config.width, config.width)
        self.activation = ACTIVATIONS[config.activation]
        self.transform_norm = make_norm(config)
        self.output_bias = nn.Parameter(torch.zeros(config.vocab_size))

    def predict(self, x: Tensor) -> Tensor:
        x = self.transform_norm(self.activation(self.transform(x)))
        return super().predict(x) + self.output_bias

    def answer_position(self, ids: Sequence[int]) -> int | None:
        return next((i for i, token in enumerate(ids) if token == self.tokenizer.mask_id), None)


class Classifier(Model):
    """Predicts a text's class from the vector of its first token. Logits: (batch, labels)."""

    classifies = True

    def __init__(self, config: Config, tokenizer: Tokenizer | None = None) -> None:
        super().__init__(config, tokenizer)
        self.pool = nn.Linear(config.width, config.width)
        self.activation = {"tanh": torch.tanh, "relu": torch.relu}[config.pool_activation]
        self.dropout = nn.Dropout(config.dropout)
        self.output = nn.Linear(config.width, len(config.labels))

    def select(self, x: Tensor, layout: Layout, at: Tensor | int | None) -> Tensor:
        first_real = layout.keep.int().argmax(dim=1)
        return super().select(x, layout, first_real if at is None else at)

    def predict(self, x: Tensor) -> Tensor:
        return self.output(self.dropout(self.activation(self.pool(x))))

    def answer_position(self, ids: Sequence[int]) -> int | None:
        return 0

    def outcome_label(self, index: int) -> str:
        return self.config.labels[index]
