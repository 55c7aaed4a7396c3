// The editor's script, as it is kept between visits.
//   code      what is in the editor
//   original  what Reset goes back to
//   ran       the last code that was run
//   origin    the run and task that the code belongs to, if any
//   shown     the run whose output is beside it
//   seen      the time of the last generated script that was offered to the editor
import { draft } from "../session.js";

export const scriptDraft = (session) => draft(session, "code");

// Asks first, if replacing the code would lose any.
export function mayReplace(kept, replacement) {
  const isSafe = !kept?.code.trim() || [kept.ran, replacement, kept.origin && kept.original].includes(kept.code);
  return isSafe || confirm("The editor holds code that has not been run. Replace it?");
}
