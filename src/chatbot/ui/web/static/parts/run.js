// A run: its graph, the task that is picked, and its answer. `LiveCard` is the same while the run goes on.
import { badge, button, fill, h, rendered } from "../dom.js";
import { duration, joined } from "../format.js";
import { mayReplace, scriptDraft } from "./draft.js";
import { Graph } from "./graph.js";
import { sortable } from "./sorting.js";
import { madeFiles, resultOf, taskDetails } from "./task.js";

const picks = new Map(); // By run, so that a task stays open when its run ends.

class Tasks {
  #details = h("div");
  #graph = new Graph((id) => this.#pick(id));
  #drawn = "";
  element = h("div", {}, this.#graph.element, this.#details);

  constructor(onEdit) {
    this.onEdit = onEdit;
  }

  update(runId, tasks) {
    Object.assign(this, { runId, tasks });
    const task = tasks.find(({ id }) => id === picks.get(runId));
    this.#graph.update(tasks, task?.id);
    const drawn = JSON.stringify({ ...task, seconds: null, activity: null });
    if (drawn !== this.#drawn) fill(this.#details, task && taskDetails(task, this.onEdit));
    this.#drawn = drawn;
    return this.element;
  }

  #pick(id) {
    picks.set(this.runId, picks.get(this.runId) === id ? null : id);
    this.update(this.runId, this.tasks);
  }
}

// With `inFull`, every task is laid out, in place of the graph.
export function runCard(run, { session, go }, { inFull = false, canEdit = true, actions = [] } = {}) {
  const onEdit = canEdit && ((task) => edit(run, task, session) && go("editor", session.id));
  const own = run.tasks.filter((task) => !task.is_from_earlier_turn);
  const last = inFull ? [] : own.filter((task) => task.is_last);
  return h(
    ".run",
    {},
    inFull ? run.tasks.map((task) => taskDetails(task, onEdit)) : new Tasks(onEdit).update(run.run_id, run.tasks),
    sortable(rendered(".answer", run.answer_html)),
    last.map((task) => (task.table_html || !run.answer_html) && resultOf(task, task.is_in_answer)),
    madeFiles(own),
    run.account.length > 0 &&
      h(
        "ul.account",
        { "aria-label": "How it was got" },
        run.account.map((line) => h("li", {}, line)),
      ),
    run.notes.map((note) => h("p.notice.warn", {}, note)),
    run.error && h("p.notice.bad", {}, run.error),
    h(
      "footer.row.wraps",
      {},
      badge(run.status),
      h("span.muted.grows", {}, joined(run.checked_text, duration(run.seconds), run.usage_text, `run ${run.run_id}`)),
      run.resumable &&
        run.status !== "running" &&
        button("Resume", () => session.start(`/runs/${run.run_id}/resume`), "small"),
      run.has_dead_letters &&
        !run.resumable &&
        button("Retry what failed", () => session.start(`/runs/${run.run_id}/retry`), "small"),
      actions,
    ),
  );
}

function edit(run, task, session) {
  const kept = scriptDraft(session);
  if (!mayReplace(kept.read(), task.code)) return false;
  const origin = run.question || run.tasks.length > 1 ? { run_id: run.run_id, task_id: task.id } : null;
  const [code, seen] = [task.code, session.stored.generated?.at];
  kept.write({ code, ran: code, original: task.original_code, origin, seen, shown: run.run_id });
  return true;
}

export class LiveCard {
  #tasks = new Tasks(null);
  #body = h(".run");
  #phase = h("span.muted.grows", { role: "status" });

  constructor(session) {
    this.session = session;
    const footer = h("footer.row", {}, h("span.spinner"), this.#phase, button("Stop", session.stop, "small"));
    this.element = h(".run.live", {}, this.#tasks.element, this.#body, footer);
  }

  update(isShown = true) {
    const { live, isCutOff } = this.session;
    this.element.hidden = !(live && isShown);
    if (this.element.hidden) return;
    this.#tasks.update(live.run_id, live.tasks);
    fill(
      this.#body,
      live.notices.map((notice) => h("p.muted", {}, notice)),
      live.log && h("pre", {}, live.log),
      rendered(".answer", live.draft_html),
    );
    this.#phase.textContent = isCutOff
      ? "The connection was lost. Trying again…"
      : joined(live.kind === "writing" && live.phase === "Starting" ? "Writing…" : `${live.phase}…`, live.model);
  }
}
