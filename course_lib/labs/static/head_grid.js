// The overview: a tile for every head, a row for every layer.

const REST_MS = 250; // a pointer that only crosses a tile does not enlarge it
const KEY_REST_MS = 60; // a held arrow key builds no queue
const TILE_GAP = 3; // pixels, as in view.css

class HeadGrid {
  constructor(root, { send, tables }) {
    Object.assign(this, { send, tables, tiles: [], timer: null });
    this.grid = add(add(root, "div", "ta-scroll"), "div", "ta-heads");
    this.sheet = document.createElement("canvas"); // one layer's maps, a pixel for each weight
    this.grid.onpointerleave = () => clearTimeout(this.timer);
  }

  update(data) {
    this.data = data;
    if (changed(this, [data.heads, data.first_layer, data.pixels, data.switches])) this.build(data);
    const off = new Set(data.off.map(String));
    this.paintTiles(off);
    for (const { button, head } of this.tiles) {
      const enlarged = String(head) === String(data.focus);
      const isOff = off.has(String(head));
      if (data.switches) button.setAttribute("aria-pressed", isOff);
      else button.setAttribute("aria-description", isOff ? "switched off" : "");
      button.classList.toggle("ta-off", isOff);
      button.classList.toggle("ta-enlarged", enlarged);
      button.tabIndex = enlarged ? 0 : -1; // Tab stops once in the grid; arrows do the rest
    }
  }

  /** All tiles share one canvas under the buttons: a browser takes time for each canvas on a page. */
  paintTiles(off) {
    const { tiles, shape, scale, heads, first_layer } = this.data;
    const [height, width] = shape;
    const dots = Math.ceil(devicePixelRatio);
    const [size, pitch] = [this.tileSize * dots, (this.tileSize + TILE_GAP) * dots];
    Object.assign(this.canvas, { width: this.columns * pitch, height: heads.length * pitch });
    Object.assign(this.canvas.style, { width: `${this.canvas.width / dots}px`, height: `${this.canvas.height / dots}px` });
    const context = Object.assign(this.canvas.getContext("2d"), { imageSmoothingEnabled: false });
    let start = tiles.byteOffset;
    heads.forEach((ids, row) => {
      if (!ids.length) return;
      const shades = new Uint8Array(tiles.buffer, start, ids.length * height * width);
      start += shades.length;
      paint(this.sheet, shades, width, ids.length * height, this.tables[scale]);
      ids.forEach((id, i) => {
        context.globalAlpha = off.has(String([first_layer + row, id])) ? 0.35 : 1;
        context.drawImage(this.sheet, 0, i * height, width, height, id * pitch, row * pitch, size, size);
      });
    });
  }

  build({ heads: layers, first_layer, pixels, switches }) {
    const columns = 1 + Math.max(0, ...layers.flat());
    this.grid.replaceChildren();
    this.grid.style.setProperty("--columns", columns);
    const room = Math.min(pixels / columns, (0.8 * pixels) / layers.length);
    Object.assign(this, { columns, tileSize: clamp(Math.floor(room) - TILE_GAP, 21, 72), tiles: [] });
    this.grid.style.setProperty("--tile", `${this.tileSize}px`);
    this.canvas = add(this.grid, "canvas", "ta-themed");
    add(this.grid, "span", "", "head");
    for (let id = 0; id < columns; id++) add(this.grid, "span", "", id);
    layers.forEach((ids, row) => {
      const layer = first_layer + row;
      const label = add(this.grid, "button", "ta-layer", `layer ${layer}`);
      label.disabled = !switches || ids.length === 0;
      if (switches) label.title = `Switch all of layer ${layer} off or on`;
      label.onclick = () => this.send({ action: "toggle", cells: ids.map((id) => [layer, id]) });
      for (let id = 0; id < columns; id++) {
        if (ids.includes(id)) this.addTile([layer, id]);
        else add(this.grid, "span"); // this head has been cut out
      }
    });
  }

  addTile(head) {
    const button = add(this.grid, "button", "ta-tile");
    const [action, verb] = this.data.switches ? ["toggle", "Switch off"] : ["focus", "Enlarge"];
    button.setAttribute("aria-label", `${verb} layer ${head[0]}, head ${head[1]}`);
    button.dataset.head = String(head);
    button.onclick = () => {
      clearTimeout(this.timer);
      this.send({ action, cells: [head] });
    };
    button.onpointermove = () => this.enlargeSoon(head, REST_MS);
    button.onkeydown = (event) => {
      if (event.key in STEPS) this.step(head, STEPS[event.key]);
      else if ([" ", "Enter"].includes(event.key)) button.click();
      else return;
      keepKey(event);
    };
    this.tiles.push({ button, head });
  }

  /** Move to the nearest tile in a direction. */
  step([layer, id], [down, across]) {
    const inLine = this.tiles.filter(({ head }) =>
      down ? head[1] === id && (head[0] - layer) * down > 0 : head[0] === layer && (head[1] - id) * across > 0,
    );
    const next = down + across > 0 ? inLine[0] : inLine.at(-1);
    if (!next) return;
    next.button.focus();
    this.enlargeSoon(next.head, KEY_REST_MS);
  }

  enlargeSoon(head, delay) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      if (String(head) !== String(this.data.focus)) this.send({ action: "focus", cells: [head] });
    }, delay);
  }
}
