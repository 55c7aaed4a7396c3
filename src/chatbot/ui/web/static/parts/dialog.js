// A form that has to be answered before anything else.
import { h } from "../dom.js";

// `answered` gives the fields' values, or null if the user declines.
// With an `action`, a yes closes it only once that has worked. Until then it shows the error, and keeps what was entered.
export function dialog({ title, content = [], labels = [], values = [], yes, no, aside, action }) {
  const inputs = labels.map((label, n) => h("input", { autocomplete: "off", value: values[n] ?? "" }));
  const given = () => inputs.map((input) => input.value);
  const [problem, agree] = [h(".notice.bad", { role: "alert" }), h("button.primary", {}, yes)];

  async function onsubmit(event) {
    event.preventDefault();
    agree.disabled = true;
    try {
      await action?.(given());
      element.close("yes");
    } catch (error) {
      problem.textContent = error.message;
    }
    agree.disabled = false;
  }

  const element = h(
    "dialog",
    { "aria-label": title },
    h(
      "form",
      { onsubmit },
      h("h2", {}, title),
      content,
      labels.map((label, n) => h("label", {}, label, inputs[n])),
      problem,
      h(
        ".row.ends",
        {},
        aside,
        // With no field to type in, a stray key must not agree to anything.
        h("button", { type: "button", autofocus: !labels.length, onclick: () => element.close() }, no),
        agree,
      ),
    ),
  );
  const answered = new Promise((resolve) => {
    element.onclose = () => {
      element.remove();
      resolve(element.returnValue === "yes" ? given() : null);
    };
  });
  document.body.append(element);
  element.showModal();
  return { element, answered };
}
