// The dead letters: tasks that have used all their attempts.
import { h } from "../dom.js";
import { count, joined } from "../format.js";
import * as server from "../server.js";
import { section } from "./blocks.js";
import { button } from "./controls.js";

const MOST_SHOWN = 50;

export function deadLetters(letters, session) {
  const shown = letters.slice(0, MOST_SHOWN).map((one) => letter(one, session));
  const hidden = letters.length > MOST_SHOWN && h("p.muted", {}, `and ${count(letters.length - MOST_SHOWN, "other")}`);
  return letters.length > 0 && section(`Dead letters (${letters.length})`, shown, hidden);
}

function letter({ run_id, task_id, tool, input, item, error, error_history, blocks }, session) {
  async function drop() {
    await server.post(`/runs/${run_id}/drop?${new URLSearchParams({ task_id })}`);
    await session.load();
  }
  const facts = joined(
    `run ${run_id}`,
    count(error_history.length, "attempt"),
    blocks.length && `blocks ${blocks.join(", ")}`,
  );
  return h(
    ".letter.row.wraps",
    {},
    h(
      ".grows",
      {},
      h("b", {}, joined(task_id, tool, item === null ? input : JSON.stringify(item))),
      h("p.error", {}, error),
      h("p.muted", {}, facts),
    ),
    h(
      ".row",
      {},
      button("Retry", () => session.start(`/runs/${run_id}/retry`, { task_id }), "small"),
      button("Drop", drop, "quiet.small"),
    ),
  );
}
