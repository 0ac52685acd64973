// JupyterLab loads an extension as a module federation container: an object with `init` and `get`.
// A bundler usually writes it. This one imports plain ES modules, so there is no build step.
//
// Keep these files out of any folder named "static": the server tells browsers to cache those for
// a year, and our file names do not change between releases.
window._JUPYTERLAB ??= {};
window._JUPYTERLAB["transformer-anatomy-talk"] = {
  /** `shared` lists the packages that the page provides, as {name: {version: provider}}. */
  init(shared) {
    this.shared = shared;
  },

  async get() {
    const { plugin } = await import("./plugin.js");
    return () => [plugin];
  },
};
