"""What a kernel sends for a lab, and what it keeps when a cell runs again."""

import pytest
from jupyter_client.manager import start_new_kernel

from course_lib.labs.core.display import WIDGET_VIEW

# What Colab's `output` module does, as far as widgets go: once switched on, it tags what passes
# through display(), but not a cell's result.
COLAB = f"""
import sys, types
output = sys.modules["google.colab.output"] = types.ModuleType("output")
output._widgets = types.SimpleNamespace(_installed_url=None)

def tag(message):
    if {WIDGET_VIEW!r} in message["content"].get("data", ()):
        manager = dict(custom_widget_manager=dict(url=output._widgets._installed_url))
        message["content"]["metadata"][{WIDGET_VIEW!r}] = dict(colab=manager)
    return message

def enable():
    output._widgets._installed_url = "manager.js"
    get_ipython().display_pub.register_hook(tag)

output.enable_custom_widget_manager = enable
import course_lib as cl, gc, weakref
"""
TAGGED = {"colab": {"custom_widget_manager": {"url": "manager.js"}}}
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run():
    """Run code as a cell with an id, and return the messages that came of it."""
    manager, client = start_new_kernel(startup_timeout=120)

    def run(code, **metadata):
        request = client.session.msg(
            "execute_request", {"code": code, "silent": False}, metadata=metadata
        )
        client.shell_channel.send(request)
        messages = []
        while not messages or messages[-1]["content"].get("execution_state") != "idle":
            message = client.get_iopub_msg(timeout=120)
            if message["parent_header"].get("msg_id") == request["header"]["msg_id"]:
                assert message["msg_type"] != "error", message["content"]["traceback"]
                messages.append(message)
        return messages

    run(COLAB)
    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def outputs(messages):
    return [m["content"] for m in messages if m["msg_type"] in ("display_data", "execute_result")]


def value(run, expression):
    return eval(outputs(run(expression))[0]["data"]["text/plain"])


@pytest.mark.parametrize(
    "code",
    [
        "cl.labs.HeadLab()",
        "display(cl.labs.RopeLab())",
        "cl.labs.TrainingLab('prose').watch(1)",
        "data, metadata = cl.labs.RopeLab()._repr_mimebundle_()\n"
        "get_ipython().display_pub.unregister_hook(tag)\n"
        "display(data, metadata=metadata, raw=True)\nenable()",
    ],
)
def test_colab_is_told_to_use_its_manager_for_custom_widgets(run, code):
    (widget,) = (output for output in outputs(run(code)) if WIDGET_VIEW in output["data"])
    assert widget["metadata"][WIDGET_VIEW] == TAGGED


def test_a_widget_opens_with_its_first_frame(run):
    """Colab builds a widget from its state, and a page may miss any later message."""
    opened = [
        m["content"]["data"]["state"]
        for m in run("cl.labs.NormLab()")
        if m["msg_type"] == "comm_open"
    ]
    (frame,) = (state["frame"] for state in opened if "frame" in state)
    assert len(frame["panels"]) == 5 and len(frame["controls"]) == 6


@pytest.mark.parametrize("cell", [{"cellId": "a"}, {"colab": {"cell_id": "b"}}])
@pytest.mark.parametrize("code", ["cl.labs.HeadLab(new())", "lab = cl.labs.NeuronLab(new())\nlab"])
def test_running_a_cell_again_frees_its_earlier_model(run, cell, code):
    run("alive = weakref.WeakSet()\ndef new(): alive.add(m := cl.load('storyteller')); return m")
    for edit in range(3):
        run(f"# {edit}\n{code}", **cell)
    assert value(run, "len(alive)") == 1


def test_a_lab_that_a_variable_names_outlives_its_cell_with_its_model(run):
    run("first = cl.labs.HeadLab(cl.load('storyteller'), off=[(0, 1)])\nfirst", cellId="c")
    run("second = cl.labs.HeadLab()\nsecond", cellId="c")
    assert WIDGET_VIEW in outputs(run("first.toggle(0, 2)\nfirst"))[0]["data"]
    assert value(run, "first.view.frame['panels'][0]['title']") == "2 of 12 heads off"


def test_runs_belong_to_their_cell_even_if_it_fails_or_is_typed_again(run):
    code = "one = cl.labs.TrainingLab('prose').train(1); two = cl.labs.TrainingLab('prose')"
    run(code, cellId="d")
    run("pass", cellId="d")
    run(code, cellId="d")
    run(code, cellId="typed again after a reload")
    run("other = cl.labs.TrainingLab('prose')", cellId="e")
    assert value(run, "[len(lab.runs) for lab in (one, two, other)]") == [3, 0, 0]
