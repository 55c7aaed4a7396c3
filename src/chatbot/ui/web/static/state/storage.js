// What the browser keeps between visits. All its tabs share this.

function slot(key, { parse, stringify } = JSON) {
  return {
    key,
    read() {
      const text = localStorage.getItem(key);
      return text === null ? null : parse(text);
    },
    write(value) {
      try {
        value ? localStorage.setItem(key, stringify(value)) : localStorage.removeItem(key);
      } catch {
        // The storage is full, which must not stop the typing.
      }
    },
  };
}

const AS_TEXT = { parse: String, stringify: String };

export const token = slot("token", AS_TEXT);
export const lastSession = slot("session", AS_TEXT);
// What the user has typed in a conversation, but not yet sent.
export const draft = (sessionId, name) => slot(`draft:${sessionId}:${name}`);

export function onWriteInAnotherTab({ key }, listener, signal) {
  addEventListener("storage", (event) => event.key === key && listener(), { signal });
}
