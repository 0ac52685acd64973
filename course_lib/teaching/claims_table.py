"""Every claim of the course with its verdict, as the lessons' saved outputs give them."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from itertools import groupby
from operator import itemgetter

from course_lib.paths import RESULTS
from course_lib.teaching import cards
from course_lib.teaching.claims import _COLORS, VERDICTS

CLAIMS = RESULTS.parent / "claims.json"  # `python -m scripts.verdicts` writes it
Rows = Sequence[Mapping[str, str]]


def all_claims() -> list[dict[str, str]]:
    """The "lesson", its "title", and the "id", "claim" and "verdict" of each claim, in order."""
    return list(json.loads(CLAIMS.read_bytes()))


def claims_table(link: str = "{}.ipynb", claims: Rows | None = None) -> cards.Card:
    """The table, folded. `link` makes a lesson's address from a name such as 01_attention.

    With `link=""` the lessons' titles are plain text.
    """
    claims = all_claims() if claims is None else claims
    cell, rows = "padding: 1px 8px; text-align: left; vertical-align: top; max-width: none", []
    for (lesson, title), group in groupby(claims, itemgetter("lesson", "title")):
        anchor = f'<a href="{escape(link.format(lesson))}">{escape(title)}</a>'
        anchor = anchor if link else escape(title)
        for i, each in enumerate(group):
            mark = f'<span style="color: {_COLORS[each["verdict"]]}">■</span>'
            edge = "" if i else f"; border-top: 1px solid {cards.GREY}"
            rows.append(
                f'<tr><td style="{cell}{edge}; white-space: nowrap">{"" if i else anchor}</td>'
                f'<td style="{cell}{edge}">{cards.inline(each["claim"])}</td>'
                f'<td style="{cell}{edge}; white-space: nowrap">{mark} {each["verdict"]}</td></tr>'
            )
    header = "".join(f'<th style="{cell}">{x}</th>' for x in ("Lesson", "People say", "Verdict"))
    table = (
        '<table style="font-size: 12px; line-height: 1.4; table-layout: auto; margin: 6px 0">'
        f"<thead><tr>{header}</tr></thead><tbody>{''.join(rows)}</tbody></table>{_tally(claims)}"
    )
    inside = cards.folded("<b>Show every claim with its verdict</b> (this spoils them all)", table)
    html = f'<div class="tex2jax_ignore mathjax_ignore">{inside}</div>'
    return cards.Card(html, "The claims of the course, with their verdicts")


def claims_markdown(link: str = "{}.ipynb", claims: Rows | None = None) -> str:
    """The same table in Markdown, and not folded."""
    rows = ["| Lesson | People say | Verdict |", "| --- | --- | --- |"]
    for each in all_claims() if claims is None else claims:
        lesson = f"[{_literal(each['title'])}]({link.format(each['lesson'])})"
        rows.append(f"| {lesson} | {_literal(each['claim'])} | {each['verdict']} |")
    return "\n".join(rows) + "\n"


def _tally(claims: Rows) -> str:
    counts = Counter(each["verdict"] for each in claims)
    return f"{len(claims)} claims. " + " ".join(f"{v.capitalize()}: {counts[v]}." for v in VERDICTS)


def _literal(text: str) -> str:
    """Text in which, as in a card, only `backticks` are markup."""
    return re.sub(
        r"(`[^`]+`)|[\\*_\[\]<>$&|]",
        lambda found: found[1].replace("|", r"\|") if found[1] else rf"\{found[0]}",
        " ".join(text.split()),
    )
