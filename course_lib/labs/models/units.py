"""Heads and neurons, named as (layer, id)."""

from collections.abc import Iterable
from operator import index
from typing import Any

from course_lib.errors import InputError
from course_lib.models import Model

Unit = tuple[int, int]  # a layer, and the original id of one of its heads or neurons


def units(pairs: Iterable[Any]) -> frozenset[Unit]:
    """Heads or neurons, from any iterable of (layer, id) pairs."""
    try:
        return frozenset((index(layer), index(unit)) for layer, unit in pairs)
    except (TypeError, ValueError):
        raise InputError(f"Got {pairs!r}. Name each unit as (layer, id), in a list.") from None


def one_unit(pair: Any) -> Unit | None:
    """One head or neuron, or None."""
    return None if pair is None else min(units([pair]))


def by_layer(chosen: Iterable[Unit]) -> dict[int, list[int]]:
    """The same units as {layer: ids}."""
    grouped: dict[int, list[int]] = {}
    for layer, unit in sorted(chosen):
        grouped.setdefault(layer, []).append(unit)
    return grouped


def check_units(model: Model, kind: str, chosen: Iterable[Unit | None]) -> None:
    """Refuse a "head" or "neuron" that the model does not have."""
    config = model.config
    ids_of = config.head_ids if kind == "head" else config.neuron_ids
    most = config.heads if kind == "head" else config.ffn_width
    for layer, unit in filter(None, chosen):
        if layer not in range(config.layers) or unit not in ids_of(layer):
            raise InputError(
                f"{model.name} has no {kind} {unit} in layer {layer}. "
                f"It has {config.layers} layers of up to {most}, counted from 0."
            )
