// Hands a run on: copies its answer, exports it, or names it.
import { h } from "../dom.js";
import * as server from "../server.js";
import { button } from "./controls.js";
import { dialog } from "./dialog.js";
import { copy, download } from "./transfer.js";

const FORMATS = [
  { extension: "html", label: "Web page", about: "The answer, its charts and every step, in one file" },
  { extension: "md", label: "Markdown", about: "The same as text" },
  { extension: "ipynb", label: "Notebook", about: "For Jupyter, with the scripts and their results", needsCode: true },
  { extension: "py", label: "Script", about: "Python that runs by itself on new files", needsCode: true },
  { extension: "mmd", label: "Graph", about: "The tasks, in Mermaid" },
  { extension: "json", label: "JSON", about: "All of the run, for programs" },
];

export function sharingButtons(run, session) {
  const copyAnswer = async () => copy(await server.get(`/page/runs/${run.run_id}/copy`));
  return [
    run.parts.length > 0 && button("Copy answer", copyAnswer, "small"),
    button("Export", () => chooseFormat(run), "small"),
    button(run.name ? "Rename" : "Name", () => askForName(run, session), "small"),
  ];
}

function chooseFormat({ run_id, tasks }) {
  const hasCode = tasks.some((task) => task.code);
  const option = ({ extension, label, about }, place) =>
    h(
      "label.row",
      {},
      h("input", { type: "radio", name: "format", value: extension, checked: place === 0 }),
      h("span", {}, `${label} (.${extension})`, h("small.muted", {}, about)),
    );
  const content = h(".options", {}, FORMATS.filter(({ needsCode }) => hasCode || !needsCode).map(option));
  function action() {
    const extension = content.querySelector(":checked").value;
    return download(`/runs/${run_id}/export?format=${extension}`, `ask-${run_id}.${extension}`);
  }
  dialog({ title: "Export this run", content, yes: "Download", no: "Cancel", action });
}

function askForName({ run_id, name }, session) {
  async function action([given]) {
    await server.post(`/runs/${run_id}/name`, { name: given.trim() });
    await session.load();
  }
  const content = h(
    "p.muted",
    {},
    "A named run is kept when others are pruned, and can be searched for and rerun by its name.",
  );
  dialog({ title: "Name this run", content, labels: ["Name"], values: [name], yes: "Save", no: "Cancel", action });
}
