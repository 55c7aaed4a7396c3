// Buttons, forms and fields, whose actions show what goes wrong and cannot be set off twice.
import { h } from "../dom.js";
import { trying } from "./toast.js";

// A form's handler, which ignores a second Enter while the first is being sent.
export function submitting(action) {
  let isSending = false;
  return trying(async (event) => {
    event.preventDefault();
    if (isSending) return;
    isSending = true;
    try {
      await action();
    } finally {
      isSending = false;
    }
  });
}

// It is disabled while its action is under way.
export function button(label, action, look = "", properties = {}) {
  const element = h(`button.${look}`, { type: "button", ...properties }, label);
  element.onclick = trying(async (event) => {
    // By the second click of a double click, another row's button may have moved under the pointer.
    if (event.detail > 1) return;
    element.disabled = true;
    try {
      await action();
    } finally {
      element.disabled = false;
    }
  });
  return element;
}

export function picker(label, properties, action) {
  const input = h("input", { type: "file", hidden: true, ...properties });
  input.onchange = trying(async () => {
    const files = [...input.files];
    input.value = "";
    await action(files);
  });
  return h(
    "span",
    {},
    input,
    button(label, () => input.click()),
  );
}

export function choice(label, options, value) {
  const items = Object.entries(options).map(([value, text]) => h("option", { value }, text));
  return Object.assign(h("select", { "aria-label": label }, items), { value });
}

export function checkbox(label) {
  const input = h("input", { type: "checkbox" });
  return { input, element: h("label.row", {}, input, label) };
}
