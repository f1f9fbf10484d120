// One YAML document in CodeMirror.

import { expressions, idNames, positionIn, problems, runValues } from "./annotations.js";
import { element } from "./dom.js";
import { indentOf } from "./outline.js";
import * as cm from "./vendor/codemirror.js";

const INDENT = "  ";
const UNTIL_THE_NEXT_KEY_MS = 3_600_000;
const savedElsewhere = cm.Annotation.define();

const colours = cm.tagHighlighter([
  { tag: cm.tags.propertyName, class: "key" },
  { tag: [cm.tags.string, cm.tags.labelName], class: "string" },
  { tag: cm.tags.comment, class: "comment" },
]);

export class Editor {
  #view;

  constructor({ text, label, isReadOnly, onChange, complete }) {
    this.element = element("div", "editor");
    const described = isReadOnly ? {} : { "aria-describedby": "keys" };
    const isTyped = ({ docChanged, transactions }) => docChanged && !transactions[0].annotation(savedElsewhere);
    this.#view = new cm.EditorView({
      doc: text,
      parent: this.element,
      root: document,
      extensions: [
        isReadOnly ? cm.EditorState.readOnly.of(true) : editing(complete),
        cm.keymap.of([...cm.defaultKeymap, ...cm.searchKeymap]),
        cm.search({ top: true }),
        cm.lineNumbers(),
        cm.highlightSpecialChars({ addSpecialChars: /[\u00a0\u202a-\u202e\u2066-\u2069]/ }),
        cm.EditorView.lineWrapping,
        cm.EditorView.contentAttributes.of({ "aria-label": label, ...described }),
        cm.EditorView.updateListener.of((update) => isTyped(update) && onChange()),
        cm.yamlLanguage,
        cm.syntaxHighlighting(colours),
        cm.Prec.highest(expressions),
        [idNames.field, runValues.field, problems.field],
      ],
    });
  }

  get text() {
    return this.#view.state.doc.toString();
  }

  /** Replace the text with a version saved elsewhere, without moving the focus. */
  set text(text) {
    const { state } = this.#view;
    const insert = state.toText(text);
    if (insert.eq(state.doc)) return;
    this.#view.dispatch({
      changes: { from: 0, to: state.doc.length, insert },
      selection: { anchor: Math.min(this.caret, insert.length) },
      annotations: [savedElsewhere.of(true), cm.isolateHistory.of("full")],
    });
  }

  get caret() {
    return this.#view.state.selection.main.from;
  }

  replace(from, to, insert) {
    this.#view.dispatch({ changes: { from, to, insert }, selection: { anchor: from + insert.length } });
  }

  goTo(number, column = 1) {
    const { doc } = this.#view.state;
    const anchor = positionIn(doc.line(Math.min(number, doc.lines)), column);
    this.#view.dispatch({ selection: { anchor }, effects: cm.EditorView.scrollIntoView(anchor, { yMargin: 120 }) });
    this.#view.focus();
  }

  mark(found) {
    problems.show(this.#view, found.filter((each) => each.line));
  }

  showIdNames(names) {
    idNames.show(this.#view, names);
  }

  showRunValues(values) {
    runValues.show(this.#view, values);
  }

  remove() {
    this.#view.destroy();
    this.element.remove();
  }
}

function editing(complete) {
  return [
    cm.history(),
    cm.Prec.highest(cm.keymap.of([{ key: "Escape", run: letTabLeave }])),
    cm.EditorView.domEventObservers({ focus: (_, view) => view.setTabFocusMode(false) }),
    cm.EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
    cm.autocompletion({ override: [complete], icons: false }),
    cm.keymap.of([
      { key: "Tab", run: (view) => cm.acceptCompletion(view) || indent(view), shift: cm.indentLess },
      { key: "Enter", run: breakLine },
      ...cm.historyKeymap,
    ]),
  ];
}

/** CodeMirror's own allows two seconds, and not if the same press closed something. */
function letTabLeave(view) {
  cm.closeCompletion(view) || cm.closeSearchPanel(view);
  view.setTabFocusMode(UNTIL_THE_NEXT_KEY_MS);
  return true;
}

function type(view, text) {
  view.dispatch(view.state.replaceSelection(text), { scrollIntoView: true, userEvent: "input" });
  return true;
}

/** Left to itself, Chromium keeps the replaced text's colour in an inline style, against the policy. */
function typeOverSelection({ inputType, data, cancelable }, view) {
  const isTyping = inputType === "insertText" && data && cancelable;
  return Boolean(isTyping) && !view.state.selection.main.empty && type(view, data);
}

const indent = (view) => (view.state.selection.main.empty ? type(view, INDENT) : cm.indentMore(view));

/** The new line starts under the last one's key, and further in if that key opens something. */
function breakLine(view) {
  const { from } = view.state.selection.main;
  const line = view.state.sliceDoc(view.state.doc.lineAt(from).from, from);
  const depth = line.match(/^ *- +(?=[\w.]+:)/)?.[0].length ?? indentOf(line);
  const opens = /:( [|>][-+]?)?$/.test(line.trimEnd());
  return type(view, `\n${" ".repeat(depth)}${opens ? INDENT : ""}`);
}
