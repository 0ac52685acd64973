"""Give each lesson's talk by key presses at 1280 by 720, list its faults, and photograph it."""

import argparse
import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

from PIL import Image, ImageOps
from playwright.sync_api import Browser, Frame, Page, ViewportSize

from course_lib.classroom.notebooks import lessons, read
from course_lib.classroom.slides import EXTENSION, Slide, export, slides
from scripts.browsers.jupyterlab import JupyterLab, chromium, jupyterlab

PROJECTOR: ViewportSize = {"width": 1280, "height": 720}
SMALLEST_ZOOM = 75  # per cent: prose of 21 px, and code of 16 px
# The slide on the screen, in the live talk or in the HTML slides.
SLIDE = ".ta-talk .ta-slide:not(.ta-preparing), .reveal.ready section.present"

# Describes the slide if it is whole, and shows exactly these parts, each with something to see.
_DESCRIBE = """(selector, expected) => {
    const slide = document.querySelector(selector);
    if (!slide?.dataset.zoom) return false;
    const visible = each => each.checkVisibility({visibilityProperty: true, opacityProperty: true});
    const parts = [...slide.querySelectorAll('.ta-part')].filter(visible);
    const shown = parts.map(part => `${part.dataset.kind} ${part.dataset.cell}`);
    if (shown.join() !== expected.join()) return false;

    const drawings = part => [...part.querySelectorAll('img, canvas, svg, mjx-container')];
    if (!parts.every(part => part.innerText.trim() || drawings(part).some(visible))) return false;
    const labs = [...slide.querySelectorAll('.ta-lab')];
    if (!labs.every(lab => lab.querySelector('.ta-view[data-frame]'))) return false;
    const box = slide.querySelector('.ta-content').getBoundingClientRect();
    const inside = box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth;
    if (!inside && !('overflows' in slide.dataset)) return false;
    return {
        zoom: Number(slide.dataset.zoom),
        text: parts.map(part => part.innerText).join(' ').trim().replace(/\\s+/g, ' '),
        badFormula: !!slide.querySelector('[data-mjx-error], mjx-merror'),
    };
}"""
# Playwright's own wait takes several more messages, which add up over thousands of presses.
_WAIT = f"""async ([selector, expected]) => {{
    for (const deadline = Date.now() + 90_000; Date.now() < deadline; ) {{
        const found = ({_DESCRIBE})(selector, expected);
        if (found) return found;
        await new Promise(resume => setTimeout(resume, 4));
    }}
}}"""


@dataclass(frozen=True)
class Step:
    """What the screen should show between two presses: parts, as "kind cell"."""

    slide: int
    parts: list[str]
    is_last: bool  # of its slide


def steps(talk: list[Slide]) -> list[Step]:
    """Every state of a talk, in order."""
    return [
        Step(
            number,
            [f"{part.kind} {part.cell}" for part in slide.parts if part.step <= step],
            is_last=step == slide.parts[-1].step,
        )
        for number, slide in enumerate(talk, start=1)
        for step in range(slide.parts[-1].step + 1)
    ]


def arrive(screen: Page | Frame, step: Step) -> dict[str, Any]:
    """Wait for a step to be on the screen, whole, and return its zoom and its text."""
    found = screen.evaluate(_WAIT, [SLIDE, step.parts])
    if not found:
        shown = screen.locator(SLIDE).all_inner_texts()
        raise AssertionError(f"Expected {step}, but the screen shows {shown}")
    return dict(found)


@dataclass
class Rehearsal:
    """A talk that is open at its title. The keys are pressed in `keyboard`, which may be the
    speaker's view, and the result is read from `screen`."""

    screen: Page
    talk: list[Slide]
    keyboard: Page | None = None
    photograph: bool = False
    pictures: list[bytes] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)  # one for each step

    def faults(self, next_key: str = "PageDown", back_key: str = "PageUp") -> list[str]:
        """Go to the end and back. A press that does not show the next step raises an error."""
        keyboard, planned = (self.keyboard or self.screen).keyboard, steps(self.talk)
        found: list[str] = []
        for i, step in enumerate(planned):
            if i:
                keyboard.press(next_key)
            found += self._inspect(step)
        for step in reversed(planned[:-1]):
            keyboard.press(back_key)
            arrive(self.screen, step)
        return found

    def _inspect(self, step: Step) -> Iterator[str]:
        seen = arrive(self.screen, step)
        self.texts.append(seen["text"])
        if not step.is_last:
            return
        name = f"slide {step.slide} ({seen['text'][:70]})"
        if seen["zoom"] < SMALLEST_ZOOM:
            yield f"{name} is too full: it shrinks to {seen['zoom']}%"
        if seen["badFormula"]:
            yield f"{name} has a formula that does not typeset"
        if self.photograph:
            self.pictures.append(self.screen.screenshot(type="jpeg"))


