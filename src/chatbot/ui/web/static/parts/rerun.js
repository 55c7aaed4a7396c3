// Runs a run's scripts again on new files. That begins a conversation, so the old answer keeps its own files.
import { go, newId } from "../address.js";
import { fill, h } from "../dom.js";
import * as server from "../server.js";
import { button, checkbox, choice, picker } from "./controls.js";
import { dialog } from "./dialog.js";
import { upload } from "./files.js";

const MOST_NAMED = 8;

export function rerunButton({ run_id, tasks }, { settings }) {
  const open = async () => rerunDialog(run_id, await server.get(`/page/runs/${run_id}/files`), settings);
  return tasks.length > 0 && button("Run again", open, "small");
}

function rerunDialog(runId, { names, is_set }, settings) {
  const list = h(".options");
  const options = {
    accept_changes: checkbox("Accept changes in the data"),
    with_model: checkbox("Use the model, for the steps that need one"),
    fresh: checkbox("Reuse no earlier result"),
  };
  const keepsOld = checkbox("Keep the earlier files too");
  let chosen = []; // Each has a `file`, and perhaps a control for the `place` that it takes.

  function choose(files) {
    const places = { "": "the most similar file", ...Object.fromEntries(names.map((name) => [name, name])) };
    const hasChoice = names.length > 1 && !is_set;
    chosen = files.map((file) => ({ file, place: hasChoice && choice(`${file.name} replaces`, places, "") }));
    const row = ({ file, place }) =>
      h(".row", {}, h("b", {}, file.name), place && [h("span.muted", {}, "replaces"), place]);
    fill(list, chosen.map(row), is_set && keepsOld.element);
  }

  async function start(session_id) {
    const files = [];
    for (const { file, place } of chosen) {
      const { filename } = await upload(file, session_id, settings);
      files.push(place?.value ? `${place.value}=${filename}` : filename);
    }
    const isNewSet = is_set && files.length > 0 && !keepsOld.input.checked;
    const ticked = Object.fromEntries(Object.entries(options).map(([name, { input }]) => [name, input.checked]));
    await server.post(`/runs/${runId}/rerun`, {
      session_id,
      wait: false,
      ...ticked,
      ...(isNewSet ? { only_uploads: true } : { files }),
    });
  }

  async function action() {
    const id = newId();
    await start(id).catch(async (error) => {
      await server.remove(`/sessions/${id}`);
      throw error;
    });
    go("ask", id);
  }

  const listed = `${names.slice(0, MOST_NAMED).join(", ")}${names.length > MOST_NAMED ? ", …" : ""}`;
  const content = [
    h(
      "p.muted",
      {},
      "The same scripts run again, with no model call. ",
      names.length > 0 && `Unless you choose new files, they read ${listed}.`,
    ),
    names.length > 0 && picker("Choose new files", { multiple: true, "aria-label": "New files" }, choose),
    list,
    h(
      ".options",
      {},
      Object.values(options).map(({ element }) => element),
    ),
  ];
  dialog({ title: "Run again", content, yes: "Run", no: "Cancel", action });
}
