// Requests to our server. The token goes with each as a header.
import { token } from "./state/storage.js";

export class Locked extends Error {}

async function request(path, options = {}) {
  const headers = { Authorization: `Bearer ${token.read() ?? ""}`, ...options.headers };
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

// A JavaScript number would round a long id, so that stays text.
const exact = (key, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;
const parsed = async (response) => (response.status === 204 ? null : JSON.parse(await response.text(), exact));

export const get = (path) => request(path).then(parsed);
export const remove = (path) => request(path, { method: "DELETE" });
export const bytes = (path) => request(path).then((response) => response.blob());

export const post = (path, body = {}) => sendJson("POST", path, body);
export const put = (path, body) => sendJson("PUT", path, body);

function sendJson(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method, headers, body: JSON.stringify(body) }).then(parsed);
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
