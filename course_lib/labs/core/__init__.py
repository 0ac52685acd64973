"""What a lab is made of: settings, controls and a scene. Only `view` imports a widget library."""

from course_lib.labs.core.controls import (
    Button,
    Choice,
    Control,
    Field,
    FilePicker,
    Number,
    Picker,
    Range,
    Slider,
    Switch,
    Text,
)
from course_lib.labs.core.lab import Lab
from course_lib.labs.core.scene import Scene

__all__ = [
    "Button",
    "Choice",
    "Control",
    "Field",
    "FilePicker",
    "Lab",
    "Number",
    "Picker",
    "Range",
    "Scene",
    "Slider",
    "Switch",
    "Text",
]
