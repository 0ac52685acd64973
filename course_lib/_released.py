"""Names, import paths and arguments of earlier releases, as thin forwards to today's.

Nothing new should use these. This module lies below the rest of the package, so it imports by
name, and only when asked.
"""

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# {a module that has moved: the modules that now hold its names}
MOVED = {
    "labs.experiment": ["labs.models.experiment"],
    "labs.lab": ["labs.core", "labs.core.lab", "labs.core.display", "_released"],
    "labs.line_panel": ["labs.panels.lines"],
    "labs.link_panel": ["labs.panels.links"],
    "labs.model_lab": ["labs.models", "labs.models.lab"],
    "labs.still": ["labs.panels.still"],
    "labs.training_lab": ["labs.training.lab", "labs.training.settings"],
    "labs.training_run": ["labs.training.run"],
    "teaching.setup_check": ["health"],
}


class _Forwarder(MetaPathFinder, Loader):
    """Answers the import of a moved module with one that looks its names up in their new homes."""

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        package, _dot, name = fullname.partition(".")
        return ModuleSpec(fullname, self) if package == __package__ and name in MOVED else None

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
