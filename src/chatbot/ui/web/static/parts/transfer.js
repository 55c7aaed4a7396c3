// Takes things out of the page: as a download, or on the clipboard.
import { h } from "../dom.js";
import * as server from "../server.js";
import { button } from "./controls.js";
import { toast } from "./toast.js";

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export const download = async (url, name) => save(await server.bytes(url), name);
export const downloadButton = (url, name) => button(`↓ ${name}`, () => download(url, name), "small");

// With `html`, a table stays a table when it is pasted into a mail or a spreadsheet.
export async function copy({ text, html }) {
  const forms = Object.entries({ "text/plain": text, ...(html && { "text/html": html }) });
  if (navigator.clipboard) {
    const blobs = forms.map(([type, content]) => [type, new Blob([content], { type })]);
    await navigator.clipboard.write([new ClipboardItem(Object.fromEntries(blobs))]);
  } else {
    copyWithoutHttps(forms);
  }
  toast("Copied", "good");
}

// A page that another machine serves over plain HTTP has no `navigator.clipboard`.
function copyWithoutHttps(forms) {
  function put(event) {
    event.preventDefault();
    for (const [type, content] of forms) event.clipboardData.setData(type, content);
  }
  document.addEventListener("copy", put);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", put);
  if (!isCopied) throw new Error("The browser does not let this page copy.");
}
