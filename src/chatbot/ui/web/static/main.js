// Opens the conversation and the view that the address names.
import { settleAddress } from "./address.js";
import { fill, h } from "./dom.js";
import { empty } from "./parts/blocks.js";
import { lock } from "./parts/lock.js";
import { watchPrompts } from "./parts/prompt.js";
import { Sidebar } from "./parts/sidebar.js";
import { toast } from "./parts/toast.js";
import * as server from "./server.js";
import { Session } from "./state/session.js";
import { onWriteInAnotherTab, token } from "./state/storage.js";
import { askView } from "./views/ask.js";
import { clusterView } from "./views/cluster.js";
import { editorView } from "./views/editor.js";
import { healingView } from "./views/healing.js";
import { historyView } from "./views/history.js";

const VIEWS = {
  ask: { label: "Ask", draw: askView },
  editor: { label: "Editor", draw: editorView },
  history: { label: "History", draw: historyView },
  healing: { label: "Self-correction", draw: healingView },
  cluster: { label: "Cluster", draw: clusterView },
};

const [main, sidebar] = [h("main"), new Sidebar(VIEWS)];
let session, leaving;

function open(id) {
  session?.close();
  session = new Session(id);
  session.addEventListener("problem", (event) => toast(event.detail));
  watchPrompts(session);
}

async function show() {
  const { view, id } = settleAddress(Object.keys(VIEWS));
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  if (session?.id !== id) open(id);
  const [settings, problem] = await Promise.all([sidebar.show(view, id), session.load().catch((error) => error)]);
  if (signal.aborted) return;
  session.addEventListener("stored", () => sidebar.listConversations().catch(() => {}), { signal });
  main.className = view;
  const page = { session, settings, signal, sidebar };
  fill(main, problem ? empty("This conversation cannot be opened", problem.message) : VIEWS[view].draw(page));
  if (!main.isConnected) {
    document.querySelector(".lock")?.remove();
    document.body.prepend(sidebar.element, main);
    sidebar.checkRay();
  }
  main.querySelector("[autofocus]")?.focus();
}

const route = () => show().catch((error) => error instanceof server.Locked || toast(error.message));
addEventListener("locked", () => lock(route));
addEventListener("hashchange", route);
onWriteInAnotherTab(token, route);
route();
