// What the editor offers. Fields and their values come from the language's JSON Schema.

import { fieldOf, outline } from "./outline.js";
import { pickedCompletion, startCompletion } from "./vendor/codemirror.js";

const IN_EXPRESSION = /(?<!\$)\$\{[^}]*$/;
const AT_KEY = /^ *(?:- +)*([\w.]*)$/;
const AT_VALUE = /^ *(?:- +)*[\w.]+: +([\w.-]*)$/;

/**
 * `language` is the page's table. `known()` gives what depends on the workflow: its `names`,
 * and its `steps`, each with its `id` and the `names` that only its children can read.
 */
export function completions(language, known) {
  return (context) => {
    const line = context.state.doc.lineAt(context.pos);
    const before = line.text.slice(0, context.pos - line.from);
    const [root, node] = outline(context.state.doc.toJSON(), line.number - 1);
    const offer = (typed, options) => ({ from: context.pos - typed.length, options, validFor: /^[\w.-]*$/ });

    const inside = before.match(IN_EXPRESSION)?.[0];
    if (inside) {
      const isQuoted = /["']/.test(inside.replace(/'[^']*'|"[^"]*"/g, ""));
      const step = stepAbove(context.state.doc, line.number);
      const typed = inside.match(/[^\s{(,]*$/)[0];
      return isQuoted ? null : offer(typed, namesFor(language, known(), step, inside.length - typed.length === 2));
    }
    if (!node) return null;
    const [key, value] = [before.match(AT_KEY)?.[1], before.match(AT_VALUE)?.[1]];
    if (key !== undefined && (key || context.explicit)) return offer(key, keysFor(language, node));
    return value === undefined ? null : offer(value, valuesFor(language, root, node));
  };
}

function namesFor(language, known, stepId, isWhole) {
  const own = known.steps.find(({ id }) => id === stepId)?.names ?? [];
  const names = new Set([...own, ...language.names, ...known.names]);
  const closed = (name) => (view, completion, from, to) => {
    const isClosed = /^[^{]*\}/.test(view.state.sliceDoc(to, view.state.doc.lineAt(to).to));
    insert(view, completion, from, to, isWhole && !isClosed ? `${name}}` : name);
  };
  return [
    ...[...names].map((name) => ({ label: name, apply: closed(name), boost: own.includes(name) ? 2 : 1 })),
    ...language.functions.map((name) => ({ label: name, detail: "function", apply: andMore(`${name}(`) })),
  ];
}

function keysFor(language, node) {
  const isTaken = (key) => language.onlyInFiles.includes(key) || node.parent.children.some((each) => each !== node && each.key === key);
  const offered = new Map();
  for (const shape of shapesOf(language.schema, node.parent)) {
    for (const [key, { doNotSuggest, description }] of Object.entries(shape.properties ?? {})) {
      if (doNotSuggest || isTaken(key)) continue;
      offered.set(key, { label: key, info: plainWords(description), apply: node.key ? key : andMore(`${key}: `) });
    }
  }
  return [...offered.values()];
}

function valuesFor(language, root, node) {
  if (node.parent.key === "branches" || language.jumps[node.parent.key] === node.key) {
    const ids = (fieldOf(root, "steps")?.children ?? []).map((step) => fieldOf(step, "id")?.value);
    return ids.filter(Boolean).map((label) => ({ label }));
  }
  return shapesOf(language.schema, node).flatMap((shape) => {
    const words = shape.const ? [shape.const] : (shape.enum ?? shape.examples ?? []);
    return words.map((label) => ({ label, info: plainWords(shape.description) }));
  });
}

/** Every part of the schema that applies to a node. */
function shapesOf(schema, node) {
  const spread = (shape) => {
    if (!shape) return [];
    if (shape.$ref) return spread(schema.definitions[shape.$ref.split("/").at(-1)]);
    const conditional = shape.if && holds(shape.if, node) ? [shape.then] : [];
    return [shape, ...[...(shape.allOf ?? []), ...(shape.anyOf ?? []), ...conditional].flatMap(spread)];
  };
  if (!node.parent) return spread(schema);
  const own = (shape) => (node.key === "-" ? shape.items : shape.properties?.[node.key]);
  return shapesOf(schema, node.parent).map(own).flatMap(spread);
}

function holds({ anyOf, required = [], properties = {}, enum: words }, node) {
  return (
    (anyOf?.some((each) => holds(each, node)) ?? true) &&
    (words?.includes(node.value.toLowerCase()) ?? true) &&
    required.every((key) => fieldOf(node, key)) &&
    Object.entries(properties).every(([key, shape]) => !fieldOf(node, key) || holds(shape, fieldOf(node, key)))
  );
}

/** The id of the step that holds a line, which may be inside a block of text. */
function stepAbove(doc, number) {
  const starts = (line) => /^ *- +[\w.]+:/.test(line);
  const lines = doc.toJSON();
  let [, node] = outline(lines, lines.slice(0, number).findLastIndex(starts));
  while (node?.parent?.parent?.parent) node = node.parent;
  return fieldOf(node, "id")?.value;
}

function insert(view, completion, from, to, text) {
  const selection = { anchor: from + text.length };
  const annotations = pickedCompletion.of(completion);
  view.dispatch({ changes: { from, to, insert: text }, selection, annotations, userEvent: "input.complete" });
}

/** Insert the text, and go on to offer what can follow it. */
const andMore = (text) => (view, completion, from, to) => {
  insert(view, completion, from, to, text);
  startCompletion(view);
};

const plainWords = (description) => description?.replaceAll("`", "");
