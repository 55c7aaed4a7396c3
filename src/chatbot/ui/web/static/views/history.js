import { badge, button, choice, empty, fill, h, section, trying } from "../dom.js";
import { count, duration, joined, when } from "../format.js";
import { LiveCard, runCard } from "../parts/run.js";
import * as server from "../server.js";

const PAGE = 50;
const SECONDS_BETWEEN_LOOKS = 1.5;

export function historyView(page) {
  const { session, signal, go } = page;
  const [letters, list, live] = [h("div"), h("div"), new LiveCard(session)];
  const scope = choice("Which runs", { all: "All runs", own: "This conversation" }, "all");
  const working = h("section.card", {}, live.element);
  const opened = new Set();
  let [limit, asked, drawn, timer] = [PAGE, 0, "", null];

  const load = trying(async () => {
    const turn = ++asked;
    const own = () =>
      server.get(`/history/${session.id}`).then(({ executions }) => executions.map(({ run }) => run).reverse());
    const [runs, dead] = await Promise.all([
      scope.value === "all" ? server.get(`/runs?limit=${limit + 1}`) : own(),
      server.get("/dead-letters"),
    ]);
    if (turn !== asked || signal.aborted) return;
    // A run may be the terminal's or another conversation's, whose end this page is not told of.
    clearTimeout(timer);
    if (runs.some(({ status }) => status === "running")) timer = setTimeout(load, SECONDS_BETWEEN_LOOKS * 1000);
    const state = JSON.stringify([limit, dead, runs.map(({ run_id, status }) => [run_id, status])]);
    if (state === drawn) return;
    drawn = state;
    const hidden = dead.length > PAGE && h("p.muted", {}, `and ${count(dead.length - PAGE, "other")}`);
    fill(letters, dead.length > 0 && section(`Dead letters (${dead.length})`, dead.slice(0, PAGE).map(letter), hidden));
    const more = runs.length > limit && button("Show more", () => ((limit += PAGE), load()));
    fill(
      list,
      runs.length
        ? h(".card.runs", {}, runs.slice(0, limit).map(row))
        : empty("No runs yet", "Every question and script is kept here, from the terminal too."),
      more,
    );
  });

  function letter({ run_id, task_id, tool, input, item, error, error_history, blocks }) {
    const drop = () => server.post(`/runs/${run_id}/drop?${new URLSearchParams({ task_id })}`).then(() => session.load());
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

  function row({ run_id, status, title, question, started_at, seconds }) {
    const body = h("div");
    const follow = async () => go("ask", (await server.post(`/page/runs/${run_id}/follow`)).session_id);
    const ontoggle = trying(async ({ target }) => {
      target.open ? opened.add(run_id) : opened.delete(run_id);
      if (!target.open) return;
      const actions = [button("Follow up", follow, "small")];
      fill(body, runCard(await server.get(`/page/runs/${run_id}`), page, { inFull: true, actions }));
    });
    const summary = h(
      "summary.row",
      {},
      badge(status),
      h("span.title.grows", {}, title ?? question ?? "A script or a plan"),
      h("span.muted.time", {}, joined(when(started_at), duration(seconds))),
    );
    return h("details", { ontoggle, open: opened.has(run_id) }, summary, body);
  }

  scope.onchange = load;
  session.on("stored", load, signal);
  session.on("live", () => (live.update(), (working.hidden = !session.live)), signal);
  return h(
    ".scroller",
    {},
    h(".column", {}, h(".row", {}, h("h1.grows", {}, "History"), scope), working, letters, list),
  );
}
