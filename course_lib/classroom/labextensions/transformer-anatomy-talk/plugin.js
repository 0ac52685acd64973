// The ways to start a talk: a toolbar button, two commands and their shortcuts.
import { CommandToolbarButton, ICommandPalette, INotebookTracker } from "./jupyterlab.js";
import { Talk } from "./talk.js";

const PRESENT = "transformer-anatomy:present";
const COMMANDS = [
  { id: PRESENT, label: "Present Notebook", keys: ["Alt P"], firstCell: () => 0 },
  {
    id: "transformer-anatomy:present-from-here",
    label: "Present Notebook from the Selected Cell",
    keys: ["Alt Shift P"],
    firstCell: (notebook) => notebook.activeCellIndex,
  },
];

function addStyleSheet(name) {
  const href = new URL(name, import.meta.url);
  const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href });
  document.head.append(link);
  return new Promise((settled) => (link.onload = link.onerror = settled));
}

function activate(app, notebooks, palette) {
  const styled = Promise.all(["slide.css", "talk.css"].map(addStyleSheet));
  let talk = null;

  for (const { id, label, keys, firstCell } of COMMANDS) {
    app.commands.addCommand(id, {
      label,
      caption: "Show this notebook as slides",
      describedBy: { args: { type: "object", properties: {} } },
      async execute() {
        const panel = notebooks.currentWidget;
        if (!panel) return;
        await Promise.all([styled, panel.context.ready]);
        talk?.end();
        talk = new Talk(app.shell, panel, firstCell(panel.content));
      },
    });
    app.commands.addKeyBinding({ command: id, keys, selector: "body" });
    palette?.addItem({ command: id, category: "Notebook Operations" });
  }

  notebooks.widgetAdded.connect((_, panel) => {
    const button = new CommandToolbarButton({ commands: app.commands, id: PRESENT, label: "Present" });
    button.addClass("ta-present");
    if (!panel.toolbar.insertAfter("cellType", "present", button)) panel.toolbar.addItem("present", button);
  });
}

export const plugin = {
  id: "transformer-anatomy-talk:plugin",
  description: "Presents a notebook as a talk, with its labs live.",
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette],
  activate,
};
