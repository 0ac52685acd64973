"""The encoder-decoder: an encoder reads the source, and a decoder generates its translation."""

import torch
from torch import Tensor, nn

from course_lib import kernels
from course_lib.config import Config
from course_lib.data.tokenizer import Tokenizer
from course_lib.errors import InputError
from course_lib.layers import KVCache, Source
from course_lib.layers.norms import make_norm
from course_lib.models import inputs
from course_lib.models.inputs import Inputs
from course_lib.models.model import TokenModel
from course_lib.probe import NO_PROBE, Probe

_ATTENTION_SITES = ("queries", "keys", "values", "scores", "weights", "heads", "out")


class EncoderDecoder(TokenModel):
    """Predicts each next token of a translation, given the whole source.

    Its layers are numbered straight through: first the encoder's, and then the decoder's.
    """

    translates = True

    def __init__(self, config: Config, tokenizer: Tokenizer | None = None) -> None:
        super().__init__(config, tokenizer)
        self.encoder_norm = make_norm(config) if config.norm_place == "pre" else nn.Identity()
        self._sites = _sites(config)

    def forward(
        self,
        ids: Tensor,  # (batch, tokens): the translation so far
        keep: Tensor | None = None,
        *,
        probe: Probe | None = None,
        cache: KVCache | None = None,
        mask: Tensor | None = None,
        segments: Tensor | None = None,
        resume: tuple[int, Tensor] | None = None,
        at: Tensor | int | None = None,
        source: Tensor | None = None,  # (batch, source tokens): the text to translate
        source_keep: Tensor | None = None,
    ) -> Tensor:
        """The arguments that every model takes apply to the decoder."""
        if source is None:
            raise InputError(
                f"{self.name} is a translator, and reads two texts. "
                "Call cl.translate(model, text), or model(target_ids, source=source_ids)."
            )
        given = inputs.prepare(self, ids, keep, probe, cache, mask, segments, resume, at)
        with given.probe.run():
            encoded = _cached_source(cache, source, source_keep)
            encoded = encoded or self.encode(source, source_keep, probe=given.probe)
            return self._decode(given, encoded, at)

    def encode(self, ids: Tensor, keep: Tensor | None = None, *, probe: Probe = NO_PROBE) -> Source:
        """Run the encoder, in which every token attends to every other."""
        given = self._with_known_sites(inputs.prepare(self, ids, keep, probe))
        x, probe = self.embed(given, "source.embedding"), given.probe
        for i in range(self.config.encoder_layers):
            x = self.stack.layers[i](x, given.layout, probe=probe.at(f"layers.{i}"))
        return Source(probe("source.final", self.encoder_norm(x)), given.layout.keep, given.ids)

    def decode(
        self,
        ids: Tensor,  # (batch, tokens); with a cache, only the new ones
        source: Source,
        keep: Tensor | None = None,
        *,
        probe: Probe = NO_PROBE,
        cache: KVCache | None = None,
        at: Tensor | int | None = None,
    ) -> Tensor:
        """Logits for the token after each of `ids`: (batch, tokens, target vocabulary)."""
        given = inputs.prepare(self, ids, keep, probe, cache, at=at)
        return self._decode(self._with_known_sites(given), source, at)

    def _decode(self, given: Inputs, source: Source, at: Tensor | int | None) -> Tensor:
        inputs.check_source(given, source, self.config.encoder_layers)
        with given.filling_cache(self):
            start, x = given.resume or (self.config.encoder_layers, self.embed(given))
            x = self.stack(x, given.layout, given.mask, given.probe, given.cache, start, source)
        return self.predict(self.select(x, given.layout, at))

    def _with_known_sites(self, given: Inputs) -> Inputs:
        """Each half meets only its own sites, so a pattern is checked against those of both."""
        if not kernels.tracing():
            given.probe.check_patterns(self._sites)
        return given


def _cached_source(cache: KVCache | None, ids: Tensor, keep: Tensor | None) -> Source | None:
    """The encoder's output that the cache already holds, if it is for these very ids."""
    held = cache.source if cache else None
    if held is None or held.ids is None or not isinstance(ids, Tensor):
        return None
    same_keep = held.keep.all() if keep is None else torch.equal(held.keep.cpu(), keep.cpu())
    return held if same_keep and torch.equal(held.ids.cpu(), ids.cpu()) else None


def _sites(config: Config) -> list[str]:
    sites = ["source.embedding", "source.final", "embedding", "final"]
    for i in range(config.layers):
        kinds = ["attention", "cross_attention"] if config.reads_source(i) else ["attention"]
        names = ["input", "middle", "output", "ffn.neurons", "ffn.out"]
        names += [f"{kind}.{site}" for kind in kinds for site in _ATTENTION_SITES]
        sites += [f"layers.{i}.{name}" for name in names]
    return sites
