// History: every run, the terminal's too, and the tasks that failed for good.
import { go } from "../address.js";
import { fill, h, keep } from "../dom.js";
import { duration, joined, when } from "../format.js";
import { follow } from "../parts/amending.js";
import { badge, empty } from "../parts/blocks.js";
import { button, choice } from "../parts/controls.js";
import { deadLetters } from "../parts/letters.js";
import { LiveCard } from "../parts/live.js";
import { runCard } from "../parts/run.js";
import { trying } from "../parts/toast.js";
import * as server from "../server.js";

const PAGE = 50;
const SECONDS_BETWEEN_LOOKS = 1.5;
const SECONDS_AFTER_TYPING = 0.15;

export function historyView(page) {
  const { session, signal } = page;
  const [letters, list, below, live] = [h("div"), h(".card.runs"), h("div"), new LiveCard(session)];
  const scope = choice("Which runs", { all: "All runs", own: "This conversation" }, "all");
  const search = h("input.grows", {
    type: "search",
    "aria-label": "Search",
    placeholder: "Search questions, answers, names and files",
  });
  const working = h("section.card", {}, live.element);
  const opened = new Set();
  let [limit, asked, timer, rows, drawnLetters] = [PAGE, 0, null, new Map(), ""];

  const load = trying(async () => {
    const turn = ++asked;
    const query = new URLSearchParams({ limit: limit + 1, search: search.value });
    if (scope.value === "own") query.set("session_id", session.id);
    const [runs, dead] = await Promise.all([server.get(`/runs?${query}`), server.get("/dead-letters")]);
    if (turn !== asked || signal.aborted) return;
    // A run may be the terminal's, whose end this page is not told of.
    if (runs.some(({ status }) => status === "running")) loadIn(SECONDS_BETWEEN_LOOKS);
    drawLetters(dead);
    drawRuns(runs, dead);
  });

  function loadIn(seconds) {
    clearTimeout(timer);
    timer = setTimeout(load, seconds * 1000);
  }

  function drawLetters(dead) {
    letters.hidden = Boolean(search.value.trim());
    if (JSON.stringify(dead) !== drawnLetters) fill(letters, deadLetters(dead, session));
    drawnLetters = JSON.stringify(dead);
  }

  // A row is kept until its run changes.
  function drawRuns(runs, dead) {
    const keyOf = ({ run_id, status, name }) =>
      JSON.stringify([run_id, status, name, dead.some((one) => one.run_id === run_id)]);
    rows = new Map(runs.slice(0, limit).map((run) => [keyOf(run), rows.get(keyOf(run)) ?? row(run, opened, page)]));
    keep(list, [...rows.values()]);
    const nothing = search.value.trim()
      ? empty("No run matches", "A run is found if it has every word that you typed.")
      : empty("No runs yet", "Every question and script is kept here, from the terminal too.");
    fill(below, runs.length ? runs.length > limit && button("Show more", () => ((limit += PAGE), load())) : nothing);
  }

  scope.onchange = load;
  search.oninput = () => ((limit = PAGE), loadIn(SECONDS_AFTER_TYPING));
  session.on("stored", load, signal);
  session.on("live", () => (live.update(), (working.hidden = !session.live)), signal);
  const top = [h("h1", {}, "History"), h(".row", {}, search, scope)];
  return h(".scroller", {}, h(".column", {}, top, working, letters, list, below));
}

function row({ run_id, status, name, title, question, rerun_of, started_at, seconds }, opened, page) {
  const body = h("div");
  const ontoggle = trying(async ({ target }) => {
    target.open ? opened.add(run_id) : opened.delete(run_id);
    if (!target.open) return;
    const actions = [button("Follow up", async () => go("ask", await follow(run_id)), "small")];
    fill(body, runCard(await server.get(`/page/runs/${run_id}`), page, { inFull: true, actions }));
  });
  const summary = h(
    "summary.row",
    {},
    badge(status),
    name && h("b.run-name", {}, name),
    h("span.title.grows", {}, title ?? question ?? "A script or a plan"),
    h("span.muted.time", {}, joined(rerun_of && "rerun", when(started_at), duration(seconds))),
  );
  return h("details", { ontoggle, open: opened.has(run_id) }, summary, body);
}
