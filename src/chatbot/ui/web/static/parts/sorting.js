// Lets the tables that a model wrote into its answer be sorted. The server sorts those of results.
import { fill, h } from "../dom.js";

const inWords = new Intl.Collator(undefined, { numeric: true }).compare;

export function sortable(element) {
  for (const heading of element?.querySelectorAll("thead th") ?? []) {
    fill(heading, h("button.sorts", { type: "button", onclick: () => sortBy(heading) }, [...heading.childNodes]));
  }
  return element;
}

function sortBy(heading) {
  const [table, sign] = [heading.closest("table"), heading.ariaSort === "ascending" ? -1 : 1];
  for (const other of table.querySelectorAll("th")) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const textOf = (row) => row.cells[heading.cellIndex].textContent;
  const rows = [...table.querySelectorAll("tbody tr")];
  // Empty cells come last either way.
  rows.sort((a, b) => !textOf(a) - !textOf(b) || sign * compare(textOf(a), textOf(b)));
  table.tBodies[0]?.append(...rows);
}

function compare(first, second) {
  const [a, b] = [first, second].map((text) => Number(text.replace(/[,$€£%]/g, "")));
  return Number.isNaN(a - b) ? inWords(first, second) : a - b;
}
