// The session's work while it goes on.
import { fill, h, rendered } from "../dom.js";
import { joined } from "../format.js";
import { button } from "./controls.js";
import { Tasks } from "./tasks.js";

export class LiveCard {
  #tasks;
  #body = h(".run");
  #phase = h("span.muted.grows", { role: "status" });

  constructor(session) {
    this.session = session;
    this.#tasks = new Tasks(session, null);
    const footer = h("footer.row", {}, h("span.spinner"), this.#phase, button("Stop", session.stop, "small"));
    this.element = h(".run.live", {}, this.#tasks.element, this.#body, footer);
  }

  update(isShown = true) {
    const { live, isCutOff } = this.session;
    this.element.hidden = !(live && isShown);
    if (this.element.hidden) return;
    this.#tasks.update(live.run_id, live.tasks);
    fill(
      this.#body,
      live.notices.map((notice) => h("p.muted", {}, notice)),
      live.log && h("pre", {}, live.log),
      rendered(".answer", live.draft_html),
    );
    this.#phase.textContent = isCutOff
      ? "The connection was lost. Trying again…"
      : joined(live.kind === "writing" && live.phase === "Starting" ? "Writing…" : `${live.phase}…`, live.model);
  }
}
