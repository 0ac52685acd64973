// Panels that are made of plain elements: bars and tables.

class Bars {
  constructor(root) {
    this.legend = add(root, "div", "ta-series");
    this.rows = add(root, "div", "ta-bars");
  }

  update({ labels, series }) {
    this.legend.replaceChildren();
    for (const { name, color } of series.length > 1 ? series : []) {
      add(this.legend, "span", "", name).style.borderColor = color;
    }
    this.rows.replaceChildren();
    const longest = Math.max(5, ...series.flatMap(({ texts }) => texts.map((text) => text.length)));
    labels.forEach((label, i) => {
      add(this.rows, "span", "ta-bar-label", label).title = label;
      const group = add(this.rows, "div");
      for (const { name, color, shares, texts } of series) {
        const line = add(group, "div", "ta-bar");
        line.title = name;
        Object.assign(add(line, "i").style, { background: color, width: `calc((100% - 6px - ${longest}ch) * ${shares[i]})` });
        add(line, "span", "", texts[i]);
      }
    });
  }
}

class Table {
  constructor(root) {
    this.table = add(root, "table", "ta-table");
  }

  update({ header, rows }) {
    this.table.replaceChildren();
    [header, ...rows].forEach((texts, i) => {
      const row = add(this.table, "tr");
      for (const text of texts) add(row, i ? "td" : "th", "", text);
    });
  }
}
