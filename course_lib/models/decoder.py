"""The decoder, as in GPT-2 and Llama."""

from course_lib.models.model import TokenModel


class Decoder(TokenModel):
    """Predicts, at each position, the token that comes next. Logits: (batch, tokens, vocab)."""

    predicts_next_token = True
