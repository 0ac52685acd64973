"""Turn the links that would be dead in a handout into plain text, and embed its pictures."""

import base64
import mimetypes
import re
from collections.abc import Callable
from html import unescape
from pathlib import Path
from urllib.parse import unquote

from nbformat import NotebookNode

_TITLE = r"""(?:\s+(?:"[^"]*"|'[^']*'))?"""
_LINK = re.compile(
    # Code and formulas are matched first, so that x[0](y) in them is not taken for a link.
    r"(?P<code>^(?P<fence>```|~~~).*?^(?P=fence)|(?P<ticks>`+)[^`].*?(?P=ticks)"
    r"|\$\$.*?\$\$|\$[^\s$](?:[^$\n]*[^\s$])?\$(?!\d))"
    r"|(?P<picture>!?)\[(?P<text>(?:[^][]|\[[^][]*\])*)\]"
    rf"\(\s*(?P<target><[^>]*>|(?:[^\s()]|\([^\s()]*\))+){_TITLE}\s*\)"
    r"""|<a\s[^>]*?href=["'](?P<href>[^"']*)["'][^>]*>(?P<anchor>.*?)</a>"""
    r"""|<img\s[^>]*?src=["'](?P<src>[^"']*)["'][^>]*>""",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_DEFINITION = re.compile(rf"^ {{0,3}}\[([^]^]+)\]:[ \t]*(<[^>]*>|\S+){_TITLE}[ \t]*$", re.MULTILINE)
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]+:|//|#|$", re.IGNORECASE)


def mend(cell: NotebookNode, source: Path, is_there: Callable[[str], bool]) -> list[str]:
    """Change a cell in place, and return the targets that it no longer links to.

    `source` is the folder of the original, and `is_there` says whether the handout has a file.
    """
    lost: list[str] = []

    def is_dead(target: str) -> bool:
        return not _ELSEWHERE.match(target.strip("<>")) and not is_there(_file(target))

    def replace(found: re.Match[str]) -> str:
        if found["code"]:
            return found[0]
        where = next(name for name in ("target", "href", "src") if found[name] is not None)
        inside = found["text"] or found["anchor"] or ""
        text = _LINK.sub(replace, inside)  # a link may hold a picture
        if not is_dead(found[where]):
            return found[0].replace(inside, text, 1)
        if (found["picture"] or found["src"]) and (data := _picture(source / _file(found[where]))):
            start, end = (place - found.start() for place in found.span(where))
            return found[0][:start] + data + found[0][end:]
        lost.append(_file(found[where]))
        return text

    if cell.cell_type == "markdown":
        cell.source = _LINK.sub(replace, _inlined(cell.source, is_dead))
    for data in (output.get("data", {}) for output in cell.get("outputs", [])):
        for kind in data.keys() & {"text/html", "text/markdown"}:
            data[kind] = _LINK.sub(replace, data[kind])
    return lost


def _inlined(text: str, is_dead: Callable[[str], bool]) -> str:
    """Dead links of the form [text][label], written as [text](target)."""
    for definition in list(_DEFINITION.finditer(text)):
        if is_dead(definition[2]):
            label, target = re.escape(definition[1]), definition[2].replace("\\", r"\\")
            use = rf"(?i)(?:(\[[^][]*\])\[{label}\]|(\[{label}\])(?:\[\])?(?![(\[]))"
            text = re.sub(use, rf"\1\2({target})", text.replace(definition[0], ""))
    return text


def _file(target: str) -> str:
    return unquote(re.split("[#?]", unescape(target.strip("<>")))[0]).removeprefix("./")


def _picture(path: Path) -> str | None:
    """A picture's file as a data: address."""
    kind = mimetypes.guess_type(path.name)[0] or ""
    if not kind.startswith("image/") or not path.is_file():
        return None
    return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
