"""Names, import paths and arguments of earlier releases, as thin forwards to today's.

Nothing new should use these. This module lies below the rest of the package, so it imports by
name, and only when asked.
"""

import sys
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from itertools import repeat
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

# {a module that has moved: the modules that now hold its names}. A former package has none.
MOVED = {
    "labs.experiment": ["labs.models.experiment"],
    "labs.lab": ["labs.core", "labs.core.lab", "labs.core.display", "_released"],
    "labs.line_panel": ["labs.panels.lines"],
    "labs.link_panel": ["labs.panels.links"],
    "labs.model_lab": ["labs.models", "labs.models.lab"],
    "labs.still": ["labs.panels.still"],
    "labs.training_lab": ["labs.training.lab", "labs.training.settings"],
    "labs.training_run": ["labs.training.run"],
    "layers.linear": ["kernels"],
    "plots.diagrams": [],
    "teaching.lessons": [],
    "teaching.setup_check": ["health"],
}
for _name in """attention build_your_own cross_attention feed_forward kv_cache layer_norm masks
multi_head positional_encodings pruning_ffn pruning_heads residuals rnn_vs_transformer start_here
""".split():
    MOVED[f"plots.diagrams.{_name}"] = [f"lessons.{_name}.diagrams"]
    MOVED[f"teaching.lessons.{_name}"] = [f"lessons.{_name}.exercises", f"lessons.{_name}.quiz"]


class _Forwarder(MetaPathFinder, Loader):
    """Answers the import of a moved module with one that looks its names up in their new homes."""

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        package, _dot, name = fullname.partition(".")
        if package != __package__ or name not in MOVED:
            return None
        return ModuleSpec(fullname, self, is_package=not MOVED[name])

    def exec_module(self, module: ModuleType) -> None:
        for home in reversed(MOVED[module.__name__.partition(".")[2]]):
            names = vars(import_module(f"{__package__}.{home}"))
            vars(module).update({name: names[name] for name in names if name[0] != "_"})


def install() -> None:
    """Make the old import paths work."""
    sys.meta_path.append(_Forwarder())


def submodule(package: str, name: str) -> ModuleType:
    """For a package's `__getattr__`: a moved module, as in `cl.labs.model_lab`."""
    if f"{package}.{name}".partition(".")[2] not in MOVED:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return import_module(f"{package}.{name}")


