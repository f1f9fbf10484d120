// The shape of a YAML text, read from its indentation, so that unfinished text has one too.

const LINE = /^( *)((?:-(?: +|$))*)(?:["']?([\w.$@\[\]-]+)["']?:(?: +|$))?(.*)$/;
const BLOCK = /^[|>][-+\d]*\s*(#.*)?$/;

export const indentOf = (line) => line.match(/^ */)[0].length;

/**
 * Returns the tree's root, and the innermost node that starts on line `wanted`, counted from 0.
 * A node has a `key`, which is "-" for an item, a `value`, a `parent` and its `children`.
 * What is not yet a key on that line counts as one, with the key "".
 */
export function outline(lines, wanted) {
  const root = { column: -1, children: [] };
  let [last, found] = [root, null];
  const add = (column, key, value) => {
    while (last.column >= column) last = last.parent;
    const node = { column, key, value, parent: last, children: [] };
    last.children.push(node);
    last = node;
  };
  lines.forEach((line, index) => {
    const [, indent, dashes, key, rest] = line.match(LINE) ?? [];
    if (indent === undefined || (index !== wanted && /^\s*(#|$)/.test(line))) return;
    if (BLOCK.test(last.value ?? "") && indent.length > last.column) return;
    // A list may start in the column of its own key.
    for (const dash of dashes.matchAll(/-/g)) add(indent.length + dash.index + 0.5, "-", "");
    if (key || index === wanted) add(indent.length + dashes.length, key ?? "", plain(rest));
    if (index === wanted) found = last;
  });
  return [root, found];
}

export const fieldOf = (node, key) => node?.children.find((child) => child.key === key);

const plain = (value) => value.replace(/(^| )#.*/, "").trim().replace(/^(["'])(.*)\1$/, "$2");
