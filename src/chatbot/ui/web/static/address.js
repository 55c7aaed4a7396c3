// The page's address is #/VIEW/SESSION, so a reload comes back to the same place.
import { lastSession, token } from "./state/storage.js";

export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
export const addressOf = (view, id) => `#/${view}/${id}`;
export const go = (view, id) => (location.hash = addressOf(view, id));

// Gives the view and the session that are asked for. A token in the address is kept, and taken out of it.
export function settleAddress(views) {
  const given = location.href.match(/[#?]token=([^&#]+)/)?.[1];
  if (given) token.write(decodeURIComponent(given));
  let [, view, id] = location.hash.split("/");
  view = views.includes(view) ? view : views[0];
  id = /^[a-z0-9][\w-]{0,63}$/i.test(id ?? "") ? id : (lastSession.read() ?? newId());
  history.replaceState(null, "", `/${addressOf(view, id)}`);
  lastSession.write(id);
  return { view, id };
}
