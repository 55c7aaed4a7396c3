// Pieces of layout that only show something.
import { h } from "../dom.js";

export function table(headings, rows) {
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      headings.map((heading) => h("th", {}, heading)),
    ),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      {},
      row.map((cell) => h("td", {}, cell)),
    ),
  );
  return h(".scrolls", {}, h("table", {}, head, h("tbody", {}, body)));
}

export const empty = (title, ...words) => h(".empty", {}, h("h2", {}, title), h("p", {}, words));
export const section = (title, ...content) => h("section.card", {}, h("h2", {}, title), content);

const TONES = {
  good: ["succeeded", "success", "connected", "alive", "healed"],
  bad: ["failed", "dead", "not connected"],
  warn: ["partial", "interrupted", "blocked", "retrying", "differs", "unusable"],
  busy: ["running"],
};
export const toneOf = (status) => Object.keys(TONES).find((tone) => TONES[tone].includes(status)) ?? "plain";
export const badge = (status) => h(`span.badge.${toneOf(status)}`, {}, status);

export const tile = (value, label, detail) =>
  h(".card.tile", {}, h("span.muted", {}, label), h("b", {}, value), h("span.muted", {}, detail));

export function bar(property, share, look = "") {
  const element = h(`span.bar.${look}`);
  element.style[property] = `${share * 100}%`;
  return element;
}
