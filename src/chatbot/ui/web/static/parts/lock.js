// Asks for the token, in place of the whole page.
import { fill, h } from "../dom.js";
import { token } from "../state/storage.js";
import { empty } from "./blocks.js";
import { clearToast, toast } from "./toast.js";

// `open` tries to show the page again.
export function lock(open) {
  if (document.querySelector(".lock")) return;
  const input = h("input", {
    type: "password",
    "aria-label": "Token",
    placeholder: "Token",
    required: true,
    pattern: "[ -~]+",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    token.write(input.value.trim());
    input.value = "";
    clearToast();
    open().then(() => input.isConnected && toast("That token is wrong."));
  };
  const words = empty(
    "This workbench is locked",
    "Open the link that ",
    h("code", {}, "ask serve"),
    " printed, or enter its token.",
  );
  fill(document.body, h("form.lock", { onsubmit }, words, h(".row", {}, input, h("button.primary", {}, "Open"))));
}
