// Requests to our server. The token stays in this origin's storage, and goes with each as a header.

export class Locked extends Error {}

export const keepToken = (token) => localStorage.setItem("token", token);

async function request(path, options = {}) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token") ?? ""}`, ...options.headers };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached. Is `ask serve` still running?");
  });
  if (response.status === 401) {
    dispatchEvent(new Event("locked"));
    throw new Locked("The token is missing or wrong.");
  }
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  return response;
}

const parsed = (response) => (response.status === 204 ? null : response.json());

export const get = (path) => request(path).then(parsed);
export const remove = (path) => request(path, { method: "DELETE" });
export const bytes = (path) => request(path).then((response) => response.blob());

export function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(body) }).then(parsed);
}

export function upload(path, file, fields = {}) {
  const body = new FormData();
  for (const [name, value] of Object.entries({ ...fields, file })) body.append(name, value);
  return request(path, { method: "POST", body }).then(parsed);
}

// EventSource cannot send a header.
export async function* events(path, signal) {
  const reader = (await request(path, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const messages = (rest + read.value).split("\n\n");
    rest = messages.pop();
    for (const message of messages) if (message.startsWith("data: ")) yield JSON.parse(message.slice(6));
  }
}
