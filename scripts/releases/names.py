"""Write down a release's names, signatures and command-line flags, for the tests to pin.

A name is released if the API reference, the docs or a lesson uses it. Where they name a whole
module, all that it exports is released.
"""

import argparse
import inspect
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

PINS = Path(__file__).parents[2] / "tests" / "fixtures" / "releases"
Parameters = list[str]


def parameters(thing: Any) -> Parameters | None:
    """A callable's parameters in order, without their types: ["text", "*", "seed=0"]."""
    try:
        signature = inspect.signature(thing)
    except (TypeError, ValueError):
        return None
    written: Parameters = []
    for each in signature.parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(name[0] == "*" for name in written):
            written.append("*")
        text = str(each.replace(annotation=each.empty))
        written.append(re.sub(r"=<.*", "=…", text))  # such a default's text holds an address
    return written


def commands() -> dict[str, list[str]]:
    """The flags of each `course` command, after the number of arguments that it must have."""
    from typer.main import get_command

    group: Any = get_command(resolve_name("course_lib.cli:app"))
    found = {name: group.get_command(None, name).params for name in group.list_commands(None)}
    return {
        name: [f"{sum(each.required for each in params)} required"]
        + [flag for each in params for flag in each.opts + each.secondary_opts if flag[0] == "-"]
        for name, params in found.items()
    }


def names(root: Path) -> dict[str, Parameters | None]:
    """Each released name of the copy in `root`, which must be the one that gets imported."""
    found: dict[str, Parameters | None] = {}
    for path in sorted(set(_mentioned(root))):
        try:
            thing = resolve_name(path)
        except (ImportError, AttributeError):  # such as a file name in a sentence
            continue
        found |= _described(path, thing)
        if isinstance(thing, ModuleType):
            for name in _exports(thing):
                found |= _described(f"{path}.{name}", getattr(thing, name))
    return dict(sorted(found.items()))


def _mentioned(root: Path) -> Iterator[str]:
    pages = [root / "README.md", root / "scripts/site/api.rst", *root.glob("docs/*.md")]
    texts = [page.read_text(encoding="utf-8") for page in pages]
    for lesson in root.glob("notebooks/*.ipynb"):
        texts += ["".join(cell["source"]) for cell in json.loads(lesson.read_bytes())["cells"]]
    for text in texts:
        for dotted in re.findall(r"(?<!from )\b(?:cl|course_lib)((?:\.\w+)*)", text):
            yield f"course_lib{dotted}"
        for module, imported in re.findall(r"from (course_lib\S*) import (.+)", text):
            yield from (f"{module}.{name.split()[0]}" for name in imported.split(","))
        for relative in re.findall(r"`((?:labs|plots)[./][\w./]+)`", text):
            yield f"course_lib.{relative.removesuffix('.py').replace('/', '.')}"


def _exports(module: ModuleType) -> list[str]:
    own = [
        name
        for name, thing in vars(module).items()
        if name[0] != "_" and getattr(thing, "__module__", None) == module.__name__
    ]
    return list(getattr(module, "__all__", own))


def _described(path: str, thing: Any) -> dict[str, Parameters | None]:
    found = {path: parameters(thing)}
    ours = [base for base in getattr(thing, "__mro__", ()) if "course_lib" in base.__module__]
    for name in {name for base in ours for name in vars(base) if name[0] != "_"}:
        member = getattr(thing, name)
        found[f"{path}.{name}"] = parameters(member) if inspect.isroutine(member) else None
    return found


def write(root: Path, pin: Path) -> None:
    """One name to a line, so that the file can be searched."""
    parts: dict[str, dict[str, Any]] = {"commands": commands(), "names": names(root)}
    blocks = [
        f'"{title}": {{\n'
        + ",\n".join(f'"{name}": {json.dumps(value)}' for name, value in part.items())
        + "\n}"
        for title, part in parts.items()
    ]
    pin.write_text("{\n" + ",\n".join(blocks) + "\n}\n")


def main() -> None:
    from scripts.releases import unpack

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", help="the release, which also goes into RELEASES")
    commit = parser.parse_args().commit
    PINS.mkdir(exist_ok=True)
    pin = PINS / f"{commit}.json"
    # In a process of its own, started in the release's folder, so that it imports that library.
    code = (
        "import pathlib, runpy, sys; "
        "runpy.run_path(sys.argv[1])['write'](pathlib.Path(), pathlib.Path(sys.argv[2]))"
    )
    with TemporaryDirectory() as folder:
        unpack(commit, Path(folder))
        subprocess.run([sys.executable, "-c", code, __file__, pin], cwd=folder, check=True)
    print(f"Wrote {pin}")


if __name__ == "__main__":
    main()
