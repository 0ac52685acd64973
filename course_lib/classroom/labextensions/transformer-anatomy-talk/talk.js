// A talk in progress: its place in the notebook, and the actions that the keys ask for.
import { NotebookActions } from "./jupyterlab.js";
import { actionFor } from "./keys.js";
import { plan } from "./plan.js";
import { SlideView } from "./slide_view.js";
import { Stage } from "./stage.js";

const WIDGET_VIEW = "application/vnd.jupyter.widget-view+json";
const NO_SLIDES = { section: "", parts: [{ kind: "text", cell: 0, step: 0, text: "This notebook has no slides." }] };
const NOT_RUN = "The labs are not live yet. Press Shift+R to run the notebook.";

export class Talk {
  #shell;
  #panel;
  #stage = new Stage((action) => this[action]());
  #ended = new AbortController();
  #cells = [];
  #slides = [];
  #number = 0;
  #step = 0;
  #drawn = ""; // a description of the slide on the stage, to tell when it must be drawn again
  #refreshIsDue = false;
  #running = false;
  #report = ""; // about the latest run

  /** Start at the slide that the cell at `cellIndex` belongs to. */
  constructor(shell, panel, cellIndex) {
    this.#shell = shell;
    this.#panel = panel;
    panel.content.mode = "command";
    shell.node.inert = true; // no key can edit the notebook behind the slides
    addEventListener("keydown", (event) => this.#onKey(event), { capture: true, signal: this.#ended.signal });
    panel.model.contentChanged.connect(this.#refreshSoon, this);
    panel.disposed.connect(this.end, this);
    this.#replan(cellIndex);
    this.#go(this.#number, 0);
  }

  next() {
    if (this.#step < this.#lastStep(this.#number)) this.#go(this.#number, this.#step + 1);
    else if (this.#number < this.#slides.length - 1) this.#go(this.#number + 1, 0);
  }

  back() {
    if (this.#step > 0) this.#go(this.#number, this.#step - 1);
    else if (this.#number > 0) this.#go(this.#number - 1, this.#lastStep(this.#number - 1));
  }

  first() {
    this.#go(0, 0);
  }

  last() {
    this.#go(this.#slides.length - 1, 0);
  }

  takeFocus() {
    this.#stage.node.focus();
  }

  toggleBlank() {
    this.#stage.node.classList.toggle("ta-blank");
  }

  toggleFullScreen() {
    if (document.fullscreenElement) document.exitFullscreen();
    else if (document.fullscreenEnabled) document.documentElement.requestFullscreen();
  }

  /**
   * Run the notebook as far as the last code on a slide, which leaves out the cell that frees the
   * models. Cells run one at a time, so that each keeps its saved output until its turn.
   */
  async run() {
    if (this.#running) return;
    const last = this.#shownCodeCells().at(-1) ?? -1;
    const cells = this.#panel.content.widgets.slice(0, last + 1).filter((cell) => cell.model.type === "code");
    this.#running = true;
    try {
      for (const [i, cell] of cells.entries()) {
        this.#say(`Running code cell ${i + 1} of ${cells.length}.`);
        if (!cell.isDisposed && !(await this.#runCell(cell))) {
          return this.#say(`Code cell ${i + 1} failed. Press Esc to see it in the notebook.`);
        }
      }
      this.#say("");
    } finally {
      this.#running = false;
    }
  }

  runFocusedCell() {
    const { cell } = document.activeElement.closest(".ta-part").dataset;
    this.takeFocus();
    this.#runCell(this.#panel.content.widgets[cell]);
  }

  /** Return to the notebook, with the first cell of the current slide selected. */
  end() {
    if (this.#ended.signal.aborted) return;
    this.#ended.abort();
    this.#stage.dispose();
    this.#shell.node.inert = false;
    if (document.fullscreenElement) document.exitFullscreen();
    if (this.#panel.isDisposed) return;
    const notebook = this.#panel.content;
    this.#panel.model.contentChanged.disconnect(this.#refreshSoon, this);
    this.#panel.disposed.disconnect(this.end, this);
    notebook.deselectAll();
    notebook.activeCellIndex = this.#slides[this.#number].parts[0].cell;
    notebook.scrollToItem(notebook.activeCellIndex, "start").catch(() => {}); // rejected if the user scrolls first
    this.#shell.activateById(this.#panel.id);
  }

  #onKey(event) {
    const isOurs = event.target === document.body || this.#stage.node.contains(event.target);
    const action = isOurs && actionFor(event); // a dialogue box of JupyterLab's keeps its keys
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    const isBlank = this.#stage.node.classList.contains("ta-blank");
    if (isBlank) this.toggleBlank();
    else this[action]();
  }

  #go(number, step) {
    [this.#number, this.#step] = [number, step];
    this.takeFocus();
    this.#draw();
  }

  #draw() {
    const slide = this.#slides[this.#number];
    const number = `${this.#number + 1} / ${this.#slides.length}`;
    const description = JSON.stringify([number, slide, slide.parts.map(({ cell }) => this.#cells[cell]?.count)]);
    if (description !== this.#drawn) this.#stage.show(new SlideView(this.#panel.content, slide), number);
    this.#drawn = description;
    this.#stage.showUpTo(this.#step);
    this.#showStatus();
  }

  #say(report) {
    this.#report = report;
    if (!this.#ended.signal.aborted) this.#showStatus();
  }

  /** Say that the labs are pictures on the title slide, and on their own slides. */
  #showStatus() {
    const { parts } = this.#slides[this.#number];
    const indices = this.#number === 0 ? this.#shownCodeCells() : parts.map(({ cell }) => cell);
    const notRun = indices.some((index) => this.#cells[index]?.isStillLab);
    this.#stage.status = this.#report || (notRun ? NOT_RUN : "");
  }

  #refreshSoon() {
    if (this.#refreshIsDue) return;
    this.#refreshIsDue = true;
    requestAnimationFrame(() => {
      this.#refreshIsDue = false;
      if (this.#ended.signal.aborted) return;
      this.#replan(this.#slides[this.#number].parts[0].cell);
      this.#step = Math.min(this.#step, this.#lastStep(this.#number));
      this.#draw();
    });
  }

  #replan(cellIndex) {
    this.#cells = this.#panel.content.widgets.map((cell) => describe(cell.model));
    const slides = plan(this.#cells);
    this.#slides = slides.length ? slides : [NO_SLIDES];
    this.#number = Math.max(0, this.#slides.findLastIndex(({ parts }) => parts[0].cell <= cellIndex));
  }

  #lastStep(number) {
    return this.#slides[number].parts.at(-1).step;
  }

  #shownCodeCells() {
    const shown = this.#slides.flatMap(({ parts }) => parts.map(({ cell }) => cell));
    return shown.filter((index) => this.#cells[index]?.type === "code");
  }

  async #runCell(cell) {
    const { content, sessionContext } = this.#panel;
    await sessionContext.ready;
    return NotebookActions.runCells(content, [cell], sessionContext).catch(() => false);
  }
}

function describe(model) {
  const outputs = Array.from({ length: model.outputs?.length ?? 0 }, (_, i) => model.outputs.get(i).data);
  const isLab = model.getMetadata("tags")?.includes?.("lab");
  return {
    type: model.type,
    source: model.sharedModel.getSource(),
    slideshow: model.getMetadata("slideshow") ?? {},
    outputs,
    count: model.executionCount,
    isStillLab: isLab && !outputs.some((output) => WIDGET_VIEW in output),
  };
}
