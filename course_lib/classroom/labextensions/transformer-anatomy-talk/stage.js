// The screen of a talk. It covers JupyterLab, and holds one slide above a line of status.
import { Widget } from "./jupyterlab.js";

const [WIDTH, HEIGHT] = [1280, 720];
const TEMPLATE = `
  <div class="ta-screen">
    <footer>
      <span class="ta-talk-status" role="status"></span>
      <nav>
        <button data-action="back" tabindex="-1" title="Page Up">Back</button>
        <button data-action="next" tabindex="-1" title="Page Down">Next</button>
        <button data-action="end" tabindex="-1" title="Esc">End the talk</button>
      </nav>
      <span class="ta-number"></span>
    </footer>
  </div>`;

export class Stage {
  node = Object.assign(document.createElement("div"), { className: "ta-talk", tabIndex: -1, innerHTML: TEMPLATE });
  #screen = this.node.firstElementChild;
  #observer = new ResizeObserver(() => this.#scale());
  #shown = null;
  #latest = null;

  /** `act` receives the name of each button that is clicked. */
  constructor(act) {
    for (const button of this.node.querySelectorAll("button")) {
      button.addEventListener("click", () => act(button.dataset.action));
    }
    this.node.dataset.nativeContextMenu = "";
    document.body.append(this.node);
    this.#scale();
    this.#observer.observe(this.node);
  }

  /** Replace the slide. The old one stays until the new one is ready, so that nothing flickers. */
  async show(view, number) {
    if (this.#latest !== this.#shown) this.#latest.dispose();
    this.#latest = view;
    view.addClass("ta-preparing");
    Widget.attach(view, this.#screen, this.#screen.lastElementChild);
    await view.prepare();
    if (view.isDisposed) return;
    this.#shown?.dispose();
    this.#shown = view;
    view.removeClass("ta-preparing");
    this.node.querySelector(".ta-number").textContent = number;
  }

  showUpTo(step) {
    this.#latest.showUpTo(step);
  }

  set status(text) {
    this.node.querySelector(".ta-talk-status").textContent = text;
  }

  dispose() {
    this.#observer.disconnect();
    this.#shown?.dispose();
    this.#latest?.dispose();
    this.node.remove();
  }

  #scale() {
    this.#screen.style.zoom = Math.min(this.node.clientWidth / WIDTH, this.node.clientHeight / HEIGHT);
  }
}
