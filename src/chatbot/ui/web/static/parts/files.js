// A conversation's files: attaching, looking at and removing them.
import { button, choice, fill, h, picker, table, trying } from "../dom.js";
import { count, joined, size } from "../format.js";
import * as server from "../server.js";

export function filesPanel({ session, settings, signal }) {
  const [chips, shown, status] = [h(".row.wraps"), h("div"), h("span.muted", { role: "status" })];
  let openName = null;

  const attach = (files) => session.changingFiles(upload(files));

  async function upload(files) {
    const problems = [];
    for (const file of files) {
      status.textContent = `Reading ${file.name}…`;
      try {
        if (file.size > settings.largest_upload)
          throw new Error(`${file.name} is ${size(file.size)}; the limit is ${size(settings.largest_upload)}.`);
        const { filename, preview } = await server.upload("/upload-csv", file, { session_id: session.id });
        show(filename, preview);
      } catch (error) {
        problems.push(error.message);
      }
    }
    status.textContent = "";
    await session.load();
    if (problems.length) throw new Error(problems.slice(0, 3).join(" "));
  }

  async function look(filename, sheet) {
    const query = new URLSearchParams(sheet ? { filename, sheet } : { filename });
    show(filename, await server.get(`/page/sessions/${session.id}/preview?${query}`));
  }

  function show(name, preview) {
    openName = name;
    fill(shown, preview && previewOf(name, preview, (sheet) => look(name, sheet), hide));
  }

  async function remove(filename) {
    const query = new URLSearchParams({ filename });
    await session.changingFiles(server.post(`/sessions/${session.id}/clear-csv?${query}`));
    if (filename === openName) hide();
    await session.load();
  }

  const hide = () => show(null, null);
  const chip = (name) =>
    h(
      "span.chip",
      {},
      button(name, () => (name === openName ? hide() : look(name)), "quiet.small", { title: "Show how it is read" }),
      button("×", () => remove(name), "quiet.small", { "aria-label": `Remove ${name}` }),
    );
  session.on("stored", () => fill(chips, session.stored.files.map(chip)), signal);
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener(
    "drop",
    trying(
      (event) => event.dataTransfer.files.length && (event.preventDefault(), attach([...event.dataTransfer.files])),
    ),
    { signal },
  );
  const control = [picker("Attach", { multiple: true, "aria-label": "Files to attach" }, attach), status];
  return { element: h(".files", {}, shown, chips), control, hide };
}

function previewOf(name, preview, onSheet, onClose) {
  const { columns, types, head, sheets } = preview;
  const length = `${preview.rows_estimated ? "about " : ""}${count(preview.rows, columns.length ? "row" : "line")}`;
  const sheet =
    sheets.length > (preview.sheet ? 1 : 0) &&
    choice("Sheet", Object.fromEntries(sheets.map((one) => [one, one])), preview.sheet);
  if (sheet) sheet.onchange = trying(() => onSheet(sheet.value));
  const headings = columns.map((column, n) => [column, h("small", {}, types[n])]);
  const cell = (value) => (value === null ? "" : typeof value === "object" ? JSON.stringify(value) : String(value));
  return h(
    "section.preview",
    { "aria-label": `Preview of ${name}` },
    h(
      ".row",
      {},
      h("b.name", { title: name }, name),
      h("span.muted.grows", {}, joined(length, columns.length && count(columns.length, "column"), size(preview.size))),
      sheet,
      button("Hide", onClose, "quiet.small"),
    ),
    columns.length
      ? table(
          headings,
          head.map((row) => columns.map((column) => cell(row[column]))),
        )
      : h("pre", {}, head.join("\n")),
    preview.notes.length > 0 && h("p.muted", {}, preview.notes.join(" ")),
  );
}