def attributes(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for a module, which finds the names that it used to have."""

    def find(name: str) -> Any:
        make = _FORMER_NAMES.get(f"{module}.{name}".partition(".")[2])
        return make() if make else submodule(module, name)

    return find


def _today(path: str) -> Any:
    return resolve_name(f"{__package__}.{path}")


class _Method:
    """An old name for the method at `path`. It is that very function, so `source` shows it."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __get__(self, instance: Any, owner: type) -> Any:
        return _today(self.path).__get__(instance, owner)


class _NoProbe:
    """Stands for `NO_PROBE` as a default."""

    def __repr__(self) -> str:
        return repr(_today("probe:NO_PROBE"))


_NO_PROBE: Any = _NoProbe()


class AttentionMethods:
    across = _Method("layers.attention:CrossAttention.forward")
    mix = _Method("layers.attention:Attention.attend")

    def turn(self: Any, x: Any, layout: Any) -> Any:
        """The same as `positions.rotate`."""
        return self.positions.rotate(x, layout)

    def penalty(self: Any, queries: Any, layout: Any) -> Any:
        """The same as `positions.bias`."""
        return self.positions.bias(queries, layout)

    def place(self, queries: Any, keys: Any, layout: Any) -> Any:
        """Rotated queries and keys, and the bias."""
        return self.turn(queries, layout), self.turn(keys, layout), self.penalty(queries, layout)

    def recall(self: Any, queries: Any, keys: Any, values: Any, new: Any, cache: Any) -> Any:
        """`cache.extend`, with the rotated queries and the bias."""
        keys, values, layout = cache.extend(keys, values, new, self.positions)
        return self.turn(queries, layout), keys, values, self.penalty(queries, layout), layout


class BlockMethods:
    def add(self: Any, x: Any, sublayer: Any, norm: Any) -> Any:
        """`residual`, for a sublayer that takes no probe."""
        return self.residual(x, lambda x, probe: sublayer(x), norm, _today("probe:NO_PROBE"))

    def with_source(
        self: Any,
        x: Any,
        layout: Any,
        source: Any,
        probe: Any = _NO_PROBE,
        cache: Any = None,
        cross_cache: Any = None,
    ) -> Any:
        """The same as calling the block with `source`."""
        probe = _today("probe:NO_PROBE") if probe is _NO_PROBE else probe
        return self(x, layout, None, probe, cache, source, cross_cache)

    def without_residuals(self: Any, x: Any, attention: Any, ffn: Any, probe: Any) -> Any:
        """A block with no residual connections: each sublayer's output replaces its input."""
        if self.pre_norm:
            x = probe("middle", attention(self.attention_norm(x)))
            return probe("output", ffn(self.ffn_norm(x)))
        x = probe("middle", self.attention_norm(attention(x)))
        return probe("output", self.ffn_norm(ffn(x)))


class _Turned:
    def __get__(self, instance: Any, owner: Any) -> bool:
        return (owner if instance is None else instance).rotated

    def __set__(self, instance: Any, value: bool) -> None:
        instance.rotated = value


class LayerCacheAttributes:
    turned = _Turned()  # the same as `rotated`

    def __init_subclass__(cls: Any) -> None:
        if "turned" in vars(cls):
            cls.rotated = vars(cls)["turned"]
            del cls.turned


class TrainerMethods:
    def under_way(self: Any, steps: int, progress: bool) -> Any:
        """Train mode and a progress bar, for a loop of your own around `step`."""
        return self._running(steps, progress)


def descend(
    model: Any,
    next_loss: Callable[[], Any],
    steps: int,
    *,
    learning_rate: float,
    warmup: int | None = None,
    weight_decay: float = 0.01,
    clip: float | None = 1.0,
    after_step: Callable[[int], None] = lambda done: None,
    seed: int = 0,
    progress: bool = True,
) -> Any:
    """`cl.train`, for a function that gives the model's loss on its next batch."""
    trainer = _descent()(model, steps, learning_rate, warmup, weight_decay, clip)
    with trainer.under_way(steps, progress) as each_step:
        import_module("torch").manual_seed(seed)
        for _ in each_step:
            trainer.step(next_loss)
            after_step(trainer.done)
    return trainer.history


@cache
def _descent() -> Any:
    def __init__(
        self: Any, model: Any, steps: int, learning_rate: float, *more: Any, **options: Any
    ) -> None:
        options |= dict(zip(("warmup", "weight_decay", "clip"), more), learning_rate=learning_rate)
        trainer.__init__(self, model, repeat(None), steps, **options)

    trainer = _today("training:Trainer")
    return type("Descent", (trainer,), {"__init__": __init__})


_FORMER_NAMES: dict[str, Callable[[], Any]] = {
    "training.Descent": _descent,
    "training.descend": lambda: descend,
}


# A lab could pass ipywidgets as its controls. We draw the equivalent controls, and keep the
# widgets' values in step with the settings, in both directions.


def buttons(description: str, *options: str) -> Any:
    """A row of buttons, of which one is chosen."""
    return import_module("ipywidgets").ToggleButtons(description=description, options=options)


def as_data(controls: Mapping[str, Any]) -> dict[str, Any]:
    """The same controls, with a `Control` in place of each widget."""
    return {name: _control(each) if _is_widget(each) else each for name, each in controls.items()}


def move_widgets(lab: Any) -> None:
    """Give each of a lab's widgets the value of its setting, and listen to it from then on."""
    for name, widget in lab.controls.items():
        if not _is_widget(widget):
            continue

        def changed(change: Any, name: str = name) -> None:
            lab.attempt(lambda: lab.set(**{name: change.new}))

        if listener := getattr(widget, "_lab_listener", None):
            widget.unobserve(listener, "value")
        if name in (limits := lab.limits(lab.settings)):
            widget.max = limits[name]
        widget.value, widget._lab_listener = getattr(lab.settings, name), changed
        widget.observe(changed, "value")


def _is_widget(control: Any) -> bool:
    return hasattr(control, "observe")


def _control(widget: Any) -> Any:
    core, kind = import_module(f"{__package__}.labs.core"), type(widget).__name__
    label, enabled = widget.description, not widget.disabled
    live = getattr(widget, "continuous_update", True)
    if hasattr(widget, "options"):
        given = widget.options.items() if isinstance(widget.options, Mapping) else widget.options
        pairs = [each if isinstance(each, tuple) else (each, each) for each in given]
        look = "slider" if "Slider" in kind else "buttons" if "Buttons" in kind else "menu"
        options = {value: str(text) for text, value in pairs}
        return core.Choice(label, options, look, live=live, enabled=enabled)
    if hasattr(widget, "min"):
        ends = widget.min, widget.max, type(widget.min)(widget.step or 1)
        if isinstance(widget.value, tuple):
            return core.Range(label, *ends, enabled=enabled)
        return core.Slider(label, *ends, live=live, enabled=enabled)
    typed = {bool: core.Switch, str: core.Text}.get(type(widget.value), core.Number)
    return typed(label, enabled=enabled)


class LabAttributes:
    @property
    def widget(self: Any) -> Any:
        """The same as `view`."""
        return self.view


class ModelLabAttributes:
    def offer(self: Any, models: Any) -> tuple[str, dict[str, Any]]:
        """`open_menu`, which also returns a text box and a menu, as ipywidgets."""
        first, widgets = self.open_menu(models), import_module("ipywidgets")
        options = [(text, name) for name, text in self.menu_options().items()]
        return first, {
            "text": widgets.Textarea(description="Text"),
            "model": widgets.Dropdown(description="Model", options=options),
        }

    def load(self: Any, name: str) -> Any:
        """The same as `subject(name).model`."""
        return self.subject(name).model

    def experiment(self: Any, name: str, text: str, **options: Any) -> Any:
        """The same as `labs.models.experiment_on(subject(name), text)`."""
        models = import_module(f"{__package__}.labs.models")
        return models.experiment_on(self.subject(name), text, **options)

    @property
    def kept(self: Any) -> dict[Any, Any]:
        """A dictionary that is emptied when the model changes. See `labs.models.remembered`."""
        return self._current.results.setdefault("kept", {})
