// A labelled matrix. The pointer or the arrow keys read a cell, and can paint cells if it allows.

const UPRIGHT = /^[\u3000-\u9fff\uff00-\uffef]$/; // one Chinese character is never turned

class Heatmap {
  constructor(root, { send, tables }) {
    Object.assign(this, { send, tables, cursor: null, stroke: null });
    const frame = add(add(root, "div", "ta-scroll"), "div", "ta-heatmap");
    this.ylabel = add(frame, "div", "ta-ylabel");
    this.rows = add(frame, "div", "ta-rows");
    this.area = add(frame, "div", "ta-area");
    this.columns = add(frame, "div", "ta-columns");
    this.xlabel = add(frame, "div", "ta-xlabel");
    this.canvas = add(this.area, "canvas", "ta-themed");
    this.cells = add(this.area, "div", "ta-cells ta-themed");
    this.marks = add(this.area, "div");
    this.pointer = add(this.area, "div", "ta-pointer");
    this.legend = add(root, "div", "ta-legend");
    this.readout = add(root, "div", "ta-readout");
    this.readout.setAttribute("aria-live", "polite");
    this.frame = frame;
    this.listen();
  }

  listen() {
    const { area } = this;
    area.tabIndex = 0;
    area.setAttribute("role", "application");
    area.onpointermove = (event) => this.moveTo(this.cellAt(event));
    area.onpointerleave = area.onblur = () => this.point(null);
    area.onpointerdown = (event) => {
      if (!this.data.paintable || event.button !== 0) return;
      area.setPointerCapture(event.pointerId);
      this.stroke = new Map();
      this.point(this.cellAt(event));
    };
    area.onpointerup = (event) => {
      if (this.stroke) this.moveTo(this.cellAt(event));
      this.endStroke();
    };
    area.onpointercancel = () => this.endStroke();
    area.onkeydown = (event) => {
      if (event.key in STEPS) {
        const [down, across] = STEPS[event.key];
        this.point(this.cursor ? this.inside(this.cursor[0] + down, this.cursor[1] + across) : [0, 0]);
        keepKey(event);
      } else if ([" ", "Enter"].includes(event.key) && this.data.paintable && this.cursor) {
        this.send({ action: "paint", cells: [this.cursor] });
        keepKey(event);
      }
    };
  }

  update(data) {
    this.data = data;
    const { buffer, byteOffset, byteLength } = data.values;
    this.values = new Float32Array(buffer.slice(byteOffset, byteOffset + byteLength));
    const [height, width] = [data.rows.length, data.columns.length];
    const least = data.digits === null ? 11 : 30;
    const cell = clamp(Math.floor(data.pixels / Math.max(height, width)), least, 44);
    Object.entries({ cell: `${cell}px`, rows: height, columns: width }).forEach(([name, value]) =>
      this.frame.style.setProperty(`--${name}`, value),
    );
    this.area.setAttribute("aria-label", `${data.title}. The arrow keys read its cells.`);
    this.area.classList.toggle("ta-paintable", data.paintable);

    const shades = Uint8Array.from(this.values, (value) => this.shade(value));
    paint(this.canvas, shades, width, height, this.tables[data.scale]);
    if (changed(this.rows, [data.rows, data.columns, data.xlabel, data.ylabel])) this.label();
    if (changed(this.legend, [data.scale, data.limit, data.legend])) this.key();
    this.number(shades);
    this.point(this.cursor && this.inside(...this.cursor));
  }

  shade(value) {
    if (!Number.isFinite(value)) return SHADES;
    const share = value / this.data.limit;
    const place = { weights: Math.sqrt(Math.max(share, 0)), signed: (share + 1) / 2, amount: share };
    return Math.round(clamp(place[this.data.scale], 0, 1) * (SHADES - 1));
  }