@contextmanager
def html_slides(browser: Browser, deck: Path) -> Iterator[tuple[Page, list[str]]]:
    """Open slides with no network. The list collects their script errors and failed requests."""
    problems: list[str] = []
    with browser.new_context(viewport=PROJECTOR, offline=True) as context:
        context.set_default_timeout(90_000)
        context.on("weberror", lambda error: problems.append(f"a script failed: {error.error}"))
        context.on("requestfailed", lambda each: problems.append(f"it asked for {each.url[:80]}"))
        page = context.new_page()
        page.goto(deck.absolute().as_uri())
        yield page, problems


@contextmanager
def jupyterlab_for_talks() -> Iterator[JupyterLab]:
    """JupyterLab with this checkout's extension, in preference to the copy that was installed."""
    folders = [str(EXTENSION.parent.parent), *filter(None, [os.environ.get("JUPYTER_PATH")])]
    with mock.patch.dict(os.environ, JUPYTER_PATH=os.pathsep.join(folders)), jupyterlab() as lab:
        yield lab


def present(page: Page) -> None:
    """Start the live talk as the guide says: click Present."""
    page.get_by_role("button", name="Present", exact=True).click()
    page.wait_for_selector(SLIDE)


def contact_sheets(pictures: list[bytes], stem: Path) -> None:
    """Fifteen slides to a picture, three abreast."""
    for first in range(0, len(pictures), 15):
        sheet = Image.new("RGB", (3 * 644, 5 * 364), "white")
        for i, picture in enumerate(pictures[first : first + 15]):
            small = ImageOps.expand(Image.open(io.BytesIO(picture)).reduce(2), 2, "grey")
            sheet.paste(small, (i % 3 * 644, i // 3 * 364))
        sheet.save(f"{stem}-{first // 15}.png", compress_level=1)


def rehearse(page: Page, lesson: Path, stem: Path | None) -> list[str]:
    """The faults of a talk that is open at its title. With a `stem`, photograph it too."""
    rehearsal = Rehearsal(page, slides(read(lesson)), photograph=stem is not None)
    faults = rehearsal.faults()
    if stem:
        contact_sheets(rehearsal.pictures, stem)
    print(f"{lesson.stem}: {len(rehearsal.talk)} slides, {len(rehearsal.texts)} steps", flush=True)
    return [f"{lesson.stem}: {fault}" for fault in faults]


def _html_faults(chosen: list[Path], out: Path, photograph: bool) -> Iterator[str]:
    with chromium() as browser:
        for lesson in chosen:
            with html_slides(browser, export(lesson, out)) as (page, problems):
                yield from rehearse(page, lesson, out / lesson.stem if photograph else None)
            yield from (f"{lesson.stem}: {problem}" for problem in problems)


def _live_faults(chosen: list[Path], out: Path, photograph: bool) -> Iterator[str]:
    with jupyterlab_for_talks() as lab:
        for lesson in chosen:
            shutil.copy(lesson, lab.folder)
            with lab.open(lesson.name, PROJECTOR["width"], PROJECTOR["height"]) as tab:
                present(tab.page)
                stem = out / f"{lesson.stem}-live"
                yield from rehearse(tab.page, lesson, stem if photograph else None)
            yield from (f"{lesson.stem}: a script failed: {error}" for error in tab.errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", help="numbers such as 01; all by default")
    parser.add_argument("out", type=Path, help="the folder for the slides and their pictures")
    parser.add_argument("--live", action="store_true", help="in JupyterLab, from saved outputs")
    parser.add_argument("--quick", action="store_true", help="take no pictures")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    faults = _live_faults if args.live else _html_faults
    if found := list(faults(lessons(args.lessons), args.out, not args.quick)):
        raise SystemExit("\n".join(found))


if __name__ == "__main__":
    main()
