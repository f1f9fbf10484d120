// A reason that is being typed outlasts a reload, and so signing in again.

import { byId } from "../workflows/dom.js";

const nameOf = (box) => `chat:${byId("chat").dataset.person}:${box.id}`;

export function keepReason({ target: box }) {
  if (box.name === "reason") sessionStorage.setItem(nameOf(box), box.value);
}

export function forgetReason(form) {
  if (form?.elements.reason) sessionStorage.removeItem(nameOf(form.elements.reason));
}

export function restoreReasons() {
  for (const box of byId("chat").querySelectorAll("[name=reason]")) {
    const kept = sessionStorage.getItem(nameOf(box));
    if (box.value || !kept) continue;
    box.value = kept;
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
}
