// A talk in progress: its place in the notebook, and the actions that the keys ask for.
import { describe, findLostWidgets } from "./cells.js";
import { Signal } from "./jupyterlab.js";
import { actionFor } from "./keys.js";
import { plan } from "./plan.js";
import { runCells } from "./running.js";
import { SlideView } from "./slide_view.js";
import { Stage } from "./stage.js";

const NO_SLIDES = { section: "", parts: [{ kind: "text", cell: 0, step: 0, text: "This notebook has no slides." }] };
const NOT_RUN = "Press Shift+R to run the notebook, which makes its labs live.";
const RUNNING = "The notebook is running.";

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
  #lostWidgets = new Set();
  #report = ""; // about the latest run

  /** Start at the slide that the cell at `cellIndex` belongs to. */
  constructor(shell, panel, cellIndex) {
    this.#shell = shell;
    this.#panel = panel;
    panel.content.mode = "command";
    shell.node.inert = true; // no key can edit the notebook behind the slides
    addEventListener("keydown", (event) => this.#onKey(event), { capture: true, signal: this.#ended.signal });
    panel.model.contentChanged.connect(this.#refreshSoon, this);
    panel.sessionContext.statusChanged.connect(this.#onKernelStatus, this);
    panel.disposed.connect(this.end, this);
    this.#replan(cellIndex);
    this.#go(this.#number, 0);
    this.#checkWidgets();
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

  /** Run as far as the last code on a slide, which leaves out the cell that frees the models. */
  run() {
    const last = this.#shownCodeCells().at(-1) ?? -1;
    this.#run(this.#panel.content.widgets.slice(0, last + 1));
  }

  runFocusedCell() {
    const { cell } = document.activeElement.closest(".ta-part").dataset;
    this.takeFocus();
    this.#run([this.#panel.content.widgets[cell]]);
  }

  /** Return to the notebook, with the first cell of the current slide selected. */
  end() {
    if (this.#ended.signal.aborted) return;
    this.#ended.abort();
    Signal.disconnectReceiver(this);
    this.#stage.dispose();
    this.#shell.node.inert = false;
    if (document.fullscreenElement) document.exitFullscreen();
    if (this.#panel.isDisposed) return;
    const notebook = this.#panel.content;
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
    this.#report = ""; // a run in progress reports again at its next cell
    this.takeFocus();
    this.#draw();
  }

  #draw() {
    const slide = this.#slides[this.#number];
    const number = `${this.#number + 1} / ${this.#slides.length}`;
    const cells = slide.parts.map(({ cell }) => this.#cells[cell]);
    const parts = slide.parts.map((part, i) => ({ ...part, lostOutputs: cells[i]?.lostOutputs }));
    const description = JSON.stringify([number, parts, cells.map((cell) => cell?.executionCount)]);
    if (description !== this.#drawn) {
      this.#stage.show(new SlideView(this.#panel.content, { ...slide, parts }), number);
    }
    this.#drawn = description;
    this.#stage.showUpTo(this.#step);
    this.#showStatus();
  }

  /** The title slide speaks for the whole notebook, and any other slide for its own cells. */
  #showStatus() {
    const { parts } = this.#slides[this.#number];
    const indices = this.#number === 0 ? this.#shownCodeCells() : parts.map(({ cell }) => cell);
    const any = (state) => indices.some((index) => this.#cells[index]?.[state]);
    this.#stage.status = this.#report || (any("isRunning") ? RUNNING : any("needsRun") ? NOT_RUN : "");
  }

  #run(cells) {
    runCells(this.#panel, cells, (report) => {
      this.#report = report;
      this.#refreshSoon();
    });
  }

  #onKernelStatus(_, status) {
    if (status.endsWith("restarting")) this.#checkWidgets();
  }

  async #checkWidgets() {
    this.#lostWidgets = await findLostWidgets(this.#panel);
    this.#refreshSoon();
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
    this.#cells = this.#panel.content.widgets.map((cell) => describe(cell, this.#lostWidgets));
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
}
