// The turns on the page. The server draws them, and this puts them in place.

import { byId, element } from "../workflows/dom.js";
import { ask } from "../workflows/server.js";
import { parse, patch } from "./patch.js";

const NEAR_THE_END_PX = 48;
const MARGIN_PX = 12;

export class Log {
  #view = byId("chat-log");
  #turns = byId("chat-turns");
  #isAtEnd = true;
  #lastQuestion = null;

  constructor() {
    this.#view.onscroll = () => this.#noteScroll();
    byId("chat-latest").onclick = () => {
      this.showEnd();
      this.#view.focus();
    };
    // A toggle event does not bubble.
    this.#turns.addEventListener("toggle", (event) => this.#onToggle(event.target), true);
    new ResizeObserver(() => this.#keepUp()).observe(this.#view);
  }

  /** Which turns to ask the server for. */
  get query() {
    const watched = [...this.#turns.querySelectorAll("[data-may-change]")];
    return [
      ["after", this.#turns.lastElementChild?.dataset.number ?? 0],
      ...watched.map((turn) => ["watch", turn.dataset.number]),
    ];
  }

  update(html) {
    for (const fresh of [...parse(html).children]) {
      const old = byId(fresh.id);
      const hasJustEnded = (!old || "open" in old.dataset) && !("open" in fresh.dataset);
      if (old) patch(old, fresh);
      else this.#turns.append(fresh);
      if (hasJustEnded) announce(old ?? fresh);
    }
    this.#turns.querySelectorAll("details[open]").forEach(loadDetails);
    this.#keepUp();
  }

  async showEarlier(button) {
    const { html } = await ask(button.dataset.earlier);
    if (!button.isConnected) return;
    const fromEnd = this.#view.scrollHeight - this.#view.scrollTop;
    button.replaceWith(parse(html));
    this.#view.scrollTop = this.#view.scrollHeight - fromEnd;
    this.#view.focus({ preventScroll: true });
  }

  showEnd() {
    this.#isAtEnd = true;
    this.#view.scrollTop = this.#turns.firstElementChild ? this.#view.scrollHeight : 0;
  }

  clear() {
    this.#turns.replaceChildren();
    this.#noteScroll();
  }

  /** Follow what is new, but not past the start of a question: it is to be read from the top. */
  #keepUp() {
    if (!this.#isAtEnd) return;
    this.showEnd();
    const question = this.#turns.querySelector("[data-open] > .asks");
    if (!question || question === this.#lastQuestion) return;
    this.#lastQuestion = question;
    this.#view.scrollTop = Math.min(this.#view.scrollTop, question.offsetTop - MARGIN_PX);
    this.#noteScroll();
  }

  async #onToggle(details) {
    await loadDetails(details);
    this.#noteScroll();
  }

  #noteScroll() {
    const { scrollHeight, scrollTop, clientHeight } = this.#view;
    const isEmpty = !this.#turns.firstElementChild;
    this.#isAtEnd = isEmpty || scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PX;
    byId("chat-latest").hidden = this.#isAtEnd;
  }
}

/** Arguments and results can be large, so they come when unfolded, and again if the step moves. */
async function loadDetails(details) {
  const { url, stamp } = details.dataset;
  if (!url || !details.open || details.loaded === stamp) return;
  details.loaded = stamp;
  const inside = details.lastElementChild;
  try {
    const { html } = await ask(url);
    if (details.loaded === stamp) inside.innerHTML = html;
  } catch (error) {
    details.loaded = null;
    inside.replaceChildren(element("p", "notice wait", error.message));
  }
}

/** For a screen reader. The model's words come last, so that they cannot pass for the gateway's. */
function announce(turn) {
  const parts = [".gateway > :is(h3, p), .ending", ".reply > *"].flatMap((whose) => [...turn.querySelectorAll(whose)]);
  byId("chat-announcer").textContent = [...parts].map((part) => part.innerText).join("\n");
}
