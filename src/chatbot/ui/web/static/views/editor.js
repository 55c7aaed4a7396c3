// The Editor: writing a script, or changing a task's, and running it.
import { fill, h } from "../dom.js";
import { size } from "../format.js";
import { mayReplace } from "../parts/amending.js";
import { button, choice, picker, submitting } from "../parts/controls.js";
import { dialog } from "../parts/dialog.js";
import { filesPanel } from "../parts/files.js";
import { outputPane } from "../parts/output.js";
import { setAsideList } from "../parts/set-aside.js";
import { copy, save } from "../parts/transfer.js";
import * as server from "../server.js";
import { createEditor } from "../vendor/codemirror.js";

const RUNNERS = { threads: "Here", ray: "On Ray", ray_job: "As a Ray job" };

export function editorView(page) {
  const { session, settings, signal } = page;
  const { script } = session;
  const runner = choice("Where it runs", RUNNERS, settings.runner);
  const run = button("Run", () => execute(session, runner.value), "primary");
  const files = filesPanel(page);
  const pane = h(
    "section.card",
    {},
    originBanner(page),
    h(".row.wraps", {}, tools(page), h(".row.grows.ends.runner", {}, runner, run)),
    codeBox(script, () => run.click(), signal),
    setAsideList(script, signal),
    files.element,
    h(".row.wraps", {}, files.control),
  );
  const panes = h(".panes", {}, pane, outputPane(page));
  return h(".scroller", {}, h(".column.wide", {}, h("h1", {}, "Editor"), generator(page, runner), panes));
}

function codeBox(script, onRun, signal) {
  const text = () => editor.state.doc.toString();
  const hint = "load('file.csv') gives a table";
  const editor = createEditor({
    code: script.now.code,
    label: "Code",
    hint,
    onChange: () => script.type(text()),
    onRun,
  });
  const put = (insert) => editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert } });
  script.on("changed", () => script.now.code !== text() && put(script.now.code), signal);
  return editor.dom;
}

async function execute(session, runner) {
  const { code, origin } = session.script.now;
  if (!code.trim()) throw new Error("There is no code to run.");
  const { prompts, in_order } = await server.post("/analyze", { code });
  if (prompts.length && runner !== "threads")
    throw new Error("A script on Ray cannot call input(). Run it here, or write the values into it.");
  // Where input() may be skipped or repeated, the script asks as it goes.
  const wantsValues = prompts.length && in_order;
  const inputs = wantsValues
    ? await dialog({ title: "This script needs input", labels: prompts, yes: "Run", no: "Cancel" }).answered
    : [];
  if (!inputs) return;
  const shown = await session.start("/execute", { code, inputs, runner, ...origin });
  session.script.change({ shown, ran: code });
}

function tools({ session: { script }, settings, signal }) {
  async function open([file]) {
    if (file.size > settings.largest_text)
      throw new Error(`${file.name} is ${size(file.size)}; the limit is ${size(settings.largest_text)}.`);
    const { content } = await server.upload("/upload", file);
    if (mayReplace(script, content)) script.begin(content);
  }
  const reset = button("Reset", () => script.replace({ code: script.now.original }));
  script.on("changed", () => (reset.hidden = !script.now.original || script.now.original === script.now.code), signal);
  return [
    picker("Open", { accept: ".py,.txt", "aria-label": "Script to open" }, open),
    button("Save", () => save(new Blob([`${script.now.code.trimEnd()}\n`]), "script.py")),
    button("Copy", () => copy({ text: script.now.code })),
    reset,
  ];
}

function originBanner({ session, signal }) {
  const { script } = session;
  const words = h("span.grows");
  const banner = h(
    ".notice.busy.row",
    {},
    words,
    button("Detach", () => script.change({ origin: null }), "small"),
  );
  function draw() {
    const { origin } = script.now;
    const isLastTurn = origin?.run_id === session.stored.turns.at(-1)?.run_id;
    const effect = isLastTurn
      ? "updates what depends on it, and the answer"
      : "makes a new run, and leaves the conversation as it is";
    banner.hidden = !origin;
    fill(words, origin && `This is task ${origin.task_id} of run ${origin.run_id}. Running it ${effect}.`);
  }
  script.on("changed", draw, signal);
  session.on("stored", draw, signal);
  return banner;
}

// What the model writes is stored in the session, from which the script takes it up, even after a reload.
function generator({ session, signal }, runner) {
  const goal = h("input.grows", {
    "aria-label": "What the script should do",
    placeholder: "Describe a script, such as: total the amounts by month",
    required: true,
  });
  const generate = h("button", {}, "Generate");
  const onsubmit = submitting(async () => {
    if (!mayReplace(session.script)) return;
    await session.send("/page/generate", { prompt: goal.value, for_ray: runner.value === "ray_job" });
  });
  session.on("live", () => (generate.disabled = session.isBusy), signal);
  return h("form.row", { onsubmit }, goal, generate);
}
