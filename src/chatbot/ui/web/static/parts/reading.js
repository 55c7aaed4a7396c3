// The controls that say how a conversation's files are read. `advice.py` names their choices in notes.
import { fill, h } from "../dom.js";
import { button, choice } from "./controls.js";
import { dialog } from "./dialog.js";
import { trying } from "./toast.js";

const OTHER = "other";
const FIRST_ROWS = Array.from({ length: 10 }, (_, index) => index + 1);
const headerIn = (row) => `Header in row ${row}`;
const SETTINGS = {
  date_order: { label: "Dates", options: { auto: "Automatic", dmy: "Day first", mdy: "Month first" } },
  decimal: { label: "Numbers", options: { auto: "Automatic", point: "Decimal point", comma: "Decimal comma" } },
  encoding: {
    label: "Encoding",
    options: {
      "": "Automatic",
      "utf-8": "UTF-8",
      "utf-16": "UTF-16",
      cp1252: "Western European (cp1252)",
      cp1250: "Central European (cp1250)",
      cp1251: "Cyrillic (cp1251)",
      cp1253: "Greek (cp1253)",
      cp1254: "Turkish (cp1254)",
      cp1255: "Hebrew (cp1255)",
      cp1256: "Arabic (cp1256)",
      cp1257: "Baltic (cp1257)",
      cp932: "Japanese (Shift JIS)",
      gb18030: "Simplified Chinese (GB18030)",
      big5: "Traditional Chinese (Big5)",
      cp949: "Korean (cp949)",
    },
    other: "The name of the encoding, such as cp850",
  },
  header_row: {
    label: "Header",
    options: { "": "Automatic", 0: "No header", ...Object.fromEntries(FIRST_ROWS.map((row) => [row, headerIn(row)])) },
    other: "The number of the header's row",
    describe: headerIn,
  },
};

const describe = (name, value) => SETTINGS[name].options[value] ?? SETTINGS[name].describe?.(value) ?? value;
const chosenIn = (reading) => Object.keys(SETTINGS).filter((name) => ![null, "auto"].includes(reading[name]));

// A control for each of these settings. `onChange` is given what changes, as the server takes it.
export function readingControls(names, reading, onChange) {
  return h(
    ".row.wraps.reading",
    {},
    names.map((name) => control(name, reading[name], onChange)),
  );
}

function control(name, value, onChange) {
  const { label, options, other } = SETTINGS[name];
  const current = value ?? ("auto" in options ? "auto" : "");
  const all = { ...options, [current]: describe(name, current), ...(other && { [OTHER]: "Another…" }) };
  const select = choice(label, all, current);
  select.prepend(select.querySelector('[value=""]') ?? ""); // JavaScript lists the keys that are numbers first.
  const change = (wanted) => onChange({ [name]: wanted || null });
  select.onchange = trying(async () => {
    const wanted = select.value;
    select.value = current; // It is drawn again once the change has been made.
    if (wanted !== OTHER) return change(wanted);
    dialog({ title: label, labels: [other], yes: "Use it", no: "Cancel", action: ([text]) => change(text.trim()) });
  });
  return h("label.row", {}, h("span.muted", {}, label), select);
}

// All the controls. Its button names what has been chosen, since that also holds for files that are attached later.
export function readingPanel({ session, signal }) {
  const [controls, element] = [h("div"), h("section.preview", { "aria-label": "How files are read", hidden: true })];
  const toggle = () => (element.hidden = !element.hidden);
  const control = button("Reading", toggle, "", { title: "How files are read" });
  const about = h("span.muted.grows", {}, "This holds for all files of this conversation.");
  fill(
    element,
    h(".row", {}, h("b", {}, "How files are read"), about, button("Hide", toggle, "quiet.small")),
    controls,
  );

  function draw() {
    const { reading } = session.stored;
    const chosen = chosenIn(reading).map((name) => describe(name, reading[name]));
    control.textContent = chosen.length ? `Reading: ${chosen.join(", ")}` : "Reading";
    fill(
      controls,
      readingControls(Object.keys(SETTINGS), reading, (changes) => session.changeReading(changes)),
    );
  }
  session.onChangeOf("reading", draw, signal);
  return { element, control };
}
