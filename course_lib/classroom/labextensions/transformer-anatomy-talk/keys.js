// What each key does during a talk.

// A clicker sends these, so they work wherever the focus is.
const ANYWHERE = { PageDown: "next", PageUp: "back", F5: "toggleFullScreen" };
// A lab or an editor needs these itself while it has the focus.
const ON_THE_SLIDE = {
  ArrowRight: "next",
  ArrowDown: "next",
  " ": "next",
  ArrowLeft: "back",
  ArrowUp: "back",
  Home: "first",
  End: "last",
  Escape: "end",
  f: "toggleFullScreen",
  b: "toggleBlank",
  ".": "toggleBlank",
};
const ON_THE_SLIDE_WITH_SHIFT = { " ": "back", r: "run" };
const CONTROLS = ".ta-lab, .jupyter-widgets, .cm-editor, input, select, textarea";

/** The name of the method of `Talk` that a key press asks for, if any. */
export function actionFor(event) {
  if (event.ctrlKey || event.altKey || event.metaKey || event.isComposing) return undefined;
  const key = event.key?.length === 1 ? event.key.toLowerCase() : event.key;
  if (key in ANYWHERE) return ANYWHERE[key];
  if (!event.target.closest(CONTROLS)) return (event.shiftKey ? ON_THE_SLIDE_WITH_SHIFT : ON_THE_SLIDE)[key];
  if (key === "Enter" && event.shiftKey && event.target.closest(".cm-editor")) return "runFocusedCell";
  return key === "Escape" ? "takeFocus" : undefined;
}
