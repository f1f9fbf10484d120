// One conversation: send what the person says and decides, and show what the server makes of it.

import { byId, element } from "../workflows/dom.js";
import { ask } from "../workflows/server.js";
import { command, explain, newRequestId, patience } from "./commands.js";
import { Composer, hasKeyboard } from "./composer.js";
import { Feed } from "./feed.js";
import { Log } from "./log.js";
import { Options } from "./options.js";
import { parse, patch } from "./patch.js";
import { forgetReason, keepReason, restoreReasons } from "./reasons.js";

const IDLE = '<div id="chat-status"></div>';

const page = byId("chat").dataset;
const status = byId("chat-status").dataset;

export class Chat {
  #log = new Log();
  #feed = new Feed(() => this.#look());
  #composer = byId("chat-composer") && new Composer((...said) => this.#say(...said));
  #hooks;
  #options;
  #keptAs;
  #resumedAt = null;
  #requestIds = new Map();
  /** The approval or plan that the typed message would withdraw. */
  #atStake = null;

  /** `beforeSending` may throw to keep a message back. What is typed is kept by `place`. */
  constructor(hooks) {
    this.#hooks = hooks;
    byId("chat").onclick = (event) => this.#onClick(event);
    byId("chat").oninput = keepReason;
    byId("chat-withdraw-yes")?.addEventListener("click", (event) => this.#confirmWithdrawing(event, true));
    byId("chat-withdraw-no")?.addEventListener("click", (event) => this.#confirmWithdrawing(event, false));
    this.#options = byId("chat-options") && new Options(hooks.place ?? "");
    this.#switchTo(page.conversation);
    this.#follow();
  }

  get url() {
    return `${page.pages}${page.conversation}/`;
  }

  startAnew() {
    this.#switchTo("");
    this.#unanswered = null;
    this.#log.clear();
    showStatus(IDLE);
    show("chat-failure", "");
    show("chat-offline", "");
    this.#follow();
    this.focus();
  }

  focus() {
    this.#composer?.focus();
  }

  #switchTo(conversationId) {
    page.conversation = conversationId;
    this.#keptAs = `chat:${page.person}:${this.#hooks.place ?? conversationId}`;
    this.#composer?.keepAs(this.#keptAs);
  }

  get #unanswered() {
    return JSON.parse(sessionStorage.getItem(`${this.#keptAs}:unanswered`));
  }

