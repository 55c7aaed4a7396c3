// The links to the views and to the conversations.
import { addressOf, go, newId } from "../address.js";
import { fill, h } from "../dom.js";
import { clusterState } from "../format.js";
import * as server from "../server.js";
import { toneOf } from "./blocks.js";
import { button } from "./controls.js";

const SECONDS_BETWEEN_RAY_CHECKS = 60;

export class Sidebar {
  #tabs = h("nav.tabs", { "aria-label": "Views" });
  #conversations = h("nav.conversations", { "aria-label": "Conversations" });
  #ray = h("span.dot.plain", { title: "Ray" });
  #listed = "";
  #views;
  #id;
  element = h(
    "aside",
    {},
    h(".brand", {}, h("img", { src: "/static/icon.svg", alt: "" }), "ask"),
    this.#tabs,
    button("Conversations", () => this.element.classList.toggle("open"), "quiet.opener"),
    button("New conversation", () => go("ask", newId()), "new"),
    this.#conversations,
  );

  constructor(views) {
    this.#views = views;
    setInterval(() => this.checkRay(), SECONDS_BETWEEN_RAY_CHECKS * 1000);
  }

  // Gives the server's settings, which come with the list of conversations.
  show(current, id) {
    this.#id = id;
    const tab = ([view, { label }]) => link(view, id, view === current, label, view === "cluster" && this.#ray);
    fill(this.#tabs, Object.entries(this.#views).map(tab));
    this.element.classList.remove("open");
    return this.listConversations();
  }

  async listConversations() {
    const { sessions, ...settings } = await server.get("/page/start");
    const row = ({ id, title }) => {
      const remove = button("×", () => this.#delete(id, title), "quiet.small", { "aria-label": `Delete ${title}` });
      return h(".row", { title }, link("ask", id, id === this.#id, title), remove);
    };
    const listed = JSON.stringify([this.#id, sessions]);
    if (listed !== this.#listed) fill(this.#conversations, sessions.map(row));
    this.#listed = listed;
    return settings;
  }

  showRay(cluster) {
    this.#ray.className = `dot ${toneOf(clusterState(cluster))}`;
    this.#ray.title = `Ray: ${clusterState(cluster)}`;
  }

  checkRay() {
    if (this.element.isConnected && !document.hidden)
      server.get("/ray/status").then(
        (cluster) => this.showRay(cluster),
        () => {},
      );
  }

  async #delete(id, title) {
    if (!confirm(`Delete "${title}" and its uploads? Its runs stay in the history.`)) return;
    await server.remove(`/sessions/${id}`);
    id === this.#id ? go("ask", newId()) : await this.listConversations();
  }
}

function link(view, id, isCurrent, ...content) {
  return h("a", { href: addressOf(view, id), "aria-current": isCurrent ? "page" : "false" }, content);
}
