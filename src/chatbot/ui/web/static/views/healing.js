// Self-correction: what failed, how it was healed, and what was learned.
import { fill, h } from "../dom.js";
import { count, joined, number, percent, when } from "../format.js";
import { badge, bar, empty, section, tile } from "../parts/blocks.js";
import { lessonList } from "../parts/lessons.js";
import { trying } from "../parts/toast.js";
import * as server from "../server.js";

const MOST_EVENTS = 12;
const MOST_TYPES = 7;

export function healingView({ session, settings, signal }) {
  const body = h(".stack");
  let drawn;
  const load = trying(async () => {
    const [{ stats, patterns, events }, lessons] = await Promise.all([
      server.get(`/corrections?limit=${MOST_EVENTS}`),
      server.get("/page/lessons"),
    ]);
    const key = JSON.stringify([stats, events, lessons]);
    if (key === drawn) return;
    drawn = key;
    if (!stats.total && !lessons.length)
      return fill(
        body,
        empty(
          "Nothing has needed healing",
          "When a task fails, its error, its fix and the lesson drawn from it appear here.",
        ),
      );
    fill(
      body,
      totals(stats),
      h(
        ".panes",
        {},
        section("Success rate by day", days(stats.by_day)),
        section("Recurring errors", errorTypes(patterns.slice(0, MOST_TYPES))),
      ),
      section(
        "Recent corrections",
        events.map((event) => correction(event, settings.strategies)),
      ),
      lessonList(lessons, session),
    );
  });
  session.on("stored", load, signal);
  return h(".scroller", {}, h(".column.wide", {}, h("h1", {}, "Self-correction"), body));
}

function totals(stats) {
  return h(
    ".tiles",
    {},
    tile(number(stats.total), "Errors", `in ${count(stats.executions, "execution")}`),
    tile(
      percent(stats.success_rate),
      "Healed",
      `${stats.success} healed, ${stats.partial} partly, ${stats.failed} not`,
    ),
    tile(
      number(stats.model_repairs),
      "Model repairs",
      stats.model_repairs ? `${percent(stats.model_fix_rate)} worked` : "none were needed",
    ),
    tile(
      number(stats.packages_installed.length),
      "Packages installed",
      stats.packages_installed.slice(0, 4).join(", "),
    ),
  );
}

function days(all) {
  const isLabelled = (n) => (all.length - 1 - n) % Math.ceil(all.length / 7) === 0;
  const day = ({ day, total, success }, n) => {
    const date = new Date(day).toLocaleDateString([], { month: "short", day: "numeric", timeZone: "UTC" });
    const track = h(".track", {}, bar("height", success / total));
    const title = `${date}: ${success} of ${total} healed`;
    return h(
      ".day",
      { title, role: "img", "aria-label": title },
      h("b", {}, isLabelled(n) && percent(success / total)),
      track,
      h("span.muted", {}, isLabelled(n) && date),
    );
  };
  return h(".days", {}, all.map(day));
}

function errorTypes(patterns) {
  const most = Math.max(...patterns.map((pattern) => pattern.count));
  const row = ({ error_type, count, corrected }) => [
    h("span.title", {}, error_type),
    h(".row.meter", {}, bar("width", corrected / most), bar("width", (count - corrected) / most, "unhealed")),
    h("span.muted", {}, `${corrected} of ${count} healed`),
  ];
  return h(".types", {}, patterns.map(row));
}

function correction({ at, intent, error, strategy, outcome, status, run_id }, strategies) {
  const step = (label, text) => h("div", {}, h("h4", {}, label), h("p", { title: text }, text));
  return h(
    ".correction",
    {},
    h(".row", {}, badge(status), h("span.muted", {}, joined(when(at), `run ${run_id}`))),
    h(
      ".steps",
      {},
      step("Intent", intent),
      step("Error", error),
      step("Fix", strategies[strategy] ?? "none was left"),
      step("Outcome", outcome),
    ),
  );
}
