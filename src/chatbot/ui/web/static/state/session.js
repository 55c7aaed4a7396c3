// The open conversation, and all the page's state with it. It fires "stored" when what the server has kept may have
// changed, "live" as its work goes on, and "problem" when that work could not be done.
import * as server from "../server.js";
import { Script } from "./script.js";
import { draft } from "./storage.js";
import { Store } from "./store.js";

const TURNS_AT_A_TIME = 20;
const SECONDS_BETWEEN_TRIES = 1;
const SECONDS_BETWEEN_LOOKS = 1;
const SECONDS_BEFORE_SHOWING = 0.3;
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

export class Session extends Store {
  stored = null; // What /page/sessions/ID gave, once it is loaded.
  live = null;
  isCutOff = false;
  picks = new Map(); // The open task of each run, which stays open when its run ends.
  #closing = new AbortController();
  closed = this.#closing.signal;
  #version = null;
  #isFollowing = false;
  #turns = TURNS_AT_A_TIME;
  #asked = 0;
  #shown = 0;
  #fileChanges = new Set();

  constructor(id) {
    super();
    this.id = id;
    this.question = draft(id, "question");
    this.script = new Script(id, this.closed);
    this.#watchForChanges();
  }

  get isBusy() {
    return Boolean(this.live);
  }

  async load() {
    const turn = ++this.#asked;
    const { live, version, ...stored } = await server.get(`/page/sessions/${this.id}?turns=${this.#turns}`);
    if (turn < this.#shown) return; // A later request was answered first.
    this.#shown = turn;
    this.#version = version;
    Object.assign(this, { stored, live: live?.is_over ? null : live });
    this.script.follow(stored);
    this.tell("stored", "live");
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

  async changeReading(changes) {
    await this.changingFiles(server.post(`/sessions/${this.id}/reading`, changes));
    await this.load();
  }

  // Like `on`, for when one field of `stored` is really different.
  onChangeOf(field, listener, signal) {
    let known;
    const check = () => {
      const now = JSON.stringify(this.stored[field]);
      if (now !== known) listener();
      known = now;
    };
    this.on("stored", check, signal);
  }

  has = (runId) => this.stored.run_ids.includes(runId);
  stop = () => server.post(`/sessions/${this.id}/stop`);
  reply = (prompt_id, text) => server.post(`/sessions/${this.id}/reply`, { prompt_id, text });
  close = () => this.#closing.abort();

  // Another tab or a program may change it. A stream for each tab would use up the browser's six connections.
  async #watchForChanges() {
    while (!this.closed.aborted) {
      await pause(SECONDS_BETWEEN_LOOKS);
      if (!this.stored || document.hidden || this.closed.aborted) continue;
      try {
        if ((await server.get("/page/version")) !== this.#version) await this.load();
      } catch {
        // The server is away, or locked. The user is told when they next do something.
      }
    }
  }

  // Each event is the whole state, so after a dropped connection it only has to ask again.
  async #follow() {
    if (this.#isFollowing) return;
    this.#isFollowing = true;
    const signal = this.closed;
    while (this.isBusy && !signal.aborted) {
      try {
        for await (const state of server.events(`/page/sessions/${this.id}/events`, signal)) {
          if (state.problem) this.dispatchEvent(new CustomEvent("problem", { detail: state.problem }));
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
        await pause(SECONDS_BETWEEN_TRIES);
      }
    }
    this.#isFollowing = false;
  }

  #change(fields) {
    Object.assign(this, fields);
    this.tell("live");
  }
}
