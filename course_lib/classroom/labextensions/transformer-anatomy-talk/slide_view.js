// One slide of the live talk. Its code and outputs are second views of the notebook's own cells, so
// they are live, and the talk does not depend on which cells the notebook has drawn.
import { fit } from "./fit.js";
import { AttachmentsResolver, CodeEditorWrapper, Panel, Widget } from "./jupyterlab.js";

const SVG = "image/svg+xml";

export class SlideView extends Panel {
  #notebook;
  #content = panel("ta-content");
  #renderings = [];
  #inUse = false;
  #observer = new ResizeObserver(() => requestAnimationFrame(() => this.#fit()));

  constructor(notebook, { section, parts }) {
    super();
    this.#notebook = notebook;
    this.addClass("ta-slide");
    this.addWidget(panel("ta-section", this.#markdown(section)));
    this.addWidget(panel("ta-frame", this.#content));
    for (const part of parts) {
      const view = panel("ta-part", this.#view(part, notebook.widgets[part.cell]));
      Object.assign(view.node.dataset, { kind: part.kind, cell: part.cell, step: part.step });
      this.#content.addWidget(view);
    }
    // Once a lab is in use its slide only shrinks, so that nothing jumps to and fro under the pointer.
    for (const type of ["pointerdown", "keydown"]) {
      this.node.addEventListener(type, () => (this.#inUse = true), { capture: true });
    }
  }

  /** Wait for the text and pictures of an attached slide, and keep it fitted from then on. */
  async prepare() {
    await Promise.allSettled(this.#renderings);
    await Promise.allSettled([...this.node.querySelectorAll('img[src^="data:"]')].map((img) => img.decode()));
    if (this.isDisposed) return;
    for (const card of this.node.querySelectorAll('[data-kind="verdict"] details')) card.open = true;
    this.#fit();
    this.#observer.observe(this.#content.node);
  }

  showUpTo(step) {
    for (const part of this.#content.widgets) {
      part.toggleClass("ta-to-come", Number(part.node.dataset.step) > step);
    }
  }

  dispose() {
    this.#observer.disconnect();
    super.dispose();
  }

  #fit() {
    if (!this.isDisposed) fit(this.node, { mayGrow: !this.#inUse });
  }

  #view(part, cell) {
    if (part.kind === "text") return this.#markdown(part.text, cell.model.attachments);
    if (part.kind === "claim") return claim(part.text);
    if (part.kind === "code") return editor(cell);
    return outputs(cell, part);
  }

  #markdown(text, attachments) {
    let { rendermime } = this.#notebook;
    if (attachments) {
      const resolver = new AttachmentsResolver({ parent: rendermime.resolver, model: attachments });
      rendermime = rendermime.clone({ resolver });
    }
    const view = rendermime.createRenderer("text/markdown");
    this.#renderings.push(view.renderModel(rendermime.createModel({ data: { "text/markdown": text } })));
    return view;
  }
}

function panel(className, ...children) {
  const view = new Panel();
  view.addClass(className);
  for (const child of children) view.addWidget(child);
  return view;
}

/** In a statement, `backticks` mark code and nothing else is markup. */
function claim(statement) {
  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const pieces = statement.split(/`([^`]+)`/).map((piece, i) => element(i % 2 ? "code" : "span", piece));
  const node = document.createElement("p");
  node.append(element("b", "The claim: "), ...pieces);
  return new Widget({ node });
}

function editor(cell) {
  const editorOptions = { config: { lineNumbers: false, lineWrap: false, highlightActiveLine: false } };
  return new CodeEditorWrapper({ factory: cell.contentFactory.editorFactory, model: cell.model, editorOptions });
}

function outputs(cell, { outputs, lostOutputs }) {
  // A lost widget is only an error message, and a lab has its picture to show instead.
  const working = outputs.filter((i) => !lostOutputs.includes(i));
  const indices = working.length ? working : outputs;
  const area = cell.cloneOutputArea();
  area.widgets.forEach((view, i) => {
    const { data, trusted } = cell.model.outputs.get(i);
    view.setHidden(!indices.includes(i));
    // JupyterLab withholds the SVG of an untrusted notebook. As an image, it cannot run a script.
    if (SVG in data && !trusted) {
      const src = `data:${SVG},${encodeURIComponent(data[SVG])}`;
      const node = Object.assign(document.createElement("img"), { src, alt: data["text/plain"] ?? "" });
      for (const child of view.widgets) child.hide();
      view.addWidget(new Widget({ node }));
    }
  });
  return area;
}
