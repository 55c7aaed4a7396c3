// A task's result: its tables, or else its text. Whatever may have been cut to fit can be had in full.
import { fill, h } from "../dom.js";
import * as server from "../server.js";
import { trying } from "./toast.js";
import { downloadButton } from "./transfer.js";

const LONGEST_WITHOUT_DOWNLOAD = 160;

export function resultOf({ id, result, tables, files, result_url }) {
  if (tables.length) return tables.map(resultTable);
  const name = `result-${id}.txt`;
  const hasMore = result_url && result.length > LONGEST_WITHOUT_DOWNLOAD && !files.some((file) => file.name === name);
  return result && [h("pre", {}, result), hasMore && h(".row", {}, downloadButton(result_url, name))];
}

// The page has only a table's first rows, so the server sorts it.
export function resultTable({ title, names, are_numbers, rows, left_out, is_whole, url, file_name }) {
  const look = (column) => (are_numbers[column] ? "number" : "");
  const line = (row) =>
    h(
      "tr",
      {},
      row.map((cell, column) => h(`td.${look(column)}`, {}, cell)),
    );
  const body = h("tbody", {}, rows.map(line));
  let order = {};

  async function sortBy(column) {
    const wanted = (order = { sort: column, descending: order.sort === column && !order.descending });
    const sorted = await server.get(`${url}?${new URLSearchParams(order)}`);
    if (wanted !== order) return;
    for (const heading of headings) heading.ariaSort = null;
    headings[column].ariaSort = order.descending ? "descending" : "ascending";
    fill(body, sorted.rows.map(line));
  }

  const sorter = (name, column) =>
    h("button.sorts", { type: "button", onclick: trying(() => sortBy(column)), "aria-label": name || "Label" }, name);
  const headings = names.map((name, column) => h(`th.${look(column)}`, {}, is_whole ? sorter(name, column) : name));
  const tooLarge = !is_whole && ". That is too many to sort here.";
  return h(
    ".result-table",
    {},
    title && h("h4", {}, title),
    h(".scrolls.result", {}, h("table", {}, h("thead", {}, h("tr", {}, headings)), body)),
    h(
      ".row.wraps",
      {},
      is_whole && downloadButton(`${url}/csv`, file_name),
      left_out && h("span.muted", {}, `and ${left_out}`, tooLarge),
    ),
  );
}
