"""Time action to repaint in a real JupyterLab: our labs against the usual way, in one run."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, expect
from tqdm import tqdm

from scripts.benchmarking.machine import hardware
from scripts.browsers.jupyterlab import jupyterlab

MODEL, LAYERS = "distilbert/distilgpt2", 6
TEXT = "The keys to the old cabinet are on the kitchen table, right next to the"
CELLS = [
    f"import sys\nsys.path.append({str(Path(__file__).parents[1])!r})\n"
    "import course_lib as cl\nfrom scripts.benchmarking.usual_lab import usual_lab\n"
    f"model, text = cl.load({MODEL!r}), {TEXT!r}\n"
    "assert len(model.tokenizer.encode(text)) == 16\n"
    "heads, neurons = cl.labs.HeadLab(model, text), cl.labs.NeuronLab(model, text, percent=20)\n"
    "heads.view.add_class('heads'), neurons.view.add_class('neurons');",
    "heads",
    "neurons",
    f"usual_lab({MODEL!r}, text, labelled=False)",
    f"usual_lab({MODEL!r}, text, labelled=True)",
]
# The browser's clock runs from the action until it has painted the first frame with the result.
_START_WATCH = """([selector, attribute]) => {
    const now = () => document.querySelector(selector)?.getAttribute(attribute);
    const before = now();
    window.note ??= (event) => (window.acted = event.timeStamp);
    for (const kind of ["click", "keydown"]) window.addEventListener(kind, window.note, true);
    window.repainted = new Promise((resolve) => {
        const watcher = new MutationObserver(async () => {
            if (!now() || now() === before) return;
            watcher.disconnect();
            await document.querySelector(selector).decode?.();
            const finish = () => resolve(performance.now() - window.acted);
            requestAnimationFrame(() => setTimeout(finish));
        });
        watcher.observe(document.body, {subtree: true, childList: true, attributes: true});
    });
}"""


def time_action(page: Page, act: Callable[[], None], selector: str, attribute: str) -> float:
    """Milliseconds from a click or key press until a change of that attribute is on screen."""
    # Entering another cell makes JupyterLab repaint, so do that before the clock starts.
    page.locator(".jp-Cell", has=page.locator(selector.split()[0])).focus()
    page.wait_for_timeout(400)
    page.evaluate(_START_WATCH, [selector, attribute])
    act()
    return float(page.evaluate("window.repainted"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 12), metavar="1..11")
    actions = (parser.parse_args().rounds + 1) * LAYERS

    heads, neurons, bare, labelled = [], [], [], []
    with jupyterlab() as lab, lab.open(lab.write("race.ipynb", CELLS), height=1100) as tab:
        tab.run_all()
        page = tab.page
        step = partial(page.locator("[data-control=percent] [type=range]").press, "ArrowRight")
        # Every action reaches a new setting, so no result can come from a cache.
        for head in tqdm(range(actions // LAYERS), unit="round"):
            for layer in range(LAYERS):
                tile = page.locator(f'.heads [data-head="{layer},{head}"]')
                heads.append(time_action(page, tile.click, ".heads .ta-view", "data-frame"))
            for _ in range(LAYERS):
                neurons.append(time_action(page, step, ".neurons .ta-view", "data-frame"))
            for _ in range(LAYERS):
                bare.append(
                    time_action(page, page.locator(".bare button").click, ".bare img", "src")
                )
            click = page.locator(".labelled button").click  # so slow that once a round must do
            labelled.append(time_action(page, click, ".labelled img", "src"))
        page.get_by_text(f"{actions} of 72 heads off").wait_for()
        expect(page.locator("[data-control=percent] [type=number]")).to_have_value(
            f"{20 + actions}"
        )

    rows = {  # without the first round, which warms everything up
        "The usual way, with token labels": labelled[1:],
        "The usual way, bare": bare[LAYERS:],
        "Head lab, a click in any layer": heads[LAYERS:],
        "Head lab, a click in layer 0": heads[LAYERS::LAYERS],
        "Neuron lab, a slider step in all layers": neurons[LAYERS:],
    }
    print(f"{hardware()}\n")
    print("| Action to repaint | Median | Range | Against labelled | Against bare |")
    print("| --- " * 5 + "|")
    for name, times in rows.items():
        ratios = [
            f"{median(usual) / median(times):.1f}×" for usual in (labelled[1:], bare[LAYERS:])
        ]
        spread = f"{min(times):,.0f} to {max(times):,.0f} ms"
        print(f"| {name} | {median(times):,.0f} ms | {spread} | {' | '.join(ratios)} |")


if __name__ == "__main__":
    main()
