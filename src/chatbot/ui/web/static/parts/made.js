// The files that tasks have made.
import { h } from "../dom.js";
import { count } from "../format.js";
import * as server from "../server.js";
import { downloadButton } from "./transfer.js";

const MOST_PICTURES = 12;

export function madeFiles(tasks) {
  const files = tasks.flatMap((task) => task.files);
  const more = tasks.reduce((sum, task) => sum + task.more_files, 0);
  return [
    files
      .filter((file) => file.is_picture)
      .slice(0, MOST_PICTURES)
      .map(picture),
    files.length > 0 &&
      h(
        ".row.wraps",
        {},
        files.map(({ url, name }) => downloadButton(url, name)),
        more && h("span.muted", {}, `and ${count(more, "more file")} in the outputs folder`),
      ),
  ];
}

// Typed as a bitmap whatever it holds, so that even in a tab of its own it cannot run as a page of ours.
function picture({ name, url }) {
  const image = h("img.plot", { alt: name });
  server.bytes(url).then(
    (blob) => (image.src = URL.createObjectURL(blob.slice(0, blob.size, "image/png"))),
    () => image.remove(),
  );
  return image;
}
