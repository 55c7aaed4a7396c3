// All that is known of one task, and the files that tasks have made.
import { badge, button, h, rendered, save } from "../dom.js";
import { count, joined } from "../format.js";
import * as server from "../server.js";
import { codeBlock, diffBlock } from "./code.js";
import { stateOf } from "./graph.js";
import { sortable } from "./sorting.js";

const MOST_PICTURES = 12;
const LONGEST_WITHOUT_DOWNLOAD = 160;

export function taskDetails(task, onEdit) {
  const facts = joined(
    task.checks ? `check of ${task.checks}` : task.tool,
    task.for_each && `for each of ${task.for_each}`,
    task.needs.length && `needs ${task.needs.join(", ")}`,
  );
  const part = (label, content) => content && [h("h4", {}, label), content];
  const text = (content) => content && h("pre", {}, content);
  return h(
    "section.task",
    { "aria-label": `Task ${task.id}` },
    h(
      ".row",
      {},
      h("h3", {}, task.id),
      badge(stateOf(task)),
      h("span.muted.grows", {}, facts),
      task.code && onEdit && button("Edit", () => onEdit(task), "small"),
    ),
    part("Input", task.input && h("p", {}, task.input)),
    task.installed.length > 0 && h("p.muted", {}, `Installed ${task.installed.join(", ")}`),
    task.steps.map((step, index) => part(`Step ${index + 1}`, [codeBlock(step.code), text(step.output)])),
    part(task.code ? "Code" : "Attempts", (task.code || task.attempts.length > 1) && task.attempts.map(attempt)),
    part(
      "Items",
      task.items && [h("p", {}, task.progress), task.items.problems.map((line) => h("p.notice.bad", {}, line))],
    ),
    part("Printed", text(task.stdout)),
    part("Result", resultOf(task)),
    task.status === "blocked" && h("p.notice.warn", {}, task.error),
    task.notes.map((note) => h("p.notice.warn", {}, note)),
  );
}

// Whatever may have been cut to fit can be had in full. A table that `isShown` already gets only its button.
export function resultOf({ id, result, table_html, result_url }, isShown = false) {
  const name = `result-${id}.${table_html ? "csv" : "txt"}`;
  const inFull = button(`↓ ${name}`, async () => save(await server.bytes(result_url), name), "small");
  const shown = sortable(rendered(".scrolls.result", table_html)) || (result && h("pre", {}, result));
  const hasMore = result_url && (table_html || result.length > LONGEST_WITHOUT_DOWNLOAD);
  return shown && [!isShown && shown, hasMore && h(".row", {}, inFull)];
}

function attempt({ code, diff, failure }) {
  return [
    code && codeBlock(code),
    diff.length > 0 && diffBlock(diff),
    failure && h(".notice.bad", {}, failure.message, failure.detail && h("pre", {}, failure.detail)),
    failure?.then && h("p.then", {}, failure.then),
  ];
}

export function madeFiles(tasks) {
  const files = tasks.flatMap((task) => task.files);
  const more = tasks.reduce((sum, task) => sum + task.more_files, 0);
  const download = ({ name, url }) => button(`↓ ${name}`, async () => save(await server.bytes(url), name), "small");
  return [
    files
      .filter((file) => file.is_picture)
      .slice(0, MOST_PICTURES)
      .map(picture),
    files.length > 0 &&
      h(
        ".row.wraps",
        {},
        files.map(download),
        more && h("span.muted", {}, `and ${count(more, "more file")} in the outputs folder`),
      ),
  ];
}

// Typed as a bitmap whatever it holds, so that even in a tab of its own it cannot run as a page of ours.
function picture({ name, url }) {
  const image = h("img.plot", { alt: name });
  server.bytes(url).then(
    (blob) => (image.src = URL.createObjectURL(blob.slice(0, blob.size, "image/png"))),
    () => image.remove(),
  );
  return image;
}
