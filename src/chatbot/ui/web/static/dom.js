// Builds elements. A string child is always text; `rendered` is the one way in for markup.

export function h(spec, properties = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

// Children that are false, null or empty are left out, so that `condition && child` can be written.
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

// For the server's `_html` fields, in which it has escaped all text.
export function rendered(spec, markup) {
  if (!markup) return null;
  const element = Object.assign(h(spec), { innerHTML: markup });
  for (const link of element.querySelectorAll("a")) {
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href });
  }
  return element;
}

export const clearToast = () => document.querySelector(".toast")?.remove();

export function toast(message, tone = "bad") {
  const note = h(`.toast.${tone}`, { role: "alert", onclick: () => note.remove() }, message);
  clearToast();
  document.body.append(note);
  setTimeout(() => note.remove(), tone === "bad" ? 12000 : 2000);
}

// An event handler that shows what goes wrong.
export const trying = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    toast(error.message);
  }
};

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
  element.onclick = trying(async () => {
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

export function table(headings, rows) {
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      headings.map((heading) => h("th", {}, heading)),
    ),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      {},
      row.map((cell) => h("td", {}, cell)),
    ),
  );
  return h(".scrolls", {}, h("table", {}, head, h("tbody", {}, body)));
}

export const empty = (title, ...words) => h(".empty", {}, h("h2", {}, title), h("p", {}, words));
export const section = (title, ...content) => h("section.card", {}, h("h2", {}, title), content);

const TONES = {
  good: ["succeeded", "success", "connected", "alive", "healed"],
  bad: ["failed", "dead", "not connected"],
  warn: ["partial", "interrupted", "blocked", "retrying"],
  busy: ["running"],
};
export const toneOf = (status) => Object.keys(TONES).find((tone) => TONES[tone].includes(status)) ?? "plain";
export const badge = (status) => h(`span.badge.${toneOf(status)}`, {}, status);

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
