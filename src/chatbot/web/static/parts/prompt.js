// What a run, or the editor, asks of the user.
import { h, trying } from "../dom.js";
import { codeBlock } from "./code.js";

// `answered` gives the fields' values, or null if the user declines.
export function dialog({ title, content = [], labels = [], yes, no }) {
  const inputs = labels.map(() => h("input", { autocomplete: "off" }));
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
  session.on("live", () => {
    const prompt = session.live?.prompt;
    const key = prompt && `${session.live.run_id}:${prompt.id}`;
    if (key === open?.key) return;
    open?.element.remove();
    open = prompt ? { key, ...dialog(wording(prompt)) } : null;
    open?.answered.then(trying((values) => session.reply(prompt.id, values && (values[0] ?? "yes"))));
  });
}

function wording({ kind, text, code, printed }) {
  const content = [code && codeBlock(code), printed && h("pre", {}, printed)];
  if (kind === "confirm") return { title: text, content, yes: "Yes", no: "No" };
  return { title: "The script asks", content, labels: [text || "A value"], yes: "Send", no: "End its input" };
}
