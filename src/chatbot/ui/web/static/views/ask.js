// Ask: a conversation's turns, and the box for the next question.
import { h, keep } from "../dom.js";
import { empty } from "../parts/blocks.js";
import { button, choice, submitting } from "../parts/controls.js";
import { definitionsPanel } from "../parts/definitions.js";
import { filesPanel } from "../parts/files.js";
import { LiveCard } from "../parts/live.js";
import { runCard } from "../parts/run.js";

const IDEAS = [
  "Plot the squares of 1 to 12",
  "How many days are there from 2024-02-01 to 2025-03-15?",
  "Count the primes below 10000 and the digits of 100 factorial",
];
const OTHER_WORK = {
  script: "A script from the Editor is running",
  writing: "The model is writing a script for the Editor",
  again: "An earlier run is being continued",
};

export function askView(page) {
  const { session, settings, signal } = page;
  const [typed, files, live] = [session.question, filesPanel(page), new LiveCard(session)];
  const [turns, asked, send] = [h(".turns"), h("h2.question"), h("button.primary", {}, "Ask")];
  const box = h("textarea", { rows: 2, autofocus: true, "aria-label": "Question", value: typed.read() ?? "" });
  const runner = choice("Where scripts run", { threads: "Run here", ray: "Run on Ray" }, settings.runner);
  const idea = (text) => button(text, () => Object.assign(box, { value: text }).focus());
  const welcome = h(
    ".welcome",
    {},
    empty(
      "What would you like to know?",
      "Ask a question, or attach a table and ask about it. You can check every step, and edit any script.",
    ),
    h(".row.wraps", {}, IDEAS.map(idea)),
  );
  const current = h("article", {}, asked, live.element);
  const reason = h("span.grows", { role: "status" });
  const elsewhere = h(".notice.busy.row", {}, reason, button("Stop", session.stop, "small"));
  const scroller = h(".scroller", {}, h(".column", {}, welcome, turns, current));
  const [cards, definitions] = [new Map(), definitionsPanel()];
  const more = button("", () => session.loadEarlier(), "small");
  let drawnBeside = null; // The live run that the stored turns were last drawn without.

  function drawTurns() {
    const old = new Map(cards);
    cards.clear();
    drawnBeside = session.live?.run_id;
    for (const run of session.stored.turns.filter(({ run_id }) => run_id !== session.live?.run_id)) {
      const key = JSON.stringify(run);
      cards.set(
        key,
        old.get(key) ??
          h("article", {}, h("h2.question", {}, run.question ?? run.title ?? "A script"), runCard(run, page)),
      );
    }
    const earlier = session.stored.earlier_turns;
    more.textContent = `Show earlier turns (${earlier})`;
    keep(turns, [earlier > 0 && more, ...cards.values()]);
    box.placeholder = cards.size ? "Follow up…" : "Ask anything…";
  }

  function drawLive() {
    const state = session.live;
    const turn = session.stored.turns.find((run) => run.run_id === state?.run_id);
    if (turn && drawnBeside !== turn.run_id) drawTurns();
    const isHere = Boolean(state && (state.kind === "turn" || turn));
    [current.hidden, welcome.hidden, send.disabled] = [!isHere, isHere || cards.size > 0, session.isBusy];
    asked.textContent = turn?.question ?? (state?.title || session.stored.turns.at(-1)?.question) ?? "";
    live.update(isHere);
    elsewhere.hidden = !state || isHere;
    reason.textContent = `${OTHER_WORK[state?.kind]}, so a question has to wait.`;
  }

  const onsubmit = submitting(async () => {
    if (session.isBusy || !box.value.trim()) return;
    const question = box.value;
    await session.start("/ask", { question, runner: runner.value });
    if (box.value === question) typed.write((box.value = ""));
    files.hide();
    scroller.scrollTop = scroller.scrollHeight;
  });
  const composer = h(
    "form.composer",
    { onsubmit },
    elsewhere,
    definitions.element,
    files.element,
    box,
    h(".row.wraps", {}, files.control, definitions.control, h("span.grows"), runner, send),
  );
  box.oninput = () => typed.write(box.value);
  box.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && onsubmit(event),
  );
  session.on("stored", drawTurns, signal);
  session.on("live", drawLive, signal);
  stickToEnd(scroller);
  return [scroller, h(".column", {}, composer)];
}

// As the content grows, unless the user has scrolled up or opened something to read it.
function stickToEnd(scroller) {
  let isAtEnd = true;
  scroller.onscroll = () => (isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60);
  scroller.onclick = (event) => (isAtEnd &&= !event.target.closest(".node, .sorts"));
  new ResizeObserver(() => isAtEnd && (scroller.scrollTop = scroller.scrollHeight)).observe(scroller.firstChild);
}
