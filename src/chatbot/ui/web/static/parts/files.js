// A conversation's files: attaching, looking at and removing them.
import { fill, h } from "../dom.js";
import { size } from "../format.js";
import * as server from "../server.js";
import { button, picker } from "./controls.js";
import { previewOf } from "./preview.js";
import { readingControls, readingPanel } from "./reading.js";
import { trying } from "./toast.js";

export async function upload(file, sessionId, { largest_upload }) {
  if (file.size > largest_upload)
    throw new Error(`${file.name} is ${size(file.size)}; the limit is ${size(largest_upload)}.`);
  return server.upload("/upload-csv", file, { session_id: sessionId });
}

export function filesPanel(page) {
  const { session, settings, signal } = page;
  const [chips, shown, status] = [h(".row.wraps"), h("div"), h("span.muted", { role: "status" })];
  const reading = readingPanel(page);
  let open = null; // The file that is previewed: its `name`, its `sheet`, and the settings that it has `doubted`.
  let listed = [];

  const attach = (files) => session.changingFiles(uploadAll(files));

  async function uploadAll(files) {
    const problems = [];
    for (const file of files) {
      status.textContent = `Reading ${file.name}…`;
      try {
        const { filename, preview, doubted_settings } = await upload(file, session.id, settings);
        show({ name: filename, doubted: doubted_settings }, preview);
      } catch (error) {
        problems.push(error.message);
      }
    }
    status.textContent = "";
    await session.load();
    if (problems.length) throw new Error(problems.slice(0, 3).join(" "));
  }

  async function look(file) {
    const query = new URLSearchParams({ filename: file.name, ...(file.sheet && { sheet: file.sheet }) });
    show(file, await server.get(`/page/sessions/${session.id}/preview?${query}`));
  }

  function show({ name, sheet, doubted = [] }, preview) {
    // A control stays after its doubt is settled, so that the choice can be taken back.
    open = { name, sheet, doubted: [...new Set([...doubted, ...(preview.doubted_settings ?? [])])] };
    const controls = readingControls(open.doubted, session.stored.reading, (changes) => session.changeReading(changes));
    fill(shown, previewOf(name, preview, { controls, onSheet: (sheet) => look({ name, sheet }), onClose: hide }));
  }

  function hide() {
    open = null;
    fill(shown);
  }

  async function remove(filename) {
    const query = new URLSearchParams({ filename });
    await session.changingFiles(server.post(`/sessions/${session.id}/clear-csv?${query}`));
    await session.load();
  }

  function drawChips() {
    const { files } = session.stored;
    fill(chips, files.map(chip));
    // A file that was only just uploaded is previewed before it is listed.
    if (listed.includes(open?.name) && !files.includes(open.name)) hide();
    listed = files;
  }

  // A preview of how the file used to be read must not stay, even if it cannot be read now.
  async function lookAgain() {
    if (!open) return;
    await look(open).catch((error) => {
      hide();
      throw error;
    });
  }

  const chip = (name) =>
    h(
      "span.chip",
      {},
      button(name, () => (name === open?.name ? hide() : look({ name })), "quiet.small", {
        title: "Show how it is read",
      }),
      button("×", () => remove(name), "quiet.small", { "aria-label": `Remove ${name}` }),
    );
  const ondrop = (event) =>
    event.dataTransfer.files.length && (event.preventDefault(), attach([...event.dataTransfer.files]));
  session.onChangeOf("files", drawChips, signal);
  session.onChangeOf("reading", trying(lookAgain), signal);
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener("drop", trying(ondrop), { signal });
  const control = [
    picker("Attach", { multiple: true, "aria-label": "Files to attach" }, attach),
    reading.control,
    status,
  ];
  return { element: h(".files", {}, reading.element, shown, chips), control, hide };
}
