// A stored run: its graph, its answer, and what can be done with it.
import { h, rendered } from "../dom.js";
import { duration, joined } from "../format.js";
import { edit, readAgain } from "./amending.js";
import { badge } from "./blocks.js";
import { button } from "./controls.js";
import { madeFiles } from "./made.js";
import { readingControls } from "./reading.js";
import { resultOf, resultTable } from "./result.js";
import { rerunButton } from "./rerun.js";
import { sharingButtons } from "./sharing.js";
import { sortable } from "./sorting.js";
import { taskDetails } from "./task.js";
import { Tasks } from "./tasks.js";

// With `inFull`, every task is laid out with its result, in place of the graph.
export function runCard(run, page, { inFull = false, canEdit = true, actions = [] } = {}) {
  const { session } = page;
  const onEdit = canEdit && ((task) => edit(run, task, session));
  const answer = run.parts.slice(0, run.parts.findLastIndex((part) => part.html) + 1);
  const draw = (part) => partOf(run, part);
  const account = run.account.map((line) => h("li", {}, line));
  return h(
    ".run",
    {},
    inFull
      ? run.tasks.map((task) => taskDetails(task, onEdit))
      : new Tasks(session, onEdit).update(run.run_id, run.tasks),
    answer.length > 0 && h(".answer", {}, answer.map(draw)),
    run.notes.map((note) => h("p.notice.warn", {}, note)),
    readingOf(run, session),
    !inFull && run.parts.slice(answer.length).map(draw),
    madeFiles(run.tasks.filter((task) => !task.is_from_earlier_turn)),
    account.length > 0 && h("ul.account", { "aria-label": "How it was got" }, account),
    run.error && h("p.notice.bad", {}, run.error),
    footer(run, page, actions),
  );
}

function footer(run, page, actions) {
  const facts = joined(run.checked_text, duration(run.seconds), run.usage_text, `run ${run.run_id}`);
  const buttons = [finishButton(run, page.session), sharingButtons(run, page.session), rerunButton(run, page)];
  return h(
    "footer",
    {},
    h(".row.wraps", {}, badge(run.status), run.name && h("b.run-name", {}, run.name), h("span.muted.grows", {}, facts)),
    h(".row.wraps", {}, actions, run.status !== "running" && buttons),
  );
}

function partOf({ tasks }, part) {
  if (part.html) return sortable(rendered(".prose", part.html));
  const task = tasks.find(({ id }) => id === part.task);
  return part.table === null ? resultOf(task) : resultTable(task.tables[part.table]);
}

function readingOf(run, session) {
  if (run.is_read_otherwise) {
    const words = h(
      "span.grows",
      {},
      "This conversation's files are now read in another way than they were for this answer.",
    );
    return h(
      ".notice.warn.row.wraps",
      {},
      words,
      button("Answer again", () => readAgain(run, {}, session), "small"),
    );
  }
  return readingControls(run.doubted_settings, run.reading, (changes) => readAgain(run, changes, session));
}

function finishButton({ run_id, resumable, has_dead_letters }, session) {
  if (resumable) return button("Resume", () => session.start(`/runs/${run_id}/resume`), "small");
  return has_dead_letters && button("Retry what failed", () => session.start(`/runs/${run_id}/retry`), "small");
}
