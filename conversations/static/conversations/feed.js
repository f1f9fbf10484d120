// Knowing when to look again: at once when the turn's stream has an event, and now and then anyway.

const POLL_MS = 3000;

export class Feed {
  #look;
  #stream = null;
  #path = "";
  #isLooking = false;
  #isBehind = false;

  constructor(look) {
    this.#look = look;
    setInterval(() => document.hidden || this.refresh(), POLL_MS);
    // A browser has few connections to a server, and hidden tabs must not hold them all.
    document.addEventListener("visibilitychange", () => (document.hidden ? this.listen() : this.refresh()));
  }

  /** One look at a time, so that an old answer cannot come after a new one. */
  async refresh() {
    this.#isBehind = true;
    if (this.#isLooking) return;
    this.#isLooking = true;
    try {
      while (this.#isBehind) {
        this.#isBehind = false;
        await this.#look();
      }
    } finally {
      this.#isLooking = false;
    }
  }

  /** Without a path, stop listening. */
  listen(path = "", after = 0) {
    if (path === this.#path && this.#stream?.readyState !== EventSource.CLOSED) return;
    this.#stream?.close();
    this.#path = document.hidden ? "" : path;
    this.#stream = this.#path ? new EventSource(`${path}&after=${after}`) : null;
    this.#stream?.addEventListener("message", () => this.refresh());
  }
}
