// The code that was replaced in the Editor before it had been run.
import { fill, h } from "../dom.js";
import { count, joined, when } from "../format.js";
import { button } from "./controls.js";

export function setAsideList(script, signal) {
  const element = h(".set-aside", { role: "group", "aria-label": "Code that was set aside" });
  let drawn;

  function row(entry) {
    const lines = entry.code.trim().split("\n");
    return h(
      ".row",
      {},
      h(
        ".grows",
        { title: entry.code },
        h("code.title", {}, lines[0]),
        h("span.muted", {}, joined(count(lines.length, "line"), when(entry.at))),
      ),
      button("Bring back", () => script.bringBack(entry), "small"),
      button("Discard", () => script.discard(entry), "quiet.small"),
    );
  }

  function draw() {
    const { setAside } = script.now;
    if (setAside !== drawn)
      fill(element, setAside.length > 0 && h("h4", {}, "Set aside, never run"), setAside.map(row));
    drawn = setAside;
  }
  script.on("changed", draw, signal);
  return element;
}
