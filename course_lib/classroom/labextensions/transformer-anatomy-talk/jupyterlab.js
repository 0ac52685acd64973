// What the talk uses of JupyterLab, taken from the running application.
const { shared } = window._JUPYTERLAB["transformer-anatomy-talk"];

async function load(name) {
  const providers = Object.values(shared[name]);
  const provider = providers.find((each) => each.loaded) ?? providers[0];
  const factory = await provider.get();
  return factory();
}

export const { ICommandPalette } = await load("@jupyterlab/apputils");
export const { AttachmentsResolver } = await load("@jupyterlab/attachments");
export const { CodeEditorWrapper } = await load("@jupyterlab/codeeditor");
export const { INotebookTracker, NotebookActions } = await load("@jupyterlab/notebook");
export const { CommandToolbarButton } = await load("@jupyterlab/ui-components");
export const { Signal } = await load("@lumino/signaling");
export const { Panel, Widget } = await load("@lumino/widgets");
