// Changes a stored run: one of its scripts, or how its files are read.
// Another conversation's run, or the terminal's, first gets a conversation of its own, which has that run's files.
import { go } from "../address.js";
import * as server from "../server.js";
import { Script } from "../state/script.js";

export const follow = async (runId) => (await server.post(`/page/runs/${runId}/follow`)).session_id;

// Asks first, if that would replace code that has not been run.
export function mayReplace(script, replacement) {
  const isSafe = !script.hasUnrunCode || script.now.code === replacement;
  return isSafe || confirm("The editor holds code that has not been run. Replace it?");
}

export async function edit({ run_id, question, tasks }, task, session) {
  const code = task.code_to_edit;
  // A script that was typed in the Editor is no task of anything, and may be run in any way.
  const isFree = session.stored.script_ids.includes(run_id) && !question && tasks.length === 1;
  const origin = isFree ? null : { run_id, task_id: task.id };
  const fields = { code, ran: code, original: task.original_code, origin, shown: run_id };
  if (!session.has(run_id)) {
    const id = await follow(run_id);
    new Script(id, session.closed).replace(fields);
    go("editor", id);
  } else if (mayReplace(session.script, code)) {
    session.script.replace(fields);
    go("editor", session.id);
  }
}

export async function readAgain({ run_id }, changes, session) {
  if (session.has(run_id)) {
    await session.changeReading(changes);
    return session.start(`/runs/${run_id}/refresh`);
  }
  const session_id = await follow(run_id);
  await server.post(`/sessions/${session_id}/reading`, changes);
  await server.post(`/runs/${run_id}/refresh`, { session_id, wait: false });
  go("ask", session_id);
}
