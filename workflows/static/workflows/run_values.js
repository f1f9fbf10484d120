// The values of the finished run that the author has chosen to see beside the steps.

import { byId, element, showFailure } from "./dom.js";
import { newestOnly } from "./server.js";

let steps = [];

const failed = (error) => byId("step-body").replaceChildren(element("p", "notice wait", error.message));
const askForStep = newestOnly((answer) => (byId("step-body").innerHTML = answer.html), failed);

export function enableRunValues(onChange) {
  const choice = byId("shown-run");
  if (!choice) return;
  const askForValues = newestOnly(
    (answer) => {
      steps = choice.value ? answer.steps : [];
      onChange();
    },
    (error) => showFailure(`The run's values cannot be shown. ${error.message}`),
  );
  choice.onchange = () => {
    steps = [];
    onChange();
    byId("run-link").hidden = !choice.value;
    byId("run-link").href = choice.selectedOptions[0].dataset.page ?? "";
    if (choice.value) askForValues(choice.value);
  };
  choice.onchange();
}

/** For each of a document's steps that ran: its line, and what to show there. */
export function runValuesOf({ name, steps: written }) {
  const ran = new Map(steps.filter(({ workflow }) => workflow === name).map((each) => [each.id, each]));
  return written.flatMap(({ id, line, digest }) => {
    const value = ran.get(id);
    return value ? [{ ...value, line, isChanged: value.digest !== digest, open: () => open(value) }] : [];
  });
}

/** The names of the fields that a document's steps gave. */
export const fieldsGivenIn = ({ name, steps: written }) =>
  steps.filter(({ workflow, id }) => workflow === name && written.some((each) => each.id === id)).flatMap(({ names }) => names);

function open({ id, url }) {
  byId("step-title").textContent = id;
  byId("step-body").replaceChildren(element("p", "quiet", "Loading…"));
  byId("step").showModal();
  askForStep(url);
}
