// The frame around the views. The address is #/VIEW/SESSION, so a reload comes back to the same place.
import { button, clearToast, empty, fill, h, toast, toneOf } from "./dom.js";
import { watchPrompts } from "./parts/prompt.js";
import * as server from "./server.js";
import { Session } from "./session.js";
import { askView } from "./views/ask.js";
import { clusterState, clusterView } from "./views/cluster.js";
import { editorView } from "./views/editor.js";
import { healingView } from "./views/healing.js";
import { historyView } from "./views/history.js";

const VIEWS = {
  ask: ["Ask", askView],
  editor: ["Editor", editorView],
  history: ["History", historyView],
  healing: ["Self-correction", healingView],
  cluster: ["Cluster", clusterView],
};
const SECONDS_BETWEEN_RAY_CHECKS = 60;

const main = h("main");
const tabs = h("nav.tabs", { "aria-label": "Views" });
const conversations = h("nav.conversations", { "aria-label": "Conversations" });
const ray = h("span.dot.plain", { title: "Ray" });
const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
const go = (view, id) => (location.hash = `#/${view}/${id}`);
const side = h(
  "aside",
  {},
  h(".brand", {}, h("img", { src: "/static/icon.svg", alt: "" }), "ask"),
  tabs,
  button("Conversations", () => side.classList.toggle("open"), "quiet.opener"),
  button("New conversation", () => go("ask", newId()), "new"),
  conversations,
);
let session, leaving;

async function show() {
  const token = location.href.match(/[#?]token=([^&#]+)/)?.[1];
  if (token) server.keepToken(decodeURIComponent(token));
  let [, name, id] = location.hash.split("/");
  name = Object.hasOwn(VIEWS, name) ? name : "ask";
  id = /^[a-z0-9][\w-]{0,63}$/i.test(id ?? "") ? id : (localStorage.getItem("session") ?? newId());
  history.replaceState(null, "", `/#/${name}/${id}`);
  localStorage.setItem("session", id);
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  if (session?.id !== id) {
    session?.close();
    watchPrompts((session = new Session(id)));
  }
  const [settings, problem] = await Promise.all([listConversations(), session.load().catch((error) => error)]);
  if (signal.aborted) return;
  session.addEventListener("stored", () => listConversations().catch(() => {}), { signal });
  fill(
    tabs,
    Object.entries(VIEWS).map(([view, [label]]) => link(view, id, view === name, label, view === "cluster" && ray)),
  );
  side.classList.remove("open");
  main.className = name;
  const page = { session, settings, signal, go, showRay };
  fill(main, problem ? empty("This conversation cannot be opened", problem.message) : VIEWS[name][1](page));
  if (!main.isConnected) {
    document.querySelector(".lock")?.remove();
    document.body.prepend(side, main);
    checkRay();
  }
  main.querySelector("[autofocus]")?.focus();
}

function link(view, id, isCurrent, ...content) {
  return h("a", { href: `#/${view}/${id}`, "aria-current": isCurrent ? "page" : "false" }, content);
}

async function listConversations() {
  const settings = await server.get("/page/start");
  const row = ({ id, title }) => {
    const remove = button("×", () => forget(id, title), "quiet.small", { "aria-label": `Delete ${title}` });
    return h(".row", { title }, link("ask", id, id === session.id, title), remove);
  };
  fill(conversations, settings.sessions.map(row));
  return settings;
}

async function forget(id, title) {
  if (!confirm(`Delete "${title}" and its uploads? Its runs stay in the history.`)) return;
  await server.remove(`/sessions/${id}`);
  id === session.id ? go("ask", newId()) : await listConversations();
}

function showRay(cluster) {
  ray.className = `dot ${toneOf(clusterState(cluster))}`;
  ray.title = `Ray: ${clusterState(cluster)}`;
}

function checkRay() {
  if (main.isConnected && !document.hidden) server.get("/ray/status").then(showRay, () => {});
}

function lock() {
  if (document.querySelector(".lock")) return;
  const input = h("input", {
    type: "password",
    "aria-label": "Token",
    placeholder: "Token",
    required: true,
    pattern: "[ -~]+",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    server.keepToken(input.value.trim());
    input.value = "";
    clearToast();
    route().then(() => input.isConnected && toast("That token is wrong."));
  };
  const words = empty(
    "This workbench is locked",
    "Open the link that ",
    h("code", {}, "ask serve"),
    " printed, or enter its token.",
  );
  fill(document.body, h("form.lock", { onsubmit }, words, h(".row", {}, input, h("button.primary", {}, "Open"))));
}

const route = () => show().catch((error) => error instanceof server.Locked || toast(error.message));
addEventListener("locked", lock);
addEventListener("hashchange", route);
setInterval(checkRay, SECONDS_BETWEEN_RAY_CHECKS * 1000);
route();
