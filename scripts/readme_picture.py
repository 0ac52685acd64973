"""Film the head lab and the neuron lab in JupyterLab, for the top of the README."""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PIL import Image, ImageDraw
from playwright.sync_api import Locator, expect

from scripts.browsers.jupyterlab import jupyterlab

FILM = Path(__file__).parents[1] / "docs" / "labs.gif"
TEXT = "Mia grew up in France. Mia speaks fluent"
CELLS = [
    "import course_lib as cl\nmodel = cl.load('distilbert/distilgpt2')",
    f"cl.labs.HeadLab(model, {TEXT!r})",
    f"cl.labs.NeuronLab(model, {TEXT!r}, by='random')",
]
HEADS = ("5,2", "4,8", "3,6", "0,1", "4,3")
STYLE = ".ta-intro, .ta-tools, .ta-row + .ta-row { display: none } .ta-lab { border: 0 !important }"
Frame = tuple[Image.Image, int]  # a picture, and the milliseconds that it stays


def frame(lab: Locator, milliseconds: int, pointer: Locator | None = None) -> Frame:
    """The lab as it is, with a ring where the pointer is, which a screenshot leaves out."""
    picture = Image.open(io.BytesIO(lab.screenshot())).convert("RGB")
    if pointer and (box := pointer.bounding_box()) and (whole := lab.bounding_box()):
        x = box["x"] + box["width"] / 2 - whole["x"]
        y = box["y"] + box["height"] / 2 - whole["y"]
        ImageDraw.Draw(picture).circle((x, y), 24, outline="#d55e00", width=4)
    return picture, milliseconds


def act(lab: Locator, action: Callable[[], object]) -> None:
    """Do something, and wait until the lab has answered."""
    view = lab.locator(".ta-view")
    before = view.get_attribute("data-frame") or ""
    action()
    expect(view).not_to_have_attribute("data-frame", before, timeout=60_000)
    lab.page.wait_for_timeout(1500)


def save(frames: list[Frame]) -> None:
    """One size and one palette for all frames, so that the file stores only what changes."""
    size = max(each.width for each, _ in frames), max(each.height for each, _ in frames)
    strip = Image.new("RGB", (size[0], size[1] * len(frames)), "white")
    for i, (picture, _) in enumerate(frames):
        strip.paste(picture, (0, i * size[1]))
    strip = strip.quantize(method=Image.Quantize.MAXCOVERAGE)
    first, *rest = (
        strip.crop((0, y, size[0], y + size[1])) for y in range(0, strip.height, size[1])
    )
    first.save(FILM, save_all=True, append_images=rest, duration=[ms for _, ms in frames], loop=0)


def main() -> None:
    with jupyterlab() as server, server.open(server.write("film.ipynb", CELLS), 1130, 1300) as tab:
        tab.run_all()
        tab.page.add_style_tag(content=STYLE)
        heads, neurons = tab.page.locator(".ta-lab").nth(0), tab.page.locator(".ta-lab").nth(1)
        expect(heads.locator(".ta-view[data-frame]")).to_be_visible(timeout=60_000)
        frames = [frame(heads, 1200)]
        for head in HEADS:
            act(heads, (tile := heads.locator(f'[data-head="{head}"]')).click)
            frames.append(frame(heads, 1100, tile))
        slider = neurons.locator("[data-control=percent] [type=range]")
        frames.append(frame(neurons, 1200))
        for _ in range(6):
            act(neurons, partial(slider.press, "PageUp"))
            frames.append(frame(neurons, 800))
    save(frames)
    print(f"Wrote {FILM}")


if __name__ == "__main__":
    main()
