"""The result of a lab's function."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from course_lib.labs.panels import Panel


@dataclass(frozen=True)
class Scene:
    """What a lab shows for one choice of settings."""

    panels: Sequence[Panel]
    notices: Sequence[str] = ()
    footnotes: Sequence[str] = ()  # below the panels, so that they move nothing under the pointer

    def describe(self) -> dict[str, Any]:
        """The scene as plain data, for the browser."""
        common = ("title", "caption", "column", "row", "room")
        panels = [
            {"kind": type(panel).__name__}
            | {name: getattr(panel, name) for name in common}
            | panel.content()
            for panel in self.panels
        ]
        return {"panels": panels, "notices": list(self.notices), "footnotes": list(self.footnotes)}
