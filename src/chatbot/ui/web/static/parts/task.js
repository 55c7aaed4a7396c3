// All that is known of one task.
import { h } from "../dom.js";
import { joined } from "../format.js";
import { badge } from "./blocks.js";
import { codeBlock, diffBlock } from "./code.js";
import { button } from "./controls.js";
import { stateOf } from "./graph.js";
import { resultOf } from "./result.js";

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
      task.code_to_edit && onEdit && button("Edit", () => onEdit(task), "small"),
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
    part("Standard error", text(task.stderr)),
    part("Result", resultOf(task)),
    task.status === "blocked" && h("p.notice.warn", {}, task.error),
    task.notes.map((note) => h("p.notice.warn", {}, note)),
  );
}

function attempt({ code, diff, failure }) {
  return [
    code && codeBlock(code),
    diff.length > 0 && diffBlock(diff),
    failure && h(".notice.bad", {}, failure.message, failure.detail && h("pre", {}, failure.detail)),
    failure?.then && h("p.then", {}, failure.then),
  ];
}
