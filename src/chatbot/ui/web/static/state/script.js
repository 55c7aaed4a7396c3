// A conversation's script in the Editor, which is the same in every tab. It fires "changed".
// Code that was never run is set aside when anything but typing replaces it.
import { draft, onWriteInAnotherTab } from "./storage.js";
import { Store } from "./store.js";

const MOST_SET_ASIDE = 20;
const BLANK = {
  code: "",
  original: null, // What Reset goes back to.
  ran: null, // The last code that was run.
  origin: null, // The run and the task that the code belongs to, if any.
  shown: null, // The run whose output is beside it.
  seen: null, // The time of the last generated script that was put into it.
  setAside: [], // Each has `code`, `original`, `origin` and the time, `at`. The latest is first.
};

export class Script extends Store {
  #slot;
  #wasTypedHere = false;

  constructor(sessionId, signal) {
    super();
    this.#slot = draft(sessionId, "code");
    this.#read();
    onWriteInAnotherTab(this.#slot, () => this.#followOtherTab(), signal);
  }

  get hasUnrunCode() {
    const { code, ran, original, origin } = this.now;
    return Boolean(code.trim()) && code !== ran && !(origin && code === original);
  }

  change(fields) {
    this.now = { ...this.now, ...fields };
    this.#slot.write(this.now);
    this.tell("changed");
  }

  type(code) {
    if (code === this.now.code) return;
    this.#wasTypedHere = true;
    this.change({ code });
  }

  // `fields` have the new code, and whatever else changes with it.
  replace(fields) {
    const kept = this.hasUnrunCode ? withEntry(this.now.setAside, this.now) : this.now.setAside;
    this.#wasTypedHere = false;
    this.change({ ...fields, setAside: kept.filter(({ code }) => code !== fields.code) });
  }

  // A new script, which belongs to no run.
  begin = (code) => this.replace({ code, original: code, origin: null });
  bringBack = ({ code, original, origin }) => this.replace({ code, original, origin });
  discard = (entry) => this.change({ setAside: this.now.setAside.filter(({ code }) => code !== entry.code) });

  // Takes up what the server has stored: a script that the model wrote, and runs that took the place of others.
  follow({ generated, replaced }) {
    const latest = (runId) => (replaced[runId] ? latest(replaced[runId]) : runId);
    const { origin, shown, seen } = this.now;
    if (replaced[origin?.run_id] || replaced[shown])
      this.change({ origin: origin && { ...origin, run_id: latest(origin.run_id) }, shown: latest(shown) });
    if (generated && generated.at !== seen)
      this.replace({ code: generated.code, original: generated.code, origin: null, seen: generated.at });
  }

  #read() {
    this.now = { ...BLANK, ...this.#slot.read() };
  }

  #followOtherTab() {
    const [mine, isAtRisk] = [this.now, this.#wasTypedHere && this.hasUnrunCode];
    this.#read();
    if (this.now.code !== mine.code) {
      this.#wasTypedHere = false;
      if (isAtRisk) this.change({ setAside: withEntry(this.now.setAside, mine) });
    }
    this.tell("changed");
  }
}

function withEntry(entries, { code, original, origin }) {
  const others = entries.filter((entry) => entry.code !== code);
  return [{ code, original, origin, at: Date.now() }, ...others].slice(0, MOST_SET_ASIDE);
}
