// The Chat page.

import { byId } from "../workflows/dom.js";
import { Chat } from "./chat.js";
import { hasKeyboard } from "./composer.js";

const chat = new Chat({
  onBegun: () => location.replace(`${chat.url}change/`),
  onDeleted() {
    history.replaceState(null, "", byId("chat").dataset.pages);
    byId("chat-title").textContent = "New conversation";
    document.querySelectorAll(".chat-main > header :is(p, a), #chat-list li:has([aria-current])").forEach((each) => each.remove());
  },
});
// A touch keyboard would come up over what there is to read.
if (hasKeyboard) chat.focus();

// On a phone the list is a drawer, and a link that only changes the list must leave it open.
const isDrawer = document.querySelector('[popovertarget="chat-list"]').checkVisibility();
if (isDrawer && new URLSearchParams(location.search).has("of")) byId("chat-list").showPopover();
