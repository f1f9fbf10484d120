// A run's page: follow the run, and load a step's details when it is opened.

import { byId, element, showFailure } from "./dom.js";
import { ask } from "./server.js";

const QUICKEST_POLL_MS = 500;
const SLOWEST_POLL_MS = 4000;

const run = byId("run").dataset;
const lastShown = new WeakMap();

/** Replace a part of the page, keeping open steps open and the focus where it is. */
function show(part, html) {
  if (lastShown.get(part) === html) return;
  lastShown.set(part, html);
  const focused = part.contains(document.activeElement) ? document.activeElement.id : "";
  const fresh = document.createRange().createContextualFragment(html);
  for (const old of part.querySelectorAll(":scope > details[open]")) {
    const now = fresh.getElementById(old.id);
    if (!now) continue;
    const hasChanged = old.dataset.stamp !== now.dataset.stamp;
    old.dataset.stamp = now.dataset.stamp;
    old.firstElementChild.replaceWith(now.firstElementChild);
    now.replaceWith(old);
    if (hasChanged) load(old);
  }
  // What a person has begun to type outlives the update.
  for (const form of part.querySelectorAll("[data-keep]")) fresh.getElementById(form.id)?.replaceWith(form);
  part.replaceChildren(fresh);
  byId(focused)?.focus({ preventScroll: true });
}

async function load(step) {
  const inside = step.lastElementChild;
  const request = (step.request = (step.request ?? 0) + 1);
  try {
    const { html } = await ask(step.dataset.url + (step.dataset.query ?? ""));
    if (request === step.request) show(inside, html);
  } catch (error) {
    lastShown.delete(inside);
    inside.replaceChildren(element("p", "notice wait", error.message));
  }
}

function reveal(hash) {
  const step = byId(hash.slice(1));
  if (!step?.matches("details.step")) return false;
  step.open = true;
  step.firstElementChild.focus();
  return true;
}

/** A link inside a step pages or filters that step's list, not the whole page. */
async function followLink(event) {
  const link = event.target.closest('a[href^="?"]');
  if (!link) return;
  const { search, hash } = new URL(link.getAttribute("href"), location);
  const step = link.closest("details.step");
  if (reveal(hash)) {
    event.preventDefault();
  } else if (step) {
    event.preventDefault();
    step.dataset.query = search;
    await load(step);
    reveal(hash);
  }
}

async function follow() {
  let [version, pause, isRunning] = [run.version, QUICKEST_POLL_MS, "running" in run];
  while (isRunning) {
    await new Promise((wake) => setTimeout(wake, pause));
    if (document.hidden) continue;
    pause = Math.min(pause * 1.5, SLOWEST_POLL_MS);
    const query = new URLSearchParams(location.search);
    query.set("since", version);
    try {
      const state = await ask(`${run.state}?${query}`);
      showFailure("");
      if (!state) continue;
      ({ version, isRunning } = state);
      pause = QUICKEST_POLL_MS;
      for (const [name, html] of Object.entries(state.parts)) show(byId(name), html);
    } catch (error) {
      showFailure(`This page is not up to date. ${error.message}`);
    }
  }
}

// A toggle event does not bubble.
byId("steps").addEventListener("toggle", ({ target }) => target.open && load(target), true);
byId("run").addEventListener("click", followLink);
reveal(location.hash);
follow();
