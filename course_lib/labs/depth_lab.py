"""The depth lab: what reaches each layer of an untrained stack, with residuals and without."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from course_lib import data
from course_lib.evaluation import next_token_loss
from course_lib.labs.core import Choice, Lab, Scene, Slider
from course_lib.labs.panels import Lines, Table
from course_lib.models import Model, build, mode
from course_lib.probe import Probe

MAX_LAYERS = 48
ROUNDING = 1e-6  # float32 cannot tell a smaller spread from none


@dataclass(frozen=True)
class DepthSettings:
    """All that decides what the depth lab shows."""

    layers: int = 24
    norm_place: str = "pre"
    init: str = "torch"  # or "small", as in `cl.build`
    seed: int = 0


@dataclass(frozen=True)
class Profile:
    """One batch, forwards and backwards. Each tensor has a number for each layer."""

    gradients: Tensor  # the length of the loss's gradient for all of the layer's parameters
    spreads: Tensor  # how much the tokens of a text differ as they leave the layer: see `spread`


def spread(x: Tensor) -> Tensor:
    """How far the rows of (..., tokens, width) lie from their mean, relative to their length."""
    return (x - x.mean(dim=-2, keepdim=True)).norm() / x.norm()


def untrained(settings: DepthSettings, residuals: bool) -> Model:
    """A model of width 48. Its parameters do not depend on `residuals`."""
    sizes = {"width": 48, "heads": 3, "ffn_width": 192, "max_length": 32, "tie_embeddings": False}
    config = data.story_config(
        **sizes, layers=settings.layers, norm_place=settings.norm_place, residuals=residuals
    )
    return build(config, seed=settings.seed, init=settings.init)


def batch() -> Tensor:
    """The two rows of stories that the lab measures on."""
    return data.story_ids(2, 33)


@cache
def profile(settings: DepthSettings, residuals: bool) -> Profile:
    """Measure a freshly built model. The result is small, and kept for when a slider returns."""
    model, probe = untrained(settings, residuals), Probe("layers.*.output")
    with mode(model, training=True):
        next_token_loss(model, batch(), probe).backward()
    gradients = [
        torch.cat([p.grad.flatten() for p in layer.parameters() if p.grad is not None]).norm()
        for layer in model.stack.layers
    ]
    return Profile(torch.stack(gradients), torch.stack([spread(x) for x in probe.seen.values()]))


CONTROLS = {
    "layers": Slider("Layers", 2, MAX_LAYERS, live=False),
    "seed": Slider("Seed", 0, 9, live=False),
    "init": Choice("Start", ("torch", "small"), "buttons"),
    "norm_place": Choice("Norm", ("pre", "post"), "buttons"),
}


def scene(settings: DepthSettings) -> Scene:
    """Each layer's gradient and the spread of its outputs, with residuals and without."""
    both = {"with residuals": profile(settings, True), "without": profile(settings, False)}
    gradients = {name: each.gradients for name, each in both.items()}
    spreads = {name: each.spreads.clamp(min=ROUNDING) for name, each in both.items()}
    rows = [
        ["gradient, layer 0", *(f"{g[0]:.2g}" for g in gradients.values())],
        ["gradient, last layer", *(f"{g[-1]:.2g}" for g in gradients.values())],
        ["layer 0 over last", *(f"{g[0] / g[-1]:.2g}" for g in gradients.values())],
        ["spread at the end", *(_spread_text(each.spreads[-1]) for each in both.values())],
    ]
    return Scene(
        [
            _chart(
                "Gradient of each layer's parameters",
                gradients,
                (1e-4, 1e3),
                0,
                "The loss is on the right, so the gradient travels from right to left.",
            ),
            _chart(
                "Spread of the tokens",
                spreads,
                (ROUNDING / 2, 2),
                1,
                "Near 1, tokens differ. At the floor, they are equal but for rounding.",
            ),
            Table("Before any training", ["", *both], rows, row=1),
        ]
    )


class DepthLab(Lab[DepthSettings]):
    """Two untrained models with the same parameters, of which only one has residual connections."""

    title = "Depth lab"
    things_to_try = (
        "Take the depth from 2 to 48. How does layer 0's gradient compare with the last layer's?",
        "At 48 layers, go through the seeds. Which lines stay put, and which jump about?",
        "Choose Start: small, and do so again. Does the gradient vanish? Do the tokens merge?",
    )

    def __init__(
        self,
        layers: int = 24,
        norm_place: str = "pre",
        init: str = "torch",
        seed: int = 0,
        *,
        tries: Sequence[str] | None = None,
    ) -> None:
        super().__init__(DepthSettings(layers, norm_place, init, seed), CONTROLS, tries)

    def compute(self, settings: DepthSettings) -> Scene:
        return scene(settings)


def _chart(
    title: str, series: Mapping[str, Tensor], usual: tuple[float, float], column: int, caption: str
) -> Lines:
    """The axis keeps to its `usual` limits, so that settings compare, unless a line leaves them."""
    values = torch.cat(list(series.values()))
    return Lines(
        title,
        {name: (torch.arange(len(line)), line) for name, line in series.items()},
        xlabel="layer",
        ylim=(min(usual[0], values.min().item()), max(usual[1], values.max().item())),
        log=True,
        pixels=(290, 200),
        column=column,
        caption=caption,
    )


def _spread_text(value: Tensor) -> str:
    return f"< {ROUNDING:g}" if value < ROUNDING else f"{value:.2g}"
