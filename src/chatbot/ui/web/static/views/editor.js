import { button, choice, empty, fill, h, picker, save, submitting, toast, trying } from "../dom.js";
import { size } from "../format.js";
import { mayReplace, scriptDraft } from "../parts/draft.js";
import { filesPanel } from "../parts/files.js";
import { dialog } from "../parts/prompt.js";
import { LiveCard, runCard } from "../parts/run.js";
import * as server from "../server.js";
import { createEditor } from "../vendor/codemirror.js";

const RUNNERS = { threads: "Here", ray: "On Ray", ray_job: "As a Ray job" };

export function editorView(page) {
  const { session, settings, signal } = page;
  const [kept, files, live] = [scriptDraft(session), filesPanel(page), new LiveCard(session)];
  let { code = "", original, origin, seen, ran, shown } = kept.read() ?? {};
  let replaceable; // The code that the user has agreed to give up for a generated script.
  let outputsAsked = 0;
  const [banner, output] = [h("div"), h("div")];
  const runner = choice("Where it runs", RUNNERS, settings.runner);
  const goal = h("input.grows", {
    "aria-label": "What the script should do",
    placeholder: "Describe a script, such as: total the amounts by month",
    required: true,
  });
  const [generate, reset, run] = [
    h("button", {}, "Generate"),
    button("Reset", () => put(original)),
    button("Run", execute, "primary"),
  ];
  const editor = createEditor({
    code,
    label: "Code",
    hint: "load('file.csv') gives a table",
    onChange: changed,
    onRun: () => run.click(),
  });

  function put(text) {
    editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert: text } });
  }

  function begin(text) {
    [original, origin] = [text, null];
    put(text);
    changed();
  }

  function changed() {
    code = editor.state.doc.toString();
    kept.write({ code, original, origin, seen, ran, shown });
    reset.hidden = !original || original === code;
    const detach = button("Detach", () => ((origin = null), changed()), "small");
    const isLastTurn = origin?.run_id === session.stored.turns.at(-1)?.run_id;
    const effect = isLastTurn
      ? "updates what depends on it, and the answer"
      : "makes a new run, and leaves the conversation as it is";
    const words = origin && `This is task ${origin.task_id} of run ${origin.run_id}. Running it ${effect}.`;
    fill(banner, origin && h(".notice.busy.row", {}, h("span.grows", {}, words), detach));
  }

  async function execute() {
    if (!code.trim()) throw new Error("There is no code to run.");
    const { prompts, in_order } = await server.post("/analyze", { code });
    if (prompts.length && runner.value !== "threads")
      throw new Error("A script on Ray cannot call input(). Run it here, or write the values into it.");
    // Where input() may be skipped or repeated, the script asks as it goes.
    const wantsValues = prompts.length && in_order;
    const inputs = wantsValues
      ? await dialog({ title: "This script needs input", labels: prompts, yes: "Run", no: "Cancel" }).answered
      : [];
    if (!inputs) return;
    const sent = code;
    shown = await session.start("/execute", { code, inputs, runner: runner.value, ...origin });
    ran = sent;
    changed();
    await drawOutput();
  }

  async function open([file]) {
    if (file.size > settings.largest_text)
      throw new Error(`${file.name} is ${size(file.size)}; the limit is ${size(settings.largest_text)}.`);
    const { content } = await server.upload("/upload", file);
    if (mayReplace({ code, ran, original, origin }, content)) begin(content);
  }

  const onsubmit = submitting(async () => {
    if (!mayReplace({ code, ran, original, origin })) return;
    replaceable = code;
    await session.send("/page/generate", { prompt: goal.value, for_ray: runner.value === "ray_job" });
  });

  const takeUpStored = trying(async () => {
    const { generated, replaced } = session.stored;
    if (generated && generated.at !== seen) {
      seen = generated.at;
      if (code === replaceable || mayReplace({ code, ran, original, origin }, generated.code)) begin(generated.code);
    }
    // A turn that was done anew takes the place of the old one, so the next edit goes on from it.
    while (replaced[origin?.run_id]) origin = { ...origin, run_id: replaced[origin.run_id] };
    while (replaced[shown]) shown = replaced[shown];
    changed();
    await drawOutput();
  });

  async function drawOutput() {
    const { turns, script } = session.stored;
    const [wanted, asked] = [shown ?? origin?.run_id ?? script?.run_id, ++outputsAsked];
    const known = [script, ...turns].find((one) => one?.run_id === wanted);
    const latest = known ?? (wanted && (await server.get(`/page/runs/${wanted}`).catch(() => null)));
    if (asked !== outputsAsked) return;
    const nothing = empty(
      "Nothing has run yet",
      "Press Run, or Ctrl-Enter. Scripts run in the sandbox, and are healed if they fail.",
    );
    const task = latest?.tasks.find(({ id }) => !origin || id === origin.task_id);
    const wasHealed = task?.status === "succeeded" && task.attempts.some(({ diff }) => diff.length);
    const actions = [wasHealed && button("Use the healed code", () => put((ran = task.code)), "small")];
    fill(output, latest ? runCard(latest, page, { inFull: !latest.question, canEdit: false, actions }) : nothing);
  }

  const copy = () => navigator.clipboard.writeText(code).then(() => toast("Copied", "good"));
  const tools = [
    picker("Open", { accept: ".py,.txt", "aria-label": "Script to open" }, open),
    button("Save", () => save(new Blob([`${code.trimEnd()}\n`]), "script.py")),
    navigator.clipboard && button("Copy", copy),
  ];
  changed();
  session.on("stored", takeUpStored, signal);
  session.on("live", () => (live.update(), (output.hidden = generate.disabled = session.isBusy)), signal);
  return h(
    ".scroller",
    {},
    h(
      ".column.wide",
      {},
      h("h1", {}, "Editor"),
      h("form.row", { onsubmit }, goal, generate),
      h(
        ".panes",
        {},
        h(
          "section.card",
          {},
          banner,
          h(".row.wraps", {}, tools, reset, h("span.grows"), runner, run),
          editor.dom,
          files.element,
          h(".row", {}, files.control),
        ),
        h("section.card", { "aria-label": "Output" }, live.element, output),
      ),
    ),
  );
}
