// Where a new step goes. It reads lines, not YAML, so it also works on a draft that does not parse.

import { indentOf } from "./outline.js";

/** Insert after the step that contains the caret, or else after the last one. */
export function insertStep(editor, step) {
  let lines = editor.text.split("\n");
  const caretLine = editor.text.slice(0, editor.caret).split("\n").length - 1;
  const endOf = (index) => lines.slice(0, index + 1).join("\n").length;

  let heading = lines.findIndex((line) => line.startsWith("steps:"));
  if (heading < 0) {
    heading = lines.length;
    editor.replace(editor.text.length, editor.text.length, "\nsteps:");
  } else if (/^steps: *\[ *\]/.test(lines[heading])) {
    editor.replace(endOf(heading) - lines[heading].length, endOf(heading), "steps:");
  }
  lines = editor.text.split("\n");

  const firstAfter = (index, test) => {
    const found = lines.findIndex((line, at) => at > index && test(line));
    return found < 0 ? lines.length : found;
  };
  const isItem = (line) => /^ *-( |$)/.test(line);
  const end = firstAfter(heading, (line) => /^[^\s#-]/.test(line));
  const first = firstAfter(heading, isItem);
  const depth = first < end ? indentOf(lines[first]) : 2;
  const following = firstAfter(caretLine, (line) => isItem(line) && indentOf(line) === depth);
  let last = (caretLine >= first ? Math.min(following, end) : end) - 1;
  const isBetweenSteps = (line) => !line.trim() || (/^ *#/.test(line) && indentOf(line) <= depth);
  while (isBetweenSteps(lines[last])) last--;

  const indented = withFreeId(step, editor.text).trimEnd().replace(/^/gm, " ".repeat(depth));
  editor.replace(endOf(last), endOf(last), `\n\n${indented}`);
  editor.goTo(last + 3, depth + "- id: ".length + 1);
}

function withFreeId(step, text) {
  const taken = new Set([...text.matchAll(/\bid: *["']?(\w+)/g)].map((match) => match[1]));
  return step.replace(/(?<=^- id: )\w+/, (id) => {
    let free = id;
    for (let number = 2; taken.has(free); number++) free = `${id}_${number}`;
    return free;
  });
}
