// A new conversation's options. They are kept as its first message is, which must not come back
// from signing in again without its plan gate.

import { byId } from "../workflows/dom.js";

export class Options {
  #form = byId("chat-options");
  #keptAs;

  constructor(place) {
    this.#keptAs = `chat:${byId("chat").dataset.person}:${place}:options`;
    this.#form.onsubmit = (event) => event.preventDefault();
    this.#form.onchange = () => sessionStorage.setItem(this.#keptAs, JSON.stringify(this.#fields));
    const kept = JSON.parse(sessionStorage.getItem(this.#keptAs));
    if (kept) for (const input of this.#form.querySelectorAll("input")) input.checked = kept[input.name] === input.value;
  }

  get chosen() {
    const fields = this.#fields;
    return { ...fields, planGate: fields.profile === "services" && "planGate" in fields };
  }

  forget() {
    sessionStorage.removeItem(this.#keptAs);
  }

  get #fields() {
    return Object.fromEntries(new FormData(this.#form));
  }
}
