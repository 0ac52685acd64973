// Draws the controls that core/controls.py describes. Each builder makes its elements inside `box`,
// calls `emit` with the reader's value, and returns a function that shows a value from the kernel.

const PIECE = 1 << 20; // bytes of a file in one message

function addInput(parent, type, properties = {}) {
  return Object.assign(add(parent, "input"), { type }, properties);
}

function labelled(box, text) {
  const label = add(box, "label");
  add(label, "span", "", text);
  return label;
}

/** Setting a value that is already there would move the caret, or close an open menu. */
function setValue(input, value) {
  if (input.value !== String(value)) input.value = value;
}

/** A range input. Unless it is `live`, it emits only when it is let go. */
function addRange(label, { low, high, step, live, pixels }, emit, preview) {
  const range = addInput(label, "range", { min: low, max: high, step });
  range.style.width = `${pixels}px`;
  range.oninput = () => {
    range.dataset.editing = "true";
    preview(range.valueAsNumber);
    if (live) emit(range.valueAsNumber);
  };
  range.onchange = () => {
    delete range.dataset.editing;
    if (!live) emit(range.valueAsNumber);
  };
  range.onpointerup = range.onblur = () => delete range.dataset.editing;
  return range;
}

/** A box for an exact number, which emits at Enter or when it is left. */
function addNumber(parent, name, { low = "", high = "", step = "any" }, emit) {
  const number = addInput(parent, "number", { min: low, max: high, step });
  number.setAttribute("aria-label", name);
  number.style.width = `${3.2 + Math.max(1, String(high).length, String(step).length)}ch`;
  number.oninput = () => (number.dataset.editing = "true");
  number.onblur = () => delete number.dataset.editing;
  number.onchange = () => {
    delete number.dataset.editing;
    emit(Number.isNaN(number.valueAsNumber) ? null : number.valueAsNumber);
  };
  return number;
}

function addMenu(box, { label, options }, emit) {
  const select = add(labelled(box, label), "select");
  select.setAttribute("aria-label", label);
  for (const text of options) add(select, "option", "", text);
  select.onchange = () => emit(select.selectedIndex);
  return (index) => select.selectedIndex !== index && (select.selectedIndex = index);
}

function addRadioButtons(box, { label, options }, emit) {
  box.setAttribute("role", "radiogroup");
  box.setAttribute("aria-label", label);
  add(box, "span", "", label);
  const [group, name] = [add(box, "span", "ta-options"), uniqueId()];
  const radios = options.map((text, index) => {
    const option = add(group, "label");
    const radio = addInput(option, "radio", { name, onchange: () => emit(index) });
    add(option, "span", "", text);
    return radio;
  });
  return (index) => (radios[index].checked = true);
}

function addStepSlider(box, { label, options, live }, emit) {
  const steps = { low: 0, high: options.length - 1, step: 1, live, pixels: 120 };
  const preview = (index) => range.setAttribute("aria-valuetext", (readout.textContent = options[index]));
  const range = addRange(labelled(box, label), steps, emit, preview);
  const readout = add(box, "span");
  readout.style.minWidth = `${Math.max(...options.map((text) => text.length))}ch`;
  return (index) => (setValue(range, index), preview(index));
}