  label() {
    for (const side of ["rows", "columns"]) {
      this[side].replaceChildren();
      for (const text of this.data[side]) add(this[side], "span", UPRIGHT.test(text) ? "ta-upright" : "", text).title = text;
    }
    this.columns.classList.toggle("ta-turned", this.data.columns.some((text) => text.length > 2));
    this.xlabel.textContent = this.data.xlabel;
    this.ylabel.textContent = this.data.ylabel;
  }

  /** The key to the colours. */
  key() {
    const { scale, limit, legend } = this.data;
    this.legend.replaceChildren();
    this.legend.hidden = !legend;
    const ramp = Uint8Array.from({ length: SHADES }, (_, shade) => shade);
    paint(add(this.legend, "canvas", "ta-themed"), ramp, SHADES, 1, this.tables[scale]);
    const ticks = { weights: [0, 0.25, 1], signed: [-1, 0, 1], amount: [0, 0.5, 1] }[scale];
    for (const tick of ticks) add(this.legend, "span", "", Number((tick * limit).toPrecision(2)));
  }

  /** Numbers in the cells or, in a map to paint on, just their borders. */
  number(shades) {
    const { digits, paintable, scale } = this.data;
    if (!changed(this.cells, [digits, paintable, this.values.length]) && digits === null) return;
    this.cells.replaceChildren();
    if (digits === null && !paintable) return;
    this.values.forEach((value, i) => {
      const text = digits !== null && Number.isFinite(value) ? value.toFixed(digits) : "";
      const [red, green, blue] = this.tables[scale][shades[i]];
      add(this.cells, "span", 0.3 * red + 0.6 * green + 0.1 * blue < 130 ? "ta-on-dark" : "", text);
    });
  }

  inside(row, column) {
    const { rows, columns } = this.data;
    return [clamp(row, 0, rows.length - 1), clamp(column, 0, columns.length - 1)];
  }

  cellAt(event) {
    const box = this.canvas.getBoundingClientRect();
    return this.inside(
      Math.floor(((event.clientY - box.top) / box.height) * this.data.rows.length),
      Math.floor(((event.clientX - box.left) / box.width) * this.data.columns.length),
    );
  }

  /** A quick drag reports only a few points, so a stroke takes in the cells between them. */
  moveTo(cell) {
    const from = this.stroke ? this.last : cell;
    const steps = Math.max(1, Math.abs(cell[0] - from[0]), Math.abs(cell[1] - from[1]));
    for (let step = 1; step <= steps; step++) {
      this.point(from.map((start, axis) => Math.round(start + ((cell[axis] - start) * step) / steps)));
    }
  }

  /** Move the cursor to a cell, or away, and say what is there. */
  point(cell) {
    this.cursor = cell;
    this.pointer.hidden = !cell;
    this.frame.querySelectorAll(".ta-lit").forEach((label) => label.classList.remove("ta-lit"));
    this.readout.textContent = "";
    if (!cell) return;
    const [row, column] = (this.last = cell);
    const { rows, columns, words } = this.data;
    const value = this.values[row * columns.length + column];
    const text = words?.[value] ?? (Number.isFinite(value) ? value.toFixed(3) : "blocked");
    this.readout.textContent = `${rows[row]} → ${columns[column]}: ${text}`;
    this.rows.children[row].classList.add("ta-lit");
    this.columns.children[column].classList.add("ta-lit");
    this.place(this.pointer, cell);
    if (this.stroke && !this.stroke.has(String(cell))) {
      this.stroke.set(String(cell), cell);
      this.place(add(this.marks, "div", "ta-pointer ta-mark"), cell);
    }
  }

  place(element, [row, column]) {
    element.style.top = `calc(${row} * var(--cell))`;
    element.style.left = `calc(${column} * var(--cell))`;
  }

  /** A whole stroke is one message, so that dragging builds no queue. */
  endStroke() {
    if (this.stroke) this.send({ action: "paint", cells: [...this.stroke.values()] });
    this.stroke = null;
    this.marks.replaceChildren();
  }
}
