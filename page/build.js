// Bundles codemirror.js, and gathers the licence of each package that went into it.
import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const folder = "../src/chatbot/ui/web/static/vendor";
const { metafile } = await build({
  entryPoints: ["codemirror.js"],
  outfile: `${folder}/codemirror.js`,
  banner: { js: "// CodeMirror; see codemirror.LICENSE.txt. Built by `make page`." },
  bundle: true,
  minify: true,
  format: "esm",
  metafile: true,
});
const names = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/node_modules\/((?:@[^/]+\/)?[^/]+)/)?.[1] ?? [],
);
const licences = [...new Set(names)].sort().map((name) => {
  const { version } = JSON.parse(readFileSync(`node_modules/${name}/package.json`));
  return `${name} ${version}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8").trim()}\n`;
});
writeFileSync(`${folder}/codemirror.LICENSE.txt`, licences.join("\n---\n\n"));