const CONTROLS = {
  Slider(box, control, emit) {
    const range = addRange(labelled(box, control.label), control, emit, (value) => setValue(number, value));
    const number = addNumber(box, `${control.label}, as a number`, control, emit);
    return (value) => [range, number].forEach((input) => setValue(input, value));
  },

  Range(box, control, emit) {
    add(box, "span", "", control.label);
    const first = addNumber(box, `${control.label}, first`, control, (n) => emit([n, Math.max(n, last.value)]));
    add(box, "span", "", "–");
    const last = addNumber(box, `${control.label}, last`, control, (n) => emit([Math.min(n, first.value), n]));
    return (pair) => [first, last].forEach((input, i) => setValue(input, pair[i]));
  },

  Number(box, { label }, emit) {
    const number = addNumber(labelled(box, label), label, {}, emit);
    number.style.width = "12ch";
    return (value) => setValue(number, value);
  },

  Choice: (box, control, emit) =>
    ({ menu: addMenu, buttons: addRadioButtons, slider: addStepSlider })[control.look](box, control, emit),

  Switch(box, { label }, emit) {
    const holder = add(box, "label");
    const check = addInput(holder, "checkbox", { onchange: () => emit(check.checked) });
    add(holder, "span", "", label);
    return (value) => (check.checked = value);
  },

  Text(box, { label }, emit) {
    box.classList.add("ta-wide");
    const area = Object.assign(add(labelled(box, label), "textarea"), { rows: 1, spellcheck: false });
    area.setAttribute("aria-label", label);
    area.oninput = () => emit(area.value);
    area.addEventListener("compositionstart", () => (area.dataset.editing = "true"));
    area.addEventListener("compositionend", () => delete area.dataset.editing);
    return (value) => setValue(area, value);
  },

  // These change no setting: see `Action`.

  Button(box, { label, primary }, emit) {
    add(box, "button", primary ? "ta-primary" : "", label).onclick = () => emit();
  },

  Picker: addMenu,

  Field(box, { name, label, initial, placeholder, submits, pixels }) {
    const input = addInput(labelled(box, label), "text", { value: initial, placeholder, spellcheck: false });
    input.style.width = `${pixels}px`;
    input.dataset.field = name;
    input.onkeydown = ({ key }) => {
      if (key === "Enter") box.parentNode.querySelector(`[data-control="${submits}"] button`)?.click();
    };
  },

  FilePicker(box, { label, limit }, emit) {
    const input = addInput(box, "file", { hidden: true });
    add(box, "button", "", label).onclick = () => input.click();
    input.onchange = async () => {
      const [file] = input.files;
      if (!file) return;
      const bytes = file.size > limit ? new ArrayBuffer(0) : await file.arrayBuffer();
      for (let start = 0; start === 0 || start < bytes.byteLength; start += PIECE) {
        const piece = bytes.slice(start, start + PIECE);
        emit(null, { file: file.name, size: file.size, start }, piece.byteLength ? [piece] : []);
      }
      input.value = ""; // so that the same file can be chosen again
    };
  },
};

/** A row of controls. It rebuilds only those that change, so the others keep the focus. */
class ControlBar {
  /** `emit(name, value, more, buffers)` is called when the reader uses a control. */
  constructor(parent, className, emit) {
    Object.assign(this, { root: add(parent, "div", className), emit, items: new Map() });
  }

  /** `isWaiting(name)` says that the reader has set a value which the kernel has yet to answer. */
  update(controls, isWaiting) {
    if (changed(this, controls.map(({ name }) => name))) {
      this.root.replaceChildren();
      this.items = new Map(controls.map(({ name }) => [name, { box: add(this.root, "div", "ta-control") }]));
    }
    for (const { value, enabled, ...control } of controls) {
      const [{ name, kind }, item] = [control, this.items.get(control.name)];
      if (changed(item, control)) {
        item.box.replaceChildren();
        item.box.dataset.control = name;
        item.show = CONTROLS[kind](item.box, control, (...sent) => this.emit(name, ...sent));
        item.show?.(value);
      } else if (!isWaiting(name) && !item.box.querySelector("[data-editing]")) item.show?.(value);
      for (const input of item.box.querySelectorAll("input, select, textarea, button")) this.enable(input, enabled);
    }
  }

  /** A button stays focusable, or Tab would start again from the top after a press of Train. */
  enable(input, enabled) {
    if (input.tagName === "BUTTON") input.setAttribute("aria-disabled", !enabled);
    else input.disabled = !enabled;
  }

  /** What each `Field` holds. */
  fields() {
    const inputs = [...this.root.querySelectorAll("[data-field]")];
    return Object.fromEntries(inputs.map((input) => [input.dataset.field, input.value]));
  }
}
