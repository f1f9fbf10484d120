// JSON requests from a page to the server.

export const SIGNED_OUT = "You are signed out. Sign in again in another tab.";

/** Resolves to the JSON answer, or to null for a 204. Throws an Error worded for a person. */
export const ask = async (url, body, signal) => answerOf(await send(url, body, signal));

export async function send(url, body, signal) {
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "";
  const headers = { "Content-Type": "application/json", "X-CSRFToken": token };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  const response = await fetch(url, { ...options, signal }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.redirected) throw new Error(SIGNED_OUT);
  return response;
}

/** A refusal is thrown with its document as the `cause`. */
export async function answerOf(response) {
  if (response.status === 204) return null;
  const answer = await response.json().catch(() => null);
  if (answer?.code) throw new Error(`${answer.message} ${answer.next_action}`, { cause: answer });
  if (!answer) throw new Error(`The server answered ${response.status} ${response.statusText}.`);
  return answer;
}

/** Makes an `ask` that drops an answer, or a failure, once a later question has been asked. */
export function newestOnly(onAnswer, onFailure) {
  let asked = 0;
  return async (url, body) => {
    const request = ++asked;
    let answer;
    try {
      answer = await ask(url, body);
    } catch (error) {
      if (request === asked) onFailure(error);
      return;
    }
    if (request === asked) onAnswer(answer);
  };
}
