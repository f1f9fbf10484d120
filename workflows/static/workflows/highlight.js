// Colouring YAML a line at a time. It only has to look right: the server does the parsing.

import { element } from "./dom.js";

const LONGEST_COLOURED_LINE = 2000;
const KEY = /^(\s*(?:- +)*)([^\s#"'{[-][^#:]*|"[^"]*"|'[^']*')(:)(?=\s|$)/;
const OPENS_BLOCK = /(?::|^\s*-) +[|>][-+\d]*\s*(?:#.*)?$/;
const IN_TEXT = /(?<expression>\$\{[^}]+\}|\{\{.*?\}\})/g;
const IN_VALUE = new RegExp(
  [
    IN_TEXT.source,
    /(?<string>(?<![^\s[{,:])(?:"(?:[^"\\]|\\.)*"|'[^']*'))/.source,
    /(?<comment>(?<!\S)#.*)/.source,
    /(?<constant>(?<=^ +)(?:true|false|null|-?\d+(?:\.\d+)?)(?=\s*$|\s+#))/.source,
  ].join("|"),
  "g",
);

export const indentOf = (line) => line.match(/^ */)[0].length;

/** For each line, whether it is the text of a `|` or `>` block. */
export function blockLines(lines) {
  let opener = null;
  return lines.map((line) => {
    if (opener !== null && (!line.trim() || indentOf(line) > opener)) return true;
    const isShort = line.length <= LONGEST_COLOURED_LINE;
    opener = isShort && OPENS_BLOCK.test(line) ? (line.match(KEY)?.[1].length ?? indentOf(line)) : null;
    return false;
  });
}

export function coloured(line, isInBlock) {
  if (line.length > LONGEST_COLOURED_LINE) return [line];
  if (isInBlock) return [token("string", line)];
  const [start = "", lead = "", key = "", colon = ""] = line.match(KEY) ?? [];
  return [lead, token("key", key), colon, ...pieces(line.slice(start.length), IN_VALUE)];
}

function token(kind, text) {
  return element("span", kind, ...(kind === "string" ? pieces(text, IN_TEXT) : [text]));
}

function pieces(text, pattern) {
  const found = [];
  let end = 0;
  for (const match of text.matchAll(pattern)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    found.push(text.slice(end, match.index), token(kind, match[0]));
    end = match.index + match[0].length;
  }
  return [...found, text.slice(end)];
}
