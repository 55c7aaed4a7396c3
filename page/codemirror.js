// What the page uses of CodeMirror. Colours are left to the page's style sheet.
import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python, pythonLanguage } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorView, highlightActiveLine, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { classHighlighter, highlightCode } from "@lezer/highlight";

export function createEditor({ code, label, hint, onChange, onRun }) {
  const run = { key: "Mod-Enter", run: () => (onRun(), true) };
  return new EditorView({
    doc: code,
    extensions: [
      keymap.of([run, ...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap, indentWithTab]),
      [lineNumbers(), highlightActiveLine(), history(), bracketMatching(), closeBrackets(), indentOnInput()],
      [python(), indentUnit.of("    "), syntaxHighlighting(classHighlighter), placeholder(hint)],
      EditorView.contentAttributes.of({ "aria-label": label }),
      EditorView.updateListener.of((update) => update.docChanged && onChange()),
    ],
  });
}

// Calls `put` with each piece of the code, and its classes.
export function highlight(code, put) {
  highlightCode(code, pythonLanguage.parser.parse(code), classHighlighter, put, () => put("\n", ""));
}
