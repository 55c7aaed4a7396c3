// Cluster: the state of the Ray cluster, and its dashboard.
import { fill, h } from "../dom.js";
import { clusterState, joined, number, size } from "../format.js";
import { badge, empty, section, table, tile } from "../parts/blocks.js";
import { button } from "../parts/controls.js";
import { trying } from "../parts/toast.js";
import * as server from "../server.js";

const amount = (name, value) => (name.includes("memory") ? size(value) : number(value));

export function clusterView({ sidebar }) {
  const [body, state] = [h(".stack", {}, h("p.muted", {}, "Asking Ray…")), h("span.grows")];
  async function load() {
    const cluster = await server.get("/ray/status");
    sidebar.showRay(cluster);
    fill(state, badge(clusterState(cluster)));
    fill(
      body,
      cluster.connected
        ? details(cluster)
        : empty(cluster.address ? "The cluster cannot be reached" : "No cluster is set", cluster.detail),
    );
  }
  trying(load)();
  return h(
    ".scroller",
    {},
    h(".column.wide", {}, h(".row", {}, h("h1", {}, "Cluster"), state, button("Check again", load)), body),
  );
}

function details({ address, version, nodes, resources, dashboard_url, detail }) {
  const node = ({ address, alive, resources }) => [
    address,
    badge(alive ? "alive" : "dead"),
    joined(...Object.entries(resources).map(([name, value]) => `${amount(name, value)} ${name}`)),
  ];
  const alive = nodes.filter((one) => one.alive).length;
  return [
    detail && h("p.notice.warn", {}, detail),
    nodes.length > 0 && [
      h(
        ".tiles",
        {},
        tile(version ?? "unknown", "Ray", address),
        tile(number(alive), "Nodes", nodes.length > alive ? `${nodes.length - alive} more dead` : "all alive"),
        tile(number(resources.CPU ?? 0), "CPUs", resources.GPU ? `and ${resources.GPU} GPUs` : "no GPU"),
        tile(size(resources.memory ?? 0), "Memory", `and ${size(resources.object_store_memory ?? 0)} for objects`),
      ),
      section("Nodes", table(["Address", "State", "Resources"], nodes.map(node))),
    ],
    dashboard_url &&
      section(
        [
          "Ray's dashboard ",
          h("a", { href: dashboard_url, target: "_blank", rel: "noopener noreferrer" }, dashboard_url),
        ],
        h("iframe", {
          src: dashboard_url,
          title: "Ray's dashboard",
          sandbox: "allow-scripts allow-same-origin allow-forms",
        }),
      ),
  ];
}
