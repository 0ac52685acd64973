// The page's end of a lab's channel: see core/view.py. It sends one request at a time and waits for
// its answer, so a drag builds no queue in the kernel, and a kernel that is silent is noticed.

const PATIENCE_MS = 3000;
const GONE = ["dead", "restarting", "autorestarting"];

class Connection {
  /** `onChange()` is called when `state` or `frame` may have changed, `onAnswer` with each answer. */
  constructor(channel, { onChange, onAnswer }) {
    Object.assign(this, { channel, onChange, onAnswer, queue: [], pending: null, cleanups: [] });
    Object.assign(this, { gone: !channel.comm_live, offline: false, overdue: false, timer: null });
    this.listen("change:frame change:status", () => this.heard());
    this.listen("change:answer", () => this.answered(channel.get("answer")));
    this.listen("comm_live_update", () => channel.comm_live || this.lose());
    this.listen("comm:close", () => this.lose());
    this.followKernel(channel.widget_manager.kernel);
  }

  get frame() {
    return this.channel.get("frame");
  }

  /** "gone", "offline", "overdue", "busy" or "idle". Only the reader's own requests count. */
  get state() {
    if (this.gone || this.offline) return this.gone ? "gone" : "offline";
    if (!this.isWaiting((request) => !request.quiet)) return "idle";
    return this.overdue ? "overdue" : "busy";
  }

  isWaiting(test) {
    return [...(this.pending?.requests ?? []), ...this.queue].some(test);
  }

  /** A request replaces the last in the queue if both have the same `replaces`. */
  request(message, options = {}) {
    if (this.gone) return;
    if (options.replaces && this.queue.at(-1)?.replaces === options.replaces) this.queue.pop();
    this.queue.push({ message, ...options });
    if (this.overdue) this.greet();
    this.next();
  }

  /**
   * Ask for any frame that we have missed. The kernel answers in order, so the answer to this
   * also ends the wait for an earlier request, if that one's answer was lost.
   */
  greet() {
    const hello = { message: { action: "hello", number: this.frame.number }, quiet: true };
    this.send(hello, this.pending ?? { ids: [], requests: [] });
  }

  next() {
    while (!this.pending && this.queue.length) {
      const request = this.queue.shift();
      if (request.isStillMeant?.() ?? true) this.send(request);
    }
    if (!this.pending && this.frame.tick) this.send({ message: { action: "act", name: "tick" }, quiet: true });
    this.onChange();
  }

  send(request, earlier = { ids: [], requests: [] }) {
    if (this.gone) return;
    const id = uniqueId();
    this.pending = { ids: [...earlier.ids, id], requests: [...earlier.requests, request] };
    if (!earlier.ids.length) this.wait();
    try {
      this.channel.send({ ...request.message, id }, {}, request.buffers ?? []);
    } catch {
      this.lose(); // JupyterLab throws once the kernel has been shut down
    }
  }

  wait() {
    clearTimeout(this.timer);
    this.overdue = false;
    this.timer = setTimeout(() => {
      this.overdue = Boolean(this.pending);
      this.onChange();
    }, PATIENCE_MS);
  }

  heard() {
    if (this.pending?.requests.every((request) => !request.quiet)) this.wait();
    this.next();
  }

  answered(answer) {
    if (!this.pending?.ids.includes(answer.id)) return; // it is for another view of this lab
    Object.assign(this, { pending: null, overdue: false });
    clearTimeout(this.timer);
    this.next();
    this.onAnswer(answer);
  }

  lose() {
    Object.assign(this, { gone: true, queue: [], pending: null });
    this.onChange();
  }

  /** JupyterLab says when its kernel goes. Elsewhere, a request becomes overdue. */
  followKernel(kernel) {
    const connect = (signal, slot) => {
      signal?.connect(slot);
      this.cleanups.push(() => signal?.disconnect(slot));
    };
    connect(kernel?.disposed, () => this.lose());
    connect(kernel?.statusChanged, (_, status) => GONE.includes(status) && this.lose());
    connect(kernel?.connectionStatusChanged, (_, status) => {
      this.offline = status !== "connected";
      if (!this.offline) this.greet();
      this.onChange();
    });
  }

  listen(events, callback) {
    this.channel.on(events, callback);
    this.cleanups.push(() => this.channel.off(events, callback));
  }

  close() {
    clearTimeout(this.timer);
    for (const cleanup of this.cleanups) cleanup();
  }
}
