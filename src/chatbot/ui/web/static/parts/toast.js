// A short message at the top of the page.
import { h } from "../dom.js";

export const clearToast = () => document.querySelector(".toast")?.remove();

export function toast(message, tone = "bad") {
  const note = h(`.toast.${tone}`, { role: "alert", onclick: () => note.remove() }, message);
  clearToast();
  document.body.append(note);
  setTimeout(() => note.remove(), tone === "bad" ? 12000 : 2000);
}

// An event handler that shows what goes wrong.
export const trying = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    toast(error.message);
  }
};
