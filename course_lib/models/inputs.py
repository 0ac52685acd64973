"""A model's arguments, checked once before any work. The layers then trust them."""

import math
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from course_lib import kernels
from course_lib.config import Config
from course_lib.errors import InputError, is_integer, shown
from course_lib.layers import KVCache, Layout, Source
from course_lib.layers.masks import check_boolean, check_mask
from course_lib.probe import NO_PROBE, Probe
from course_lib.progress import bar

_INTEGERS = (torch.int64, torch.int32)


@dataclass(frozen=True)
class Inputs:
    """The arguments of `Model.forward`, which explains them, on the model's device."""

    ids: Tensor
    layout: Layout
    probe: Probe
    cache: KVCache | None
    mask: Tensor | None
    segments: Tensor | None
    resume: tuple[int, Tensor] | None

    def filling_cache(self, model: nn.Module) -> AbstractContextManager[None]:
        """Bracket the pass in which the cache, if there is one, takes in these tokens."""
        return self.cache.step(model, self.layout, self.ids) if self.cache else nullcontext()

    def pieces(self) -> Iterable["Inputs"]:
        """The whole input, unless a cache that evicts or rounds takes fewer tokens at a time."""
        if self.cache is None or self.ids.shape[1] <= self.cache.room:
            return [self]
        return self._as_there_is_room(self.cache)

    def _as_there_is_room(self, cache: KVCache) -> Iterator["Inputs"]:
        start, tokens = 0, self.ids.shape[1]
        with bar("prefill", "token", total=tokens) as progress:
            while start < tokens:
                some = slice(start, int(min(start + cache.room, tokens)))
                layout = Layout(self.layout.positions[:, some], self.layout.keep[:, some])
                segments = None if self.segments is None else self.segments[:, some]
                yield replace(self, ids=self.ids[:, some], layout=layout, segments=segments)
                progress.update(some.stop - start)
                start = some.stop


def prepare(
    model: Any,
    ids: Tensor,
    keep: Tensor | None = None,
    probe: Probe | None = None,
    cache: KVCache | None = None,
    mask: Tensor | None = None,
    segments: Tensor | None = None,
    resume: tuple[int, Tensor] | None = None,
    at: Tensor | int | None = None,
) -> Inputs:
    """Check the arguments, and number the tokens. A traced graph gets none of the checks."""
    probe, config, checking = checked_probe(probe), model.config, not kernels.tracing()
    if checking:
        check_ids(config, ids, keep)
        if cache is not None:
            _check_cache(model, cache, ids, mask, probe, resume)
        if mask is not None:
            keys = ids.shape[1] + (cache.length if cache else 0)
            check_mask(mask, (len(ids), config.heads, ids.shape[1], keys))
        if segments is not None:
            _check_segments(config, ids, segments)
        if resume is not None:
            _check_resume(config, ids, resume)
        if at is not None:
            check_at(ids, at)
    ids, keep, mask, segments = (_moved(x, model.device) for x in (ids, keep, mask, segments))
    layout = Layout.of(ids, keep, cache.next_position if cache else 0)
    if checking:
        check_length(config, int(layout.positions.max()) + 1)
    return Inputs(ids, layout, probe, cache, mask, segments, resume)


def check_ids(config: Config, ids: Tensor, keep: Tensor | None = None) -> None:
    """Refuse anything but a batch of known token ids, with a `keep` of the same shape."""
    hint = "Pass torch.tensor([model.tokenizer.encode(text)])."
    if not isinstance(ids, Tensor):
        raise InputError(f"ids is a {type(ids).__name__}, not a tensor. {hint}")
    if ids.numel() == 0:
        raise InputError("There are no tokens to read. Pass a text of one token or more.")
    if ids.ndim != 2 or ids.dtype not in _INTEGERS:
        raise InputError(
            f"ids must be integers of shape (batch, tokens), not {ids.dtype} of shape "
            f"{tuple(ids.shape)}. {hint}"
        )
    lowest, highest = int(ids.amin()), int(ids.amax())
    if lowest < 0 or highest >= config.vocab_size:
        raise InputError(
            f"Token id {lowest if lowest < 0 else highest} is outside this model's vocabulary of "
            f"{config.vocab_size}. Encode the text with the model's own tokenizer."
        )
    if keep is not None:
        check_boolean(keep, "keep")
        if keep.shape != ids.shape:
            raise InputError(
                f"keep has shape {tuple(keep.shape)} and ids {tuple(ids.shape)}. "
                "Give one True or False for each id."
            )


