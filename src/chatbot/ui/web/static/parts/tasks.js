// A run's graph, with the details of the task that is picked in it.
import { fill, h } from "../dom.js";
import { Graph } from "./graph.js";
import { taskDetails } from "./task.js";

export class Tasks {
  #details = h("div");
  #graph = new Graph((id) => this.#pick(id));
  #drawn = "";
  element = h("div", {}, this.#graph.element, this.#details);

  constructor({ picks }, onEdit) {
    Object.assign(this, { picks, onEdit });
  }

  update(runId, tasks) {
    Object.assign(this, { runId, tasks });
    const task = tasks.find(({ id }) => id === this.picks.get(runId));
    this.#graph.update(tasks, task?.id);
    const drawn = JSON.stringify({ ...task, seconds: null, activity: null });
    if (drawn !== this.#drawn) fill(this.#details, task && taskDetails(task, this.onEdit));
    this.#drawn = drawn;
    return this.element;
  }

  #pick(id) {
    this.picks.set(this.runId, this.picks.get(this.runId) === id ? null : id);
    this.update(this.runId, this.tasks);
    this.#details.firstChild?.scrollIntoView({ block: "nearest" });
  }
}
