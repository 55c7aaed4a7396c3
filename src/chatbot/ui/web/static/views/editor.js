import { button, choice, empty, fill, h, picker, save, toast, trying } from "../dom.js";
import { size } from "../format.js";
import { filesPanel } from "../parts/files.js";
import { dialog } from "../parts/prompt.js";
import { LiveCard, runCard } from "../parts/run.js";
import * as server from "../server.js";
import { draft } from "../session.js";
import { createEditor } from "../vendor/codemirror.js";

const RUNNERS = { threads: "Here", ray: "On Ray", ray_job: "As a Ray job" };

export function editorView(page) {
  const { session, settings, signal } = page;
  const [kept, files, live] = [draft(session, "code"), filesPanel(page), new LiveCard(session)];
  // `original` is what Reset goes back to. With an `origin`, the code belongs to a task of that run.
  // `seen` is the time of the last generated script that was put here, and `ran` the last code that was run.
  let { code = "", original, origin, seen, ran } = kept.read() ?? {};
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
    kept.write({ code, original, origin, seen, ran });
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
    await session.start("/execute", { code, inputs, runner: runner.value, ...origin });
    ran = sent;
    changed();
  }

  async function open([file]) {
    if (file.size > settings.largest_text)
      throw new Error(`${file.name} is ${size(file.size)}; the limit is ${size(settings.largest_text)}.`);
    begin((await server.upload("/upload", file)).content);
  }

  const onsubmit = trying(async (event) => {
    event.preventDefault();
    await session.send("/page/generate", { prompt: goal.value, for_ray: runner.value === "ray_job" });
  });

  function drawOutput() {
    const { turns, script, run_ids, generated } = session.stored;
    if (generated && generated.at !== seen) {
      seen = generated.at;
      begin(generated.code);
    }
    const latest = [script, origin && turns.at(-1)]
      .filter(Boolean)
      .sort((a, b) => run_ids.indexOf(b.run_id) - run_ids.indexOf(a.run_id))[0];
    // An edited turn takes the place of the old one, so the next edit goes on from it.
    if (origin && session.stored.replaced[origin.run_id]) {
      origin = { ...origin, run_id: session.stored.replaced[origin.run_id] };
      changed();
    }
    const nothing = empty(
      "Nothing has run yet",
      "Press Run, or Ctrl-Enter. Scripts run in the sandbox, and are healed if they fail.",
    );
    const task = latest?.tasks.find(({ id }) => !origin || id === origin.task_id);
    const wasHealed = task?.status === "succeeded" && task.attempts.some(({ diff }) => diff.length);
    const actions = [wasHealed && button("Use the healed code", () => put(task.code), "small")];
    fill(output, latest ? runCard(latest, page, { inFull: !latest.question, canEdit: false, actions }) : nothing);
  }

  const copy = () => navigator.clipboard.writeText(code).then(() => toast("Copied", "good"));
  const tools = [
    picker("Open", { accept: ".py,.txt", "aria-label": "Script to open" }, open),
    button("Save", () => save(new Blob([`${code.trimEnd()}\n`]), "script.py")),
    navigator.clipboard && button("Copy", copy),
  ];
  put(code);
  changed();
  session.on("stored", drawOutput, signal);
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
