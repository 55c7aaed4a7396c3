// How one file is read: its first rows, what was assumed, and where its other cells went.
import { h } from "../dom.js";
import { count, joined, number, size } from "../format.js";
import { table } from "./blocks.js";
import { button, choice } from "./controls.js";
import { trying } from "./toast.js";

// `controls` change what its notes doubt.
export function previewOf(name, preview, { controls, onSheet, onClose }) {
  const { columns, sheets, notes, ledger } = preview;
  const length = `${preview.rows_estimated ? "about " : ""}${count(preview.rows, columns.length ? "row" : "line")}`;
  const sheet =
    sheets.length > (preview.sheet ? 1 : 0) &&
    choice("Sheet", Object.fromEntries(sheets.map((one) => [one, one])), preview.sheet);
  if (sheet) sheet.onchange = trying(() => onSheet(sheet.value));
  return h(
    "section.preview",
    { "aria-label": `Preview of ${name}` },
    h(
      ".row",
      {},
      h("b.name", { title: name }, name),
      h("span.muted.grows", {}, joined(length, columns.length && count(columns.length, "column"), size(preview.size))),
      sheet,
      button("Hide", onClose, "quiet.small"),
    ),
    columns.length ? firstRows(preview) : h("pre", {}, preview.head.join("\n")),
    notes.length > 0 && h("p.muted", {}, notes.join(" ")),
    controls,
    ledger && ledgerOf(ledger),
  );
}

function firstRows({ columns, types, head }) {
  const headings = columns.map((column, n) => [column, h("small", {}, types[n])]);
  const cell = (value) => (value === null ? "" : typeof value === "object" ? JSON.stringify(value) : String(value));
  return table(
    headings,
    head.map((row) => columns.map((column) => cell(row[column]))),
  );
}

function ledgerOf({ cells, rows, more_rows }) {
  const counts = Object.entries(cells).filter(([, many]) => many > 0);
  const line = ({ row, place, text, reason }) => [row === null ? "" : String(row), place, text, reason];
  return h(
    ".ledger",
    {},
    counts.length > 0 &&
      h("p.muted", {}, `Cells: ${joined(...counts.map(([place, many]) => `${number(many)} ${place}`))}`),
    rows.length > 0 &&
      h(
        "details",
        {},
        h("summary.muted", {}, `What is not data (${number(rows.length + more_rows)})`),
        table(["Row", "Taken as", "Text", "Why"], rows.map(line)),
        more_rows > 0 && h("p.muted", {}, `and ${count(more_rows, "more row")}`),
      ),
  );
}
