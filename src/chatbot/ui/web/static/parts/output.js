// The Editor's output: the run that is under way, or else the one that belongs to its script.
import { fill, h } from "../dom.js";
import * as server from "../server.js";
import { empty } from "./blocks.js";
import { button } from "./controls.js";
import { LiveCard } from "./live.js";
import { runCard } from "./run.js";

export function outputPane(page) {
  const { session, signal } = page;
  const { script } = session;
  const [output, live] = [h("div"), new LiveCard(session)];
  let [asked, wanted, drawn] = [0, undefined, undefined];
  const runToShow = () => script.now.shown ?? script.now.origin?.run_id ?? session.stored.script?.run_id;

  async function draw() {
    const turn = ++asked;
    wanted = runToShow();
    const known = [session.stored.script, ...session.stored.turns].find((one) => one?.run_id === wanted);
    const run = known ?? (wanted && (await server.get(`/page/runs/${wanted}`).catch(() => null)));
    const key = JSON.stringify(run ?? null);
    if (turn !== asked || key === drawn) return;
    drawn = key;
    fill(output, run ? card(run) : nothingYet());
  }

  function card(run) {
    const { origin } = script.now;
    const task = run.tasks.find(({ id }) => !origin || id === origin.task_id);
    const wasHealed = task?.status === "succeeded" && task.attempts.some(({ diff }) => diff.length);
    const useHealed = () => script.replace({ code: task.code, ran: task.code });
    const actions = [wasHealed && button("Use the healed code", useHealed, "small")];
    return runCard(run, page, { inFull: !run.question, canEdit: false, actions });
  }

  session.on("stored", draw, signal);
  script.on("changed", () => runToShow() !== wanted && draw(), signal);
  session.on("live", () => (live.update(), (output.hidden = session.isBusy)), signal);
  return h("section.card", { "aria-label": "Output" }, live.element, output);
}

const nothingYet = () =>
  empty("Nothing has run yet", "Press Run, or Ctrl-Enter. Scripts run in the sandbox, and are healed if they fail.");
