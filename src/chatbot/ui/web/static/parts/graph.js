// Tasks in rows, round by round, each below its needs. Nodes are kept between updates, so that a click or the focus is never lost.
import { fill, h, svg } from "../dom.js";
import { duration } from "../format.js";
import { toneOf } from "./blocks.js";

export function stateOf(task) {
  if (task.dissent) return task.dissent;
  if (task.is_reused) return "reused";
  if (task.status !== "succeeded") return task.status === "pending" && task.error ? "retrying" : task.status;
  return task.items?.missing ? "partial" : task.retry_count || task.installed.length ? "healed" : "succeeded";
}

export class Graph {
  #edges = svg("svg", { "aria-hidden": "true" });
  #rows = h(".rows");
  #nodes = new Map();
  #tasks = [];
  #shape = "";
  element = h(".graph", {}, this.#edges, this.#rows);

  constructor(onPick) {
    this.onPick = onPick;
    new ResizeObserver(() => this.#drawEdges()).observe(this.#rows);
  }

  update(tasks, picked) {
    this.#tasks = tasks;
    this.element.hidden = !tasks.length;
    for (const task of tasks) this.#drawNode(task, task.id === picked);
    const shape = JSON.stringify(tasks.map((task) => [task.id, task.needs, task.plan_round]));
    if (shape !== this.#shape) this.#drawRows();
    this.#shape = shape;
    this.#drawEdges();
  }

  #drawRows() {
    const rounds = [...new Set(this.#tasks.map((task) => task.plan_round))].sort((a, b) => a - b);
    const level = (row) =>
      h(
        ".level",
        {},
        row.map((id) => this.#nodes.get(id)),
      );
    const round = (number) => [
      rounds.length > 1 && h(".round", {}, `Round ${number}`),
      rowsOf(this.#tasks.filter((task) => task.plan_round === number)).map(level),
    ];
    fill(this.#rows, rounds.map(round));
  }

  #drawNode(task, isPicked) {
    if (!this.#nodes.has(task.id))
      this.#nodes.set(task.id, h("button", { type: "button", onclick: () => this.onPick(task.id) }));
    const [node, state, { items }] = [this.#nodes.get(task.id), stateOf(task), task];
    const isCounting = items && task.status !== "succeeded";
    node.className = `node ${toneOf(state)}`;
    node.setAttribute("aria-pressed", isPicked);
    const time =
      task.seconds !== null && task.status !== "running" && !task.is_reused ? ` · ${duration(task.seconds)}` : "";
    fill(
      node,
      h(
        "span.head",
        {},
        h("b", {}, task.id),
        h("span.tool", {}, task.tool, task.for_each && " × each"),
        h("span.state", {}, state, h("span.time", {}, time)),
      ),
      h("span.goal", {}, task.goal),
      isCounting && h("progress", { max: items.total || 1, value: items.succeeded + items.missing }),
      h("span.outcome", {}, (isCounting ? task.progress : task.activity) || task.outcome),
    );
  }

  #drawEdges() {
    const frame = this.#edges.getBoundingClientRect();
    const point = (id, side) => {
      const box = this.#nodes.get(id).getBoundingClientRect();
      return [box.left + box.width / 2 - frame.left, box[side] - frame.top];
    };
    const edge = (need, id) => {
      const [[x1, y1], [x2, y2]] = [point(need, "bottom"), point(id, "top")];
      return svg("path", { d: `M${x1} ${y1}C${x1} ${y1 + 18} ${x2} ${y2 - 18} ${x2} ${y2}` });
    };
    fill(
      this.#edges,
      this.#tasks.map((task) => task.needs.filter((need) => this.#nodes.has(need)).map((need) => edge(need, task.id))),
    );
  }
}

function rowsOf(tasks) {
  const needs = new Map(tasks.map((task) => [task.id, task.needs]));
  const depths = new Map();
  const depth = (id) => {
    if (!needs.has(id)) return -1; // It is in an earlier round.
    return depths.get(id) ?? depths.set(id, Math.max(-1, ...needs.get(id).map(depth)) + 1).get(id);
  };
  const rows = [];
  for (const { id } of tasks) (rows[depth(id)] ??= []).push(id);
  return rows;
}
