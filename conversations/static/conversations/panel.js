// The chat beside Studio's editor.

import { byId } from "../workflows/dom.js";
import { catchUp, saveChanges } from "../workflows/studio.js";
import { Chat } from "./chat.js";

const IS_OPEN = "chat:panel-is-open";

const panel = byId("chat-panel");
let announced = null;

const chat = new Chat({
  place: location.pathname,
  async beforeSending() {
    await catchUp(Number(announced));
    if (!(await saveChanges())) throw new Error("Your edits are not saved, so the agent would not see them.");
  },
  onStatus({ workflowVersion }) {
    if (workflowVersion && workflowVersion !== announced) catchUp(Number(workflowVersion));
    announced = workflowVersion;
  },
});

byId("chat-anew").onclick = () => chat.startAnew();
panel.open ||= sessionStorage.getItem(IS_OPEN) === "true";
panel.ontoggle = () => sessionStorage.setItem(IS_OPEN, panel.open);
