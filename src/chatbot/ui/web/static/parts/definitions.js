// The user's standing definitions, which every question is given.
import { fill, h } from "../dom.js";
import * as server from "../server.js";
import { button } from "./controls.js";

export function definitionsPanel() {
  const element = h("div");
  const box = h("input.grows", { "aria-label": "New definition", placeholder: "Revenue excludes refunds" });
  const add = button("Remember", remember, "small");
  onEnter(box, add);

  async function remember() {
    const definitions = await server.post("/definitions", { text: box.value });
    box.value = "";
    show(definitions);
  }

  // The list is read again first, since another tab or the terminal may have added to it.
  async function replace(old, ...texts) {
    const now = await server.get("/definitions");
    const wanted = now.includes(old) ? now.flatMap((text) => (text === old ? texts : text)) : [...now, ...texts];
    show(await server.put("/definitions", wanted));
  }

  function item(text) {
    const row = h("li.row");
    const read = () =>
      fill(
        row,
        h("span.grows", {}, text),
        button("Edit", edit, "quiet.small", { "aria-label": `Edit ${text}` }),
        button("Remove", () => replace(text), "quiet.small", { "aria-label": `Remove ${text}` }),
      );
    function edit() {
      const field = h("input.grows", { "aria-label": "Definition", value: text });
      const save = button("Save", () => replace(text, field.value), "small");
      onEnter(field, save);
      fill(row, field, save, button("Cancel", read, "quiet.small"));
      field.focus();
    }
    return read();
  }

  function show(definitions) {
    const about = h("span.muted.grows", {}, "Every question is given these. They are kept in ASK.md.");
    const parts = [
      h(".row", {}, h("b", {}, "Definitions"), about, button("Hide", hide, "quiet.small")),
      definitions.length > 0 && h("ul", {}, definitions.map(item)),
      h(".row", {}, box, add),
    ];
    fill(element, h("section.preview", { "aria-label": "Definitions" }, parts));
    box.focus();
  }

  const hide = () => fill(element);
  const toggle = async () => (element.firstChild ? hide() : show(await server.get("/definitions")));
  return { element, control: button("Definitions", toggle) };
}

// The panel is inside the question's form, which Enter would send.
function onEnter(field, control) {
  field.onkeydown = (event) => event.key === "Enter" && !event.isComposing && (event.preventDefault(), control.click());
}
