// The box in which a person writes. Its text stays until the server has accepted it.

import { byId } from "../workflows/dom.js";

// A touch keyboard has no Shift+Enter.
export const hasKeyboard = matchMedia("(pointer: fine)").matches;

export class Composer {
  #form = byId("chat-composer");
  #box = byId("chat-message");
  #isSending = false;
  #keptAs;
  #send;

  /** `send` resolves to whether the text was accepted. */
  constructor(send) {
    this.#send = send;
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.submit();
    };
    this.#box.oninput = () => this.#keep();
    this.#box.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard) return;
      event.preventDefault();
      // A key still held from pressing a button repeats here, once the focus has come back.
      if (!event.repeat) this.#form.requestSubmit();
    };
  }

  /** Keep what is typed under this name, for as long as the tab is open. */
  keepAs(name) {
    if (this.#keptAs) sessionStorage.removeItem(this.#keptAs);
    this.#keptAs = name;
    this.#box.value ||= sessionStorage.getItem(name) ?? "";
    this.#keep();
  }

  focus() {
    this.#box.focus({ preventScroll: true });
  }

  /** The arguments go to `send`, after the text. */
  async submit(...more) {
    const text = this.#box.value;
    if (this.#isSending || !text.trim()) return;
    this.#form.ariaBusy = this.#isSending = true;
    const isAccepted = await this.#send(text, ...more);
    this.#form.ariaBusy = this.#isSending = false;
    // The person may have typed on meanwhile.
    if (isAccepted && this.#box.value.startsWith(text)) {
      this.#box.value = this.#box.value.slice(text.length);
      this.#keep();
    }
  }

  #keep() {
    if (this.#box.value) sessionStorage.setItem(this.#keptAs, this.#box.value);
    else sessionStorage.removeItem(this.#keptAs);
  }
}
