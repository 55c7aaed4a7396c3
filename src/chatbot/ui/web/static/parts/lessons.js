// The lessons: what each does, how well it has worked, and removing one.
import { h } from "../dom.js";
import { joined, percent } from "../format.js";
import * as server from "../server.js";
import { bar, section } from "./blocks.js";
import { codeBlock } from "./code.js";
import { button } from "./controls.js";

export function lessonList(lessons, session) {
  return section(
    "Lessons",
    lessons.length ? lessons.map((one) => lesson(one, session)) : h("p.muted", {}, "None yet."),
  );
}

function lesson({ id, signature, context, advice, scripts, confidence, successes, failures, retired }, session) {
  async function remove() {
    if (!confirm(`Remove this lesson?\n\n${signature}\n${advice}`)) return;
    await server.remove(`/lessons/${id}`);
    await session.load();
  }
  const record = retired ? "retired" : `worked ${successes} of ${successes + failures} times`;
  return h(
    ".lesson",
    {},
    h(".row", {}, h("code.grows", {}, signature), button("Remove", remove, "quiet.small")),
    h(
      "p",
      {},
      advice.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part)),
    ),
    scripts.map(codeBlock),
    h(
      ".row.confidence",
      {},
      h(".row.meter.track", {}, bar("width", confidence)),
      h("span.muted", {}, joined(percent(confidence), record, context)),
    ),
  );
}
