// What a run, or the editor, asks of the user.
import { button, h, toast } from "../dom.js";
import { codeBlock } from "./code.js";

// `answered` gives the fields' values, or null if the user declines.
export function dialog({ title, content = [], labels = [], values = [], yes, no, aside }) {
  const inputs = labels.map((label, n) => h("input", { autocomplete: "off", value: values[n] ?? "" }));
  const element = h(
    "dialog",
    { "aria-label": title },
    h(
      "form",
      { method: "dialog" },
      h("h2", {}, title),
      content,
      labels.map((label, n) => h("label", {}, label, inputs[n])),
      h(
        ".row.ends",
        {},
        aside,
        // With no field to type in, a stray key must not agree to anything.
        h("button", { type: "button", autofocus: !labels.length, onclick: () => element.close() }, no),
        h("button.primary", { value: "yes" }, yes),
      ),
    ),
  );
  const answered = new Promise((resolve) => {
    element.onclose = () => {
      element.remove();
      resolve(element.returnValue === "yes" ? inputs.map((input) => input.value) : null);
    };
  });
  document.body.append(element);
  element.showModal();
  return { element, answered };
}

let open = null;

export function watchPrompts(session) {
  function show(values) {
    const prompt = session.live?.prompt;
    const key = prompt && `${session.live.run_id}:${prompt.id}`;
    if (key === open?.key) return;
    open?.element.remove();
    open = prompt
      ? { key, ...dialog({ ...wording(prompt), values, aside: button("Stop the run", session.stop, "quiet") }) }
      : null;
    open?.answered.then((given) =>
      session.reply(prompt.id, given && (given[0] ?? "yes")).catch((error) => {
        toast(error.message);
        open = null;
        show(given ?? []);
      }),
    );
  }
  session.on("live", () => show([]));
}

function wording({ kind, text, code, printed }) {
  const content = [code && codeBlock(code), printed && h("pre", {}, printed)];
  if (kind === "confirm") return { title: text, content, yes: "Yes", no: "No" };
  return { title: "The script asks", content, labels: [text || "A value"], yes: "Send", no: "End its input" };
}
