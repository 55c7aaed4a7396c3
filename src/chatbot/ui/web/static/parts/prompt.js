// What a run asks of the user: a yes, a choice, or a line for input().
import { h } from "../dom.js";
import { codeBlock } from "./code.js";
import { button } from "./controls.js";
import { dialog } from "./dialog.js";
import { toast } from "./toast.js";

export function watchPrompts(session) {
  let open = null;
  function show(values) {
    const prompt = session.live?.prompt;
    const key = prompt && `${session.live.run_id}:${prompt.id}`;
    if (key === open?.key) return;
    open?.element.remove();
    const words = prompt && wording(prompt);
    open = words ? { key, ...dialog({ ...words, values, aside: button("Stop the run", session.stop, "quiet") }) } : null;
    open?.answered.then((given) =>
      session.reply(prompt.id, given && (words.chosen?.() ?? given[0] ?? "yes")).catch((error) => {
        toast(error.message);
        open = null;
        show(given ?? []);
      }),
    );
  }
  session.on("live", () => show([]));
  session.closed.addEventListener("abort", () => open?.element.remove());
}

function wording({ kind, text, code, printed, options }) {
  if (kind === "choice") return choice(text, options);
  const content = [code && codeBlock(code), printed && h("pre", {}, printed)];
  if (kind === "confirm") return { title: text, content, yes: "Yes", no: "No" };
  return { title: "The script asks", content, labels: [text || "A value"], yes: "Send", no: "End its input" };
}

function choice(text, options) {
  const radios = options.map((_, value) => h("input", { type: "radio", name: "option", required: true, value }));
  return {
    title: "Which is right?",
    content: [h("p", {}, text), options.map((option, n) => h("label.row", {}, radios[n], option))],
    yes: "Use it",
    no: "Show both",
    chosen: () => radios.find((radio) => radio.checked).value,
  };
}