  set #unanswered(message) {
    sessionStorage.setItem(`${this.#keptAs}:unanswered`, JSON.stringify(message));
  }

  // Showing

  async #look() {
    if (!page.conversation) return;
    const { url } = this;
    const query = new URLSearchParams([["since", status.version ?? ""], ...this.#log.query]);
    let news;
    try {
      news = await ask(`${url}news/?${query}`, null, patience());
    } catch (error) {
      if (url !== this.url) return;
      if (error.cause?.code !== "CONVERSATION_NOT_FOUND") {
        return show("chat-offline", `This is not up to date. ${explain(error)}`);
      }
      this.startAnew();
      this.#hooks.onDeleted?.();
      return show("chat-offline", "This conversation has been deleted.");
    }
    if (url !== this.url) return;
    show("chat-offline", "");
    if (news) {
      showStatus(news.status);
      showCounts(news.counts);
      this.#log.update(news.turns);
      if (!status.version) this.#feed.refresh();
    }
    this.#follow();
  }

  #follow() {
    const events = `/api/chat/conversations/${page.conversation}/events?turnId=${status.followed}`;
    this.#feed.listen(status.followed && events, status.sequence);
    this.#hooks.onStatus?.(status);
    this.#showStake();
    restoreReasons();
    // Once for each place. If a fresh credential gets it no further, the person has the button.
    if (status.parkedAt && status.parkedAt !== this.#resumedAt) {
      this.#resumedAt = status.parkedAt;
      this.#attempt(() => this.#send({ type: "task.resume" }));
    }
  }

  #showStake() {
    if (this.#composer) byId("chat-withdraw").hidden = this.#atStake !== status.pending;
  }

  // Acting

  async #say(text, mayWithdraw = []) {
    const isAccepted = await this.#attempt(async () => {
      await this.#hooks.beforeSending?.();
      // A message that got no answer may have arrived. Sent again as it was, it counts once.
      if (this.#unanswered?.text !== text) this.#unanswered = { text, body: this.#message(text, mayWithdraw) };
      const { conversationId } = await command(this.#unanswered.body).catch((error) => {
        if (error.cause) this.#unanswered = null;
        throw error;
      });
      this.#unanswered = null;
      if (page.conversation) return;
      this.#options.forget();
      this.#switchTo(conversationId);
      this.#hooks.onBegun?.();
    }, "Your message is still here.");
    if (isAccepted) this.#log.showEnd();
    return isAccepted;
  }

  #confirmWithdrawing({ detail: clicks }, isConfirmed) {
    // The question can open under the pointer, between the halves of a double click on Steer.
    if (clicks > 1) return;
    const confirmed = this.#atStake;
    this.#atStake = null;
    this.#showStake();
    if (isConfirmed) this.#composer.submit([confirmed]);
    this.#log.showEnd();
    this.#refocus();
  }

  #message(text, mayWithdraw) {
    const ids = { conversationId: page.conversation || undefined, clientRequestId: newRequestId() };
    if (status.turn) return { type: "task.steer", turnId: status.turn, instruction: text, mayWithdraw, ...ids };
    return { type: "text", prompt: text, ...ids, ...(page.conversation ? {} : this.#options.chosen) };
  }

  async #onClick({ target, detail: clicks }) {
    const button = target.closest("[data-command], [data-earlier]");
    // The second half of a double click could land on a button that has just moved there.
    if (!button || clicks > 1 || button.closest("[aria-busy=true]")) return;
    const answered = button.closest(".gateway") ?? button;
    answered.ariaBusy = true;
    await this.#attempt(() => (button.dataset.earlier ? this.#log.showEarlier(button) : this.#decide(button)));
    answered.ariaBusy = null;
  }

  async #decide(button) {
    if (button.form?.reportValidity() === false) return;
    if ("asksTheAgent" in button.dataset) await this.#hooks.beforeSending?.();
    const typed = button.form ? Object.fromEntries(new FormData(button.form)) : {};
    await this.#send({ ...typed, ...JSON.parse(button.dataset.command) });
    forgetReason(button.form);
    this.#log.showEnd();
    this.#refocus();
  }

  /** The pressed button is about to go, and the focus would go with it. */
  #refocus() {
    (hasKeyboard && this.#composer ? this.#composer : byId("chat-log")).focus();
  }

  /** Until the page shows a change, the same press is the same request, and counts once. */
  #send(body) {
    const press = JSON.stringify([status.version, body]);
    if (!this.#requestIds.has(press)) this.#requestIds.set(press, newRequestId());
    return command({ conversationId: page.conversation, clientRequestId: this.#requestIds.get(press), ...body });
  }

  async #attempt(action, consolation = "") {
    show("chat-failure", "");
    try {
      await action();
      return true;
    } catch (error) {
      if (error.cause?.code === "CHAT_DECISION_PENDING") this.#atStake = error.cause.details.pendingId;
      else show("chat-failure", `${explain(error)} ${consolation}`);
      return false;
    } finally {
      this.#feed.refresh();
    }
  }
}

function showStatus(html) {
  patch(byId("chat-status"), parse(html).firstElementChild);
}

function showCounts(counts) {
  for (const link of document.querySelectorAll(".top nav a")) {
    const count = counts[link.pathname];
    const badge = count ? [" ", element("span", "count", count)] : [];
    if (count !== Number(link.firstElementChild?.textContent ?? 0)) {
      link.replaceChildren(link.firstChild.data.trim(), ...badge);
    }
  }
}

function show(id, message) {
  if (byId(id).textContent !== message) byId(id).textContent = message;
  byId(id).hidden = !message;
}
