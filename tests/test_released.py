"""A call that a release accepted is accepted today, and means the same."""

import json
from pkgutil import resolve_name

import pytest

from scripts.releases import RELEASES
from scripts.releases.names import PINS, commands, parameters

each_release = pytest.mark.parametrize("commit", RELEASES)


def pinned(commit, part):
    return json.loads((PINS / f"{commit}.json").read_bytes())[part]


def breaks(old, new):
    """Why a call written for the `old` parameters may fail with the `new`, if it may."""

    def split(written):
        end = next((i for i, each in enumerate(written) if each[0] == "*"), len(written))
        defaults = dict(each.partition("=")[::2] for each in written if each not in "*/")
        return [each.partition("=")[0] for each in written[:end]], defaults

    (old_order, old_defaults), (new_order, new_defaults) = split(old), split(new)
    if new_order[: len(old_order)] != old_order:
        return "order"
    if not old_defaults.keys() <= new_defaults.keys():
        return "gone"
    if any(default and new_defaults[name] != default for name, default in old_defaults.items()):
        return "default"
    added = new_defaults.keys() - old_defaults.keys()
    return "required" if any(name[0] != "*" and not new_defaults[name] for name in added) else None


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        (lambda a, b=1, *, c=2: 0, None),
        (lambda a=0, b=1, c=2, *, d=3, **more: 0, None),
        (lambda b=1, a=0, *, c=2: 0, "order"),
        (lambda a, *, b=1, c=2: 0, "order"),
        (lambda a, b=1: 0, "gone"),
        (lambda a, b=5, *, c=2: 0, "default"),
        (lambda a, b=1, *, c=2, d: 0, "required"),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(new, reason):
    assert breaks(["a", "b=1", "*", "c=2"], parameters(new)) == reason


@each_release
def test_every_released_name_is_there_and_takes_the_same_calls(commit):
    faults = {}
    for path, old in pinned(commit, "names").items():
        try:
            thing = resolve_name(path)
        except (ImportError, AttributeError) as error:
            faults[path] = str(error)
            continue
        if old is not None and (reason := breaks(old, parameters(thing) or [])):
            faults[path] = f"{reason}: {old} became {parameters(thing)}"
    assert faults == {}


@each_release
def test_every_released_command_takes_the_same_flags(commit):
    today = commands()
    for name, (required, *flags) in pinned(commit, "commands").items():
        assert set(flags) <= set(today[name]), name
        assert int(today[name][0].split()[0]) <= int(required.split()[0]), name
