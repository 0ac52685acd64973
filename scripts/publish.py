"""Write the repository's public address into the course: badges, and each lesson's Colab cell.

Run it again if the address changes. It runs no lesson, and keeps their outputs.
"""

import argparse
import re
from pathlib import Path
from urllib.parse import quote

import nbformat

from scripts.notebooks import rules

ROOT = Path(__file__).parents[1]
_GITHUB = re.compile(r"https://github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_ADDRESS = re.compile(r"(https|file)://[\w.:~%+/-]+", re.ASCII)  # nothing that a shell would read
_BADGES = re.compile(r"(?<=<!-- badges -->).*?(?=<!-- /badges -->)", re.DOTALL)
_LESSON_BADGES = re.compile(r"\n\n\[!\[Open in (Colab|Binder)\].*")


def badges(address: str, branch: str, lesson: str) -> str:
    """Links that open a lesson. Colab opens notebooks from GitHub only, and Binder from the web."""
    github, links = _GITHUB.fullmatch(address), []
    if github:
        colab = "https://colab.research.google.com"
        target = f"{colab}/github/{github[1]}/blob/{branch}/notebooks/{lesson}"
        links.append(f"[![Open in Colab]({colab}/assets/colab-badge.svg)]({target})")
    if address.startswith("https:"):
        repository = f"gh/{github[1]}" if github else f"git/{quote(address, safe='')}"
        target = f"{repository}/{quote(branch, safe='')}?labpath=notebooks%2F{lesson}"
        binder = "https://mybinder.org"
        links.append(f"[![Open in Binder]({binder}/badge_logo.svg)]({binder}/v2/{target})")
    return " ".join(links)


def publish(address: str, branch: str = "main", root: Path = ROOT) -> None:
    """Rewrite the README and the notebooks under `root`."""
    if not _ADDRESS.fullmatch(address) or not re.fullmatch(r"\w[\w./-]*", branch, re.ASCII):
        raise SystemExit(
            f"Cannot use {address!r} at {branch!r}. Pass the https:// address that people clone, "
            "with no user name in it, and a plain branch or tag."
        )
    lessons = sorted((root / "notebooks").glob("*.ipynb"))
    for path in lessons:
        notebook, links = rules.read(path), badges(address, branch, path.name)
        title, colab = notebook.cells[:2]
        title.source = _LESSON_BADGES.sub("", title.source) + (f"\n\n{links}" if links else "")
        colab.source = rules.colab_cell(f"{address.rstrip('/')}@{branch}")
        nbformat.write(notebook, path)
    readme, links = root / "README.md", badges(address, branch, lessons[0].name)
    text = _BADGES.sub(f"\n{links}\n" if links else "", readme.read_text(encoding="utf-8"))
    readme.write_text(text, encoding="utf-8", newline="\n")
    print(f"Wrote {address} into {len(lessons)} lessons and the README. Commit them, and push.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="what `git clone` takes: https://..., or file:// to try it")
    parser.add_argument("--branch", default="main", help="the branch or tag that readers get")
    publish(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
