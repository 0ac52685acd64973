"""What a code cell says without being run: the calls in its source, and its saved results."""

import ast
import warnings
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from course_lib.teaching.cards import RECORD


def statements(cell: NotebookNode) -> list[ast.stmt]:
    """A code cell's Python, under any magics. A cell with a syntax error has none."""
    if cell.cell_type != "code":
        return []
    source = cell.source.lstrip("\n")
    if source.startswith(("%%time", "%%capture")):
        source = source.partition("\n")[2]
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(TransformerManager().transform_cell(source)).body
    except (SyntaxError, ValueError):
        return []


def is_call(node: ast.AST, function: str) -> bool:
    """Whether this is `function(...)` or `module.function(...)`."""
    called = getattr(node, "func", None)
    return function in (getattr(called, "id", None), getattr(called, "attr", None))


def calls(cell: NotebookNode, function: str) -> list[ast.Call]:
    """Every call of a function in the cell."""
    nodes = map(ast.walk, statements(cell) if function in cell.source else [])
    return [x for each in nodes for x in each if isinstance(x, ast.Call) and is_call(x, function)]


def argument(call: ast.Call, place: int, name: str) -> ast.expr | None:
    """An argument, given by position or by keyword."""
    named = next((each.value for each in call.keywords if each.arg == name), None)
    return call.args[place] if place < len(call.args) else named


def text(node: ast.expr | None) -> str | None:
    """The value of a string literal."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def checks(cell: NotebookNode) -> dict[str, str]:
    """For each `check("id", answer)` in the cell, the id and the code of the answer."""
    found = [
        (text(argument(call, 0, "exercise")), argument(call, 1, "answer"))
        for call in calls(cell, "check")
    ]
    return {name: ast.unparse(answer) for name, answer in found if name and answer}


def records(cell: NotebookNode, kind: str) -> list[dict[str, Any]]:
    """The facts in the saved outputs of one kind: "claim", "verdict", "check" and so on."""
    found = [output.get("data", {}).get(RECORD) for output in cell.get("outputs", [])]
    return [
        each
        for each in found
        if isinstance(each, dict) and each.get("kind") == kind and isinstance(each.get("id"), str)
    ]
