// A whole lab: its introduction, controls, status line and scene.

const SHORT_WAIT_MS = 700;
const TOOLS = { reset: "Reset", picture: "Save picture", code: "Copy as code" };
const SAYS = {
  gone: "This lab has no kernel. To use it, run this cell again, after those above it.",
  offline: "The connection to the kernel is lost. The lab will go on when it is back.",
  busy: "Working…",
  overdue: "Waiting for the kernel. If it is not busy with a cell, run this cell again.",
};

class LabView {
  constructor(root, colors, channel) {
    Object.assign(this, { root, channel, drawn: 0, slowTimer: null, isSlow: false });
    this.tools = add(root, "fieldset", "ta-tools");
    for (const [action, label] of Object.entries(TOOLS)) {
      add(this.tools, "button", "", label).onclick = () => this.connection.request({ action }, { replaces: action });
    }
    this.intro = add(root, "div", "ta-intro");
    this.inputs = add(root, "fieldset", "ta-controls");
    this.controls = new ControlBar(this.inputs, "ta-bar-of-controls", (name, value) =>
      this.connection.request({ action: "set", name, value }, { replaces: name }),
    );
    this.actions = new ControlBar(this.inputs, "ta-bar-of-controls ta-actions", (name, value, more, buffers) =>
      this.connection.request({ action: "act", name, value, fields: this.actions.fields(), ...more }, { buffers }),
    );
    this.code = add(root, "div", "ta-code");
    this.alert = add(root, "div");
    this.alert.setAttribute("role", "alert");
    this.scene = new SceneView(root, colors, (event, isStillMeant) =>
      this.connection.request(event, { isStillMeant, replaces: event.action === "focus" && `focus ${event.panel}` }),
    );
    this.connection = new Connection(channel, {
      onChange: () => this.guarded(() => this.update()),
      onAnswer: (answer) => this.guarded(() => this.take(answer)),
    });
    this.connection.greet();
    this.connection.next();
  }

  update() {
    const { frame, state } = this.connection;
    const isNew = frame.number > this.drawn;
    this.root.dataset.state = state;
    this.root.classList.toggle("ta-outdated", Boolean(frame.outdated));
    this.tools.disabled = this.inputs.disabled = this.scene.body.inert = state === "gone";
    const stopped = state === "gone" || state === "offline";
    this.showWait(state);
    this.say(stopped ? SAYS[state] : "");
    if (!frame.number) return;

    const isSetting = (name) => this.connection.isWaiting(({ message }) => message.name === name);
    this.controls.update(frame.controls, isSetting);
    this.actions.update(frame.actions, isSetting);
    if (!isNew) return;
    if (changed(this.intro, [frame.title, frame.tries])) this.introduce(frame);
    if (changed(this.code, frame.controls) || !frame.tick) this.code.replaceChildren(); // it is out of date
    this.scene.update(frame);
    this.scene.root.dataset.frame = this.drawn = frame.number; // last: the frame is drawn in full
  }

  /** A short wait is not shown: it would flash, and painting it would take a core from the model. */
  showWait(state) {
    if (state === "busy" || state === "overdue") {
      this.slowTimer ??= setTimeout(() => {
        this.isSlow = true;
        this.showWait(this.connection.state);
      }, SHORT_WAIT_MS);
    } else {
      clearTimeout(this.slowTimer);
      Object.assign(this, { slowTimer: null, isSlow: false });
    }
    this.root.classList.toggle("ta-slow", this.isSlow);
    const status = this.isSlow ? this.channel.get("status") || SAYS[state] : "";
    if (changed(this.scene.status, status)) this.scene.status.textContent = status;
  }

  introduce({ title, tries }) {
    this.intro.replaceChildren();
    add(this.intro, "b", "", `${title}.`);
    if (!tries.length) return;
    this.intro.append(" Things to try:");
    const list = add(this.intro, "ol");
    for (const text of tries) add(list, "li", "", text);
  }

  take({ file, code }) {
    if (file) {
      const bytes = Uint8Array.from(atob(file.base64), (letter) => letter.charCodeAt(0));
      const href = URL.createObjectURL(new Blob([bytes]));
      Object.assign(document.createElement("a"), { href, download: file.name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    }
    if (code) this.offerCode(code);
  }

  /** The code is shown as well as copied, since a page may be refused the clipboard. */
  async offerCode(code) {
    this.code.replaceChildren();
    const note = add(this.code, "div", "ta-caption", "Copy this, and paste it into a cell.");
    const area = Object.assign(add(this.code, "textarea"), { value: code, readOnly: true });
    area.rows = Math.min(12, code.split("\n").length);
    area.setAttribute("aria-label", "The code that reopens this lab");
    try {
      await navigator.clipboard.writeText(code);
      note.textContent = "Copied. Paste it into a cell to reopen the lab as it stands.";
    } catch {
      area.select();
    }
  }

  say(text, className = "") {
    if (!changed(this.alert, text)) return;
    this.alert.replaceChildren();
    if (text) add(this.alert, "div", `ta-message ${className}`, text);
  }

  guarded(draw) {
    try {
      draw();
    } catch (error) {
      this.say(scriptFailure(error), "ta-error");
    }
  }
}

const scriptFailure = (error) => `The lab's script failed: ${error.message}. Run this cell again.`;

/** JupyterLab would take the arrow keys from a slider, and "d d" on a button would delete the cell. */
function keepFromJupyterLab(event) {
  const runsTheCell = event.shiftKey && event.key === "Enter";
  if (!(event.ctrlKey || event.metaKey || event.altKey || runsTheCell)) event.stopPropagation();
}

async function render({ model, el }) {
  const root = document.createElement("div");
  root.className = "ta-lab mathjax_ignore tex2jax_ignore";
  root.addEventListener("keydown", keepFromJupyterLab);
  let view;
  try {
    const channel = await model.widget_manager.get_model(model.get("channel").replace("IPY_MODEL_", ""));
    view = new LabView(root, model.get("colors"), channel);
    add(root, "style", "", `.ta-still-${model.get("key")} { display: none }`);
  } catch (error) {
    root.replaceChildren();
    add(root, "div", "ta-message ta-error", scriptFailure(error));
  }
  el.append(root);
  return () => view?.connection.close();
}

export default { render };
