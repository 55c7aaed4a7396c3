"""The step loop, which every task goes through, whatever its tool:

    action = policy.next(...)  ->  outcome = environment.look(...) or .finish(...)  ->  stored  ->  again

`take_step` is one pass, and one attempt. The scheduler stores its outcome, and calls it again after a look or after a
failure that may be retried. So all that the loop knows is in the stored task, and a run that has crashed goes on from
its last step. A reply that had already come is found under its request's key, and is not asked for again.
"""

from dataclasses import replace

from chatbot.agent.checking import doubts_about_check
from chatbot.agent.environment import Action, Doubt, Environment, shown
from chatbot.agent.policies import ASKED
from chatbot.common.errors import NotApproved, TaskError
from chatbot.common.source import INSTEAD, assumptions_in, joined
from chatbot.common.text import as_text, clip, one_line
from chatbot.llm import prompts
from chatbot.models.attempt import Outcome
from chatbot.models.state import StepState
from chatbot.verify.shapes import shape_of

_LONGEST_REPLY = _LONGEST_RESULT_SHOWN = 500
_MOST_DOUBTS_SHOWN = 4


def take_step(environment: Environment) -> Outcome:
    action = next_action(environment)
    if action.kind == "ask":
        return _ask_the_user(environment, action.text)
    if not _is_approved(environment, action.text):
        return _refused(environment, action)
    if action.kind == "look":
        return _look(environment, action)
    return _finish(environment, action)


def next_action(environment: Environment) -> Action:
    """What to do next. A model is asked only if no rule, lesson or stored code says."""
    task, context = environment.task, environment.context
    if remedy := task.repairs.remedy:
        return Action(remedy.code, strategy=remedy.strategy, lessons=remedy.lessons)
    given = environment.given()
    if given is not None:
        return Action(given)
    if task.checks and not context.has_room(2):  # This call, and the answer.
        raise TaskError("permanent", "NoRoom", "The run's budget has no room for this check.")
    action = context.policy.next(environment)
    return environment.completed(action) if action.kind == "finish" else action


def _ask_the_user(environment: Environment, question: str) -> Outcome:
    """The user's reply is shown to the model, and stands in the script as an assumption."""
    user = environment.context.user
    reply = user.reply("", f"{question} ") if user else None
    reply = one_line(reply or "", _LONGEST_REPLY)
    if not reply:
        return shown(ASKED + question, prompts.load("steps").part("unanswered"))
    return shown(ASKED + question, reply, kept=f"{environment.comment_mark} Assumed: {question} {reply}")


def _is_approved(environment: Environment, code: str) -> bool:
    """Asks the user to approve code, where that is required. One approval covers all of a task's items."""
    task, context, risk = environment.task, environment.context, environment.risk
    if not risk and not (context.settings.approve and task.spec.takes_code):
        return True
    task_id = task.item.of if task.item else task.id
    if task.item and (task_id, code) in context.approved:
        return True
    if not (context.user and context.user.approve_script(task_id, code)):
        return False
    if risk and not context.agrees(f"{risk} Run it?"):
        return False
    context.approved.add((task_id, code))
    return True


def _refused(environment: Environment, action: Action) -> Outcome:
    """A whole script is kept, so that a resumed run offers the same one."""
    message = f"The script of task {environment.task.id} was not approved, so it did not run."
    if environment.risk:
        message = f"{environment.risk} It did not run; --no-sandbox agrees to that."
    outcome = Outcome(error=NotApproved(message))
    return _with_action(outcome, environment, action) if action.kind == "finish" else outcome


def _look(environment: Environment, action: Action) -> Outcome:
    """A look that fails uses no retry: the model is shown the error, as it would be any other output."""
    try:
        return environment.look(action.text)
    except TaskError as error:
        if error.kind != "repairable":
            raise
        return shown(action.text, str(error))


def _finish(environment: Environment, action: Action) -> Outcome:
    try:
        outcome = environment.finish(action.text)
    except TaskError as error:
        outcome = Outcome(error=error)
    outcome = _with_action(outcome, environment, action)
    if outcome.reused or outcome.listed is not None:
        return outcome
    task = environment.task
    # Items raise no doubts, since an odd result is normal for a single one.
    if outcome.error is None and task.author == "model" and not task.item:
        _weigh(environment, outcome, [*environment.doubts(outcome), *doubts_about_check(environment, outcome)])
    environment.conclude(outcome)
    if outcome.error is None:
        _record(environment, outcome)
    return outcome


def _with_action(outcome: Outcome, environment: Environment, action: Action) -> Outcome:
    return replace(
        outcome,
        code=action.text if environment.task.spec.takes_code else None,
        strategy=action.strategy,
        advised=list(action.lessons),
        notes=[*outcome.notes, *action.notes],
        doubts=[*action.doubts, *outcome.doubts],
    )


def _weigh(environment: Environment, outcome: Outcome, doubts: list[Doubt]) -> None:
    """Sends new doubts back to the model, as a failure to repair. Otherwise the result stands, with its doubts."""
    new = [doubt for doubt in doubts if environment.may_send_back(doubt.label)]
    if not new:
        outcome.doubts += [doubt.text for doubt in doubts if doubt.is_for_user]
        outcome.output.lacks_a_part = any(doubt.is_of_a_missing_part for doubt in doubts)
        return
    label = new[0].label
    message = "; ".join(doubt.advice or doubt.text for doubt in doubts[:_MOST_DOUBTS_SHOWN])
    outcome.error = TaskError("repairable", label, f"{label}: {message.removesuffix('.')}.")
    outcome.clues.is_doubt = True


def _record(environment: Environment, outcome: Outcome) -> None:
    """Gives a result that stands its shape, and a model's result its assumptions and its last step."""
    task, code = environment.task, outcome.code or ""
    outcome.shape = outcome.shape or shape_of(outcome.result, has_files=bool(outcome.output.files))
    if task.author != "model":
        return
    outcome.notes += [f"{mark} {text}" for mark in (INSTEAD, "Assumed:") for text in assumptions_in(code, mark)]
    if task.steps or (code and not task.item):
        last_cell = code.removeprefix(joined(*task.cells)).strip("\n") or code
        result = "" if outcome.result is None else clip(as_text(outcome.result), _LONGEST_RESULT_SHOWN)
        outcome.step = StepState(code=last_cell, output=result)
