// Code, and changes to it, for reading.
import { h } from "../dom.js";
import { highlight } from "../vendor/codemirror.js";

export function codeBlock(code) {
  const pieces = [];
  highlight(code, (text, className) => pieces.push(className ? h("span", { className }, text) : text));
  return h("pre.code", {}, pieces);
}

export function diffBlock(lines) {
  const looks = { "+": "added", "-": "removed", "@": "muted" };
  return h(
    "pre.diff",
    {},
    lines.map((line) => h(`span.${looks[line[0]] ?? ""}`, {}, line)),
  );
}