def check_length(config: Config, tokens: int) -> None:
    """Refuse a sequence that is longer than the learned position embeddings."""
    if config.positions == "learned" and tokens > config.max_length:
        raise InputError(
            f"This takes {tokens:,} positions, and the model's position table ends at "
            f"{config.max_length}. Use a shorter text, or ask for fewer new tokens."
        )


def check_at(ids: Tensor, at: Tensor | int) -> None:
    """Refuse to predict at a token that is not there."""
    tokens = ids.shape[1]
    places = at.flatten().tolist() if isinstance(at, Tensor) and at.ndim < 2 else [at]
    there = all(is_integer(i) and -tokens <= i < tokens for i in places)
    if len(places) not in (1, len(ids)) or not there:
        raise InputError(
            f"at is {shown(at)}, and the texts have {tokens} tokens. "
            "Pass one index, or one for each text."
        )


def checked_probe(probe: Probe | None) -> Probe:
    """The probe to pass down: one that does nothing, if none was given."""
    if probe is not None and not isinstance(probe, Probe):
        raise InputError(f"probe is {shown(probe)}. Pass a cl.Probe or a cl.pruning.mask.")
    return NO_PROBE if probe is None else probe


def check_source(given: Inputs, source: Source, encoder_layers: int) -> None:
    """Refuse a source that does not go with these translations, or with this cache."""
    if kernels.tracing():
        return
    if not isinstance(source, Source) or len(source.keep) != len(given.ids):
        raise InputError(
            f"There are {len(given.ids)} translations. "
            "Pass what model.encode gave for as many texts."
        )
    if given.resume is not None and given.resume[0] < encoder_layers:
        raise InputError(f"A translator resumes in its decoder, from layer {encoder_layers} on.")
    if given.cache is not None:
        given.cache.bind(source)


def _check_cache(
    model: Any, cache: KVCache, ids: Tensor, mask: Tensor | None, probe: Probe, resume: object
) -> None:
    if not isinstance(cache, KVCache):
        raise InputError(f"cache is {shown(cache)}. Pass a cl.KVCache(), or leave it out.")
    model.config.check_transformer()
    if not model.config.causal or resume is not None:
        raise InputError(
            "A cache needs a causal model, run from its first layer: otherwise the stored "
            "keys go out of date. Leave `cache` out."
        )
    cache.check(model, *ids.shape)
    if mask is not None and cache.room < math.inf:
        raise InputError("This cache decides what each token attends to. Leave `mask` out.")
    if ids.shape[1] > cache.room and probe.records:
        raise InputError(
            f"This cache takes {ids.shape[1]} tokens in several passes, and a probe records "
            f"only one. Feed it `cache.room` tokens at a time, which is now {cache.room}."
        )


def _check_segments(config: Config, ids: Tensor, segments: Tensor) -> None:
    fits = isinstance(segments, Tensor) and segments.shape == ids.shape
    fits = fits and segments.dtype in _INTEGERS
    if not fits or segments.min() < 0 or segments.max() >= config.segments:
        raise InputError(
            f"This model knows {config.segments} segments. "
            "Leave `segments` out, or give one number below that for each id."
        )


def _check_resume(config: Config, ids: Tensor, resume: object) -> None:
    match resume:
        case (layer, Tensor() as stream) if is_integer(layer) and layer in range(config.layers):
            if stream.shape == (*ids.shape, config.width):
                return
    raise InputError(
        f"Cannot resume from there. Pass a layer below {config.layers}, and its 'input' as "
        f"recorded from the same ids, with shape {(*ids.shape, config.width)}."
    )


def _moved(x: Any, device: torch.device) -> Any:
    if x is None:
        return None
    # Autograd cannot save a tensor that was made under torch.inference_mode(), but can a copy.
    return x.to(device, copy=not kernels.tracing() and x.is_inference())
