// The user's standing definitions, which every question is given.
import { button, fill, h } from "../dom.js";
import * as server from "../server.js";

export function definitionsPanel() {
  const element = h("div");

  function show(definitions) {
    const box = h("input.grows", { "aria-label": "New definition", placeholder: "Revenue excludes refunds" });
    const add = button("Remember", async () => show(await server.post("/definitions", { text: box.value })), "small");
    box.onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), add.click());
    const about = h("span.muted.grows", {}, "Every question is given these. To change one, edit ASK.md.");
    const items = definitions.map((text) => h("li", {}, text));
    const parts = [
      h(".row", {}, h("b", {}, "Definitions"), about, button("Hide", hide, "quiet.small")),
      items.length > 0 && h("ul", {}, items),
      h(".row", {}, box, add),
    ];
    fill(element, h("section.preview", { "aria-label": "Definitions" }, parts));
    box.focus();
  }

  const hide = () => fill(element);
  const toggle = async () => (element.firstChild ? hide() : show(await server.get("/definitions")));
  return { element, control: button("Definitions", toggle) };
}
