// Runs cells from inside a talk.
import { NotebookActions } from "./jupyterlab.js";

const busyPanels = new WeakSet(); // a run goes on after its talk has ended

/**
 * Run the code among `cells`, and pass a line about the progress to `say`. Cells run one at a time,
 * so that each keeps its saved output until its turn.
 */
export async function runCells(panel, cells, say) {
  if (busyPanels.has(panel)) return;
  busyPanels.add(panel);
  try {
    say(await runInTurn(panel, cells.filter((cell) => cell.model.type === "code"), say));
  } finally {
    busyPanels.delete(panel);
  }
}

async function runInTurn({ content, sessionContext }, cells, say) {
  await sessionContext.ready;
  for (const [i, cell] of cells.entries()) {
    if (cell.isDisposed) continue;
    if (sessionContext.hasNoKernel) return "The notebook has no kernel. Press Esc, and choose one.";
    say(`Running code cell ${i + 1} of ${cells.length}.`);
    const succeeded = await NotebookActions.runCells(content, [cell], sessionContext).catch(() => false);
    if (!succeeded) return `The cell numbered [${cell.model?.executionCount ?? " "}] failed.`;
  }
  return "";
}
