// The open conversation. It fires "stored" when what the server has kept changes, and "live" as its work goes on.
import { toast } from "./dom.js";
import * as server from "./server.js";

const TURNS_AT_A_TIME = 20;
const SECONDS_BETWEEN_TRIES = 1;
const SECONDS_BEFORE_SHOWING = 0.3;

export class Session extends EventTarget {
  stored = { turns: [], earlier_turns: 0, script: null, run_ids: [], replaced: {}, files: [], generated: null };
  live = null;
  isCutOff = false;
  #closing = new AbortController();
  #isFollowing = false;
  #turns = TURNS_AT_A_TIME;
  #asked = 0;
  #shown = 0;
  #fileChanges = new Set();

  constructor(id) {
    super();
    this.id = id;
  }

  get isBusy() {
    return Boolean(this.live);
  }

  async load() {
    const turn = ++this.#asked;
    const { live, ...stored } = await server.get(`/page/sessions/${this.id}?turns=${this.#turns}`);
    if (turn < this.#shown) return; // A later request was answered first.
    this.#shown = turn;
    Object.assign(this, { stored, live: live?.is_over ? null : live });
    this.dispatchEvent(new Event("stored"));
    this.dispatchEvent(new Event("live"));
    if (this.isBusy) this.#follow();
  }

  async loadEarlier() {
    this.#turns += TURNS_AT_A_TIME;
    await this.load();
  }

  // Gives the id of the run, once that has begun.
  async start(path, body = {}) {
    return (await this.send(path, { ...body, wait: false })).run_id;
  }

  // Work that is sent before an upload or a removal has ended waits for it, since it would get the old files.
  async changingFiles(change) {
    this.#fileChanges.add(change);
    try {
      return await change;
    } finally {
      this.#fileChanges.delete(change);
    }
  }

  // If the request is slow, its work is shown meanwhile.
  async send(path, body) {
    while (this.#fileChanges.size)
      await Promise.all(this.#fileChanges).catch((error) => {
        throw new Error(`${error.message} So nothing was run.`);
      });
    const slow = setTimeout(() => this.load().catch(() => {}), SECONDS_BEFORE_SHOWING * 1000);
    const reply = await server.post(path, { ...body, session_id: this.id }).finally(() => clearTimeout(slow));
    await this.load();
    return reply;
  }

  stop = () => server.post(`/sessions/${this.id}/stop`);
  reply = (prompt_id, text) => server.post(`/sessions/${this.id}/reply`, { prompt_id, text });
  close = () => this.#closing.abort();

  // Calls the listener now, and at each such event until the view is left.
  on(name, listener, signal) {
    this.addEventListener(name, listener, { signal });
    listener();
  }

  // Each event is the whole state, so after a dropped connection it only has to ask again.
  async #follow() {
    if (this.#isFollowing) return;
    this.#isFollowing = true;
    const { signal } = this.#closing;
    while (this.isBusy && !signal.aborted) {
      try {
        for await (const state of server.events(`/page/sessions/${this.id}/events`, signal)) {
          if (state.problem) toast(state.problem);
          if (state.is_over) break;
          const hasBegun = state.run_id !== this.live?.run_id;
          this.#change({ live: state, isCutOff: false });
          if (hasBegun) await this.load();
        }
        this.isCutOff = false;
        await this.load();
      } catch (error) {
        if (error instanceof server.Locked) break;
        this.#change({ isCutOff: true });
        await new Promise((resolve) => setTimeout(resolve, SECONDS_BETWEEN_TRIES * 1000));
      }
    }
    this.#isFollowing = false;
  }

  #change(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("live"));
  }
}

// What the user has typed, but not yet sent, outlasts a reload.
export function draft(session, name) {
  const key = `draft:${session.id}:${name}`;
  return {
    read: () => JSON.parse(localStorage.getItem(key)),
    write(value) {
      try {
        value ? localStorage.setItem(key, JSON.stringify(value)) : localStorage.removeItem(key);
      } catch {
        // The storage is full, which must not stop the typing.
      }
    },
  };
}
