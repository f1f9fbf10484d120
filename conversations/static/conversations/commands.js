// Commands go through the public API, as any client's do.

import { answerOf, send, SIGNED_OUT } from "../workflows/server.js";

// What these advise is for a program. The page shows what can be done instead.
const ADVICE_FOR_PROGRAMS = /^(CHAT_|CONVERSATION_|ACTIVE_TURN_|invalid_arguments$)/;
const FIELD_NAME = /^`\w+`: /;
const PATIENCE_MS = 20_000;

/** A request that hangs would hold up every later one. */
export const patience = () => AbortSignal.timeout(PATIENCE_MS);

/** Resolves, once the command is accepted, to a document with its `conversationId`. */
export async function command(body) {
  const response = await send("/api/chat", body, patience());
  if (response.status === 401) throw new Error(SIGNED_OUT);
  const isStream = response.headers.get("Content-Type") === "text/event-stream";
  return isStream ? firstEvent(response) : answerOf(response);
}

/** The log follows the turn by itself, the same way after a reload as now. */
async function firstEvent(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [received, data] = ["", null];
  while (!(data = received.match(/^data: ([^\n]*)\n/m))) {
    const { done, value } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Error("The connection was lost.");
    received += value;
  }
  reader.cancel().catch(() => {});
  return JSON.parse(data[1]);
}

export function explain({ message, cause: refusal }) {
  return ADVICE_FOR_PROGRAMS.test(refusal?.code) ? refusal.message.replace(FIELD_NAME, "") : message;
}

/** `crypto.randomUUID` is missing from a page served without TLS. */
export const newRequestId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
