"""What the contests between architectures share: each contender gets a learning rate of its own."""

from collections.abc import Callable, Sequence
from typing import Any

TUNING_SEED = 100  # no reported run uses it
_tuned: dict[tuple[Any, ...], list[float]] = {}


def tuned(
    rates: Sequence[float], tuning_loss: Callable[..., float], *contender: Any
) -> dict[str, Any]:
    """The best "rate" by `tuning_loss(TUNING_SEED, rate, *contender)`, with all that were tried.

    That loss must be measured on data that the experiment does not report on.
    """
    key = tuning_loss, *contender
    if key not in _tuned:
        _tuned[key] = [tuning_loss(TUNING_SEED, rate, *contender) for rate in rates]
    best = min(zip(_tuned[key], rates))[1]
    return {"rate": best, "rates": list(rates), "tuning_losses": _tuned[key]}
