// A real textarea, with see-through text, over a coloured copy of itself.

import { element } from "./dom.js";
import { blockLines, coloured, indentOf } from "./highlight.js";

const INDENT = "  ";

export class Editor {
  #area = element("textarea");
  #copy = element("div", "lines");
  #painted = [];
  #tabLeaves = false;

  constructor({ text, label, isReadOnly, onChange }) {
    Object.assign(this.#area, { value: text, readOnly: isReadOnly, spellcheck: false });
    Object.assign(this.#area, { ariaLabel: label, autocomplete: "off", autocapitalize: "off" });
    this.#copy.ariaHidden = "true";
    this.element = element("div", "editor", element("div", "sheet", this.#copy, this.#area));
    this.#area.addEventListener("input", () => {
      this.#paint();
      onChange();
    });
    if (!isReadOnly) {
      this.#area.setAttribute("aria-describedby", "keys");
      this.#area.addEventListener("keydown", (event) => this.#onKey(event));
    }
    this.#paint();
  }

  get text() {
    return this.#area.value;
  }

  /** Replace the text with a version saved elsewhere, without moving the focus. */
  set text(text) {
    if (text === this.text) return;
    const caret = this.caret;
    this.#area.value = text;
    this.#area.setSelectionRange(caret, caret);
    this.#paint();
  }

  get caret() {
    return this.#area.selectionStart;
  }

  /** Edit with execCommand, the only way that a browser adds to its undo history. */
  replace(start, end, text) {
    this.#area.focus({ preventScroll: true });
    this.#area.setSelectionRange(start, end);
    document.execCommand(text ? "insertText" : "delete", false, text);
  }

  goTo(line, column = 1) {
    const before = this.text.split("\n").slice(0, line - 1);
    const position = before.reduce((sum, each) => sum + each.length + 1, 0) + column - 1;
    this.#area.focus({ preventScroll: true });
    this.#area.setSelectionRange(position, position);
    this.element.scrollTop = this.#row(line).offsetTop - this.element.clientHeight / 3;
    this.#row(line).scrollIntoView({ block: "nearest" });
  }

  mark(problems) {
    for (const row of this.#copy.querySelectorAll("[data-problem]")) {
      row.className = "";
      delete row.dataset.problem;
    }
    for (const { line, severity, message, fix } of problems.filter((each) => each.line)) {
      const row = this.#row(line);
      row.classList.add(severity);
      row.dataset.problem ??= fix || message;
    }
  }

  #row(line) {
    return this.#copy.children[line - 1] ?? this.#copy.lastElementChild;
  }

  /** Only the lines between the first change and the last are drawn again. */
  #paint() {
    const lines = this.text.split("\n");
    const isInBlock = blockLines(lines);
    const [old, now] = [this.#painted, lines.map((line, index) => `${+isInBlock[index]}${line}`)];
    const shared = Math.min(old.length, now.length);
    let [head, tail] = [0, 0];
    while (head < shared && old[head] === now[head]) head++;
    while (head + tail < shared && old.at(-1 - tail) === now.at(-1 - tail)) tail++;

    const fresh = document.createDocumentFragment();
    for (let index = head; index < now.length - tail; index++) {
      fresh.append(element("div", "", ...coloured(lines[index], isInBlock[index])));
    }
    const rows = [...this.#copy.children];
    rows.slice(head, old.length - tail).forEach((row) => row.remove());
    this.#copy.insertBefore(fresh, rows[old.length - tail] ?? null);
    this.#painted = now;
  }

  #onKey(event) {
    if (event.key === "Shift" || event.isComposing) return;
    const tabLeaves = this.#tabLeaves;
    this.#tabLeaves = event.key === "Escape";
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Tab" && !tabLeaves) {
      event.preventDefault();
      this.#indent(event.shiftKey);
    } else if (event.key === "Enter") {
      event.preventDefault();
      this.#breakLine();
    }
  }

  #lineStart(position) {
    return this.text.slice(0, position).lastIndexOf("\n") + 1;
  }

  #indent(isOutwards) {
    const { selectionStart: start, selectionEnd: end } = this.#area;
    if (start === end && !isOutwards) return this.replace(start, end, INDENT);
    const from = this.#lineStart(start);
    const lineEnd = this.text.indexOf("\n", Math.max(end - 1, start));
    const to = lineEnd < 0 ? this.text.length : lineEnd;
    const block = this.text.slice(from, to);
    const moved = isOutwards ? block.replace(/^ {1,2}/gm, "") : block.replace(/^(?=.)/gm, INDENT);
    if (moved === block) return;
    this.replace(from, to, moved);
    const caret = Math.max(from, start + moved.length - block.length);
    if (start === end) this.#area.setSelectionRange(caret, caret);
    else this.#area.setSelectionRange(from, from + moved.length);
  }

  /** The new line starts under the last one's key, and further in if that key opens something. */
  #breakLine() {
    const { selectionStart: start, selectionEnd: end } = this.#area;
    const line = this.text.slice(this.#lineStart(start), start);
    const depth = line.match(/^ *- +(?=[\w.]+:)/)?.[0].length ?? indentOf(line);
    const opens = /:( [|>][-+]?)?$/.test(line.trimEnd());
    this.replace(start, end, `\n${" ".repeat(depth)}${opens ? INDENT : ""}`);
    this.#row(this.text.slice(0, this.caret).split("\n").length).scrollIntoView({ block: "nearest" });
  }
}
