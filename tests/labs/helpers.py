"""Using a lab as its page does: by requests to its view."""

import course_lib as cl
from course_lib.labs.core import Choice
from tests.helpers import shaken

LABS = [getattr(cl.labs, name) for name in cl.labs.__all__ if name[1:].endswith("Lab")]


def story_model(**changes):
    return shaken(cl.build(cl.data.story_config(**changes), cl.data.story_tokenizer()))


def ask(lab, action, *buffers, **request):
    """Send one request, and return its answer."""
    lab.view.channel._handle_custom_msg({"action": action, "id": "a", **request}, list(buffers))
    return lab.view.channel.answer


def controls(lab):
    return lab.controls_for(lab.settings)


def move(lab, name, value):
    control = controls(lab)[name]
    sent = list(control.options).index(value) if isinstance(control, Choice) else value
    ask(lab, "set", name=name, value=sent)


def shown_value(lab, name):
    """What the page's control for a setting stands at."""
    sent = next(each["value"] for each in lab.view.frame["controls"] if each["name"] == name)
    return controls(lab)[name].read(sent)


def click(lab, action, *cells, panel=0):
    ask(lab, action, cells=[list(cell) for cell in cells], panel=panel)
    assert lab.error is None
