// Reads a notebook's cells as plain data, and finds out which of them need to be run.
const WIDGET_VIEW = "application/vnd.jupyter.widget-view+json";

/** A cell as `plan` takes it, and its state. `lostWidgets` is the result of `findLostWidgets`. */
export function describe({ model }, lostWidgets) {
  const source = model.sharedModel.getSource();
  const outputs = outputsOf(model);
  const widgets = outputs.map(widgetId);
  const lostOutputs = [...outputs.keys()].filter((i) => lostWidgets.has(widgets[i]));
  const neverRan = model.type === "code" && source.trim() !== "" && model.executionCount === null;
  const isPictureOfLab = model.getMetadata("tags")?.includes?.("lab") && !widgets.some(Boolean);
  return {
    type: model.type,
    source,
    slideshow: model.getMetadata("slideshow") ?? {},
    outputs,
    lostOutputs,
    executionCount: model.executionCount,
    isRunning: model.executionState === "running",
    needsRun: neverRan || isPictureOfLab || lostOutputs.length > 0,
  };
}

/** The ids of the widgets that the notebook shows and its kernel lacks, such as yesterday's labs. */
export async function findLostWidgets({ content, sessionContext }) {
  const shown = content.widgets.flatMap(({ model }) => outputsOf(model).map(widgetId)).filter(Boolean);
  if (!shown.length) return new Set();
  await sessionContext.ready;
  const reply = await sessionContext.session?.kernel?.requestCommInfo({}).catch(() => null);
  return new Set(shown.filter((id) => !reply?.content.comms?.[id]));
}

function outputsOf(model) {
  return Array.from({ length: model.outputs?.length ?? 0 }, (_, i) => model.outputs.get(i).data);
}

function widgetId(output) {
  return output[WIDGET_VIEW]?.model_id;
}
