// What the editor draws over its text. None of it is part of the text, and all of it is drawn as text.

import { element } from "./dom.js";
import { Decoration, EditorView, MatchDecorator, StateEffect, StateField, ViewPlugin, WidgetType } from "./vendor/codemirror.js";

const TOKEN = /^(\$\{[^}]*\}|[^\s:,]+|.)/u;

class Note extends WidgetType {
  /** `key` says whether two notes look the same. */
  constructor(key, make) {
    super();
    Object.assign(this, { key: JSON.stringify(key), make });
  }

  eq(other) {
    return other.key === this.key;
  }

  toDOM() {
    return this.make();
  }
}

/** A set of decorations that moves with the text until it is replaced. */
function layer(decorate) {
  const replace = StateEffect.define();
  const field = StateField.define({
    create: () => Decoration.none,
    update: (set, { effects, changes }) => effects.find((each) => each.is(replace))?.value ?? set.map(changes),
    provide: (own) => EditorView.decorations.from(own),
  });
  const show = (view, items) => {
    const { doc } = view.state;
    const ranges = items.flatMap((item) => decorate(doc.line(Math.min(item.line, doc.lines)), item));
    view.dispatch({ effects: replace.of(Decoration.set(ranges, true)) });
  };
  return { field, show };
}

/** The server counts columns in code points, from 1. */
export const positionIn = (line, column) => line.from + [...line.text].slice(0, column - 1).join("").length;

export const problems = layer((line, { column, severity, message, fix }) => {
  const from = positionIn(line, column ?? line.text.search(/\S|$/) + 1);
  const to = from + (line.text.slice(from - line.from).match(TOKEN)?.[0].length ?? 0);
  const widget = new Note([severity, message, fix], () => {
    const note = element("div", `problem-note ${severity}`, `${message} `, element("strong", "", fix ?? ""));
    // A screen reader has the list below the editor.
    return Object.assign(note, { ariaHidden: "true" });
  });
  return [
    Decoration.line({ class: severity }).range(line.from),
    ...(to > from ? [Decoration.mark({ class: `problem-mark ${severity}` }).range(from, to)] : []),
    Decoration.widget({ widget, block: true, side: 1 }).range(line.to),
  ];
});

export const idNames = layer((line, { name }) => {
  const widget = new Note(name, () => element("bdi", "id-name", name));
  return [Decoration.widget({ widget, side: 1 }).range(line.to)];
});

export const runValues = layer((line, { id, url, state, tone, preview, isChanged, open }) => {
  const widget = new Note([url, isChanged], () => {
    const label = isChanged ? `${state}, before it was edited` : state;
    const button = element("button", `run-value ${tone}`, element("b", "", label), " ", element("bdi", "", preview));
    return Object.assign(button, { title: `What ${id} received and gave in the run`, onclick: open });
  });
  return [Decoration.widget({ widget, side: 1 }).range(line.to)];
});

const expression = new MatchDecorator({
  regexp: /(?<!\$)\$\{[^{}]+\}|\{\{(?:(?!\{\{).)*?\}\}/g,
  decoration: Decoration.mark({ class: "expression" }),
});

export const expressions = ViewPlugin.define(
  (view) => ({
    marks: expression.createDeco(view),
    update(update) {
      this.marks = expression.updateDeco(update, this.marks);
    },
  }),
  { decorations: (plugin) => plugin.marks },
);
