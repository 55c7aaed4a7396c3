"""Decides how a failed script is put to the model."""

import ast
import itertools
import re
import sys
from dataclasses import dataclass

from chatbot import prompts
from chatbot.sandbox.child.facts import likeness
from chatbot.source import parse
from chatbot.state import FailureState, TaskState
from chatbot.text import clip, one_line
from chatbot.tools.python.hints import Hint, hint_for

_LONGEST_ERROR = 1500
_LONGEST_ADVICE = 400
_FOR_CODE = ("rule", "model", "afresh")
_NOTE = "# Fix: "
_NEAREST = re.compile(r"(There is no column '([^']+)'); the nearest: '([^']+)'.*")


@dataclass(frozen=True)
class Repair:
    """`opening` is code for the reply to begin with, for a model that takes one. `advised` holds lessons' ids.

    `advice` is the error and its usual cure, without the code.
    """

    failure: FailureState
    is_afresh: bool
    request: str
    opening: str | None
    advised: list[int]
    advice: str

    def tidied(self, code: str) -> str:
        """Without our own words, which a model may have copied into comments."""
        ours = {f"# {line}" for line in self.request.splitlines()} - set((self.failure.code or "").splitlines())
        return "\n".join(line for line in code.splitlines() if not line.startswith(_NOTE) and line not in ours).strip()


def plan_repair(task: TaskState, *, small: bool) -> Repair:
    prompt, failures = prompts.load("code"), task.own_failures
    *earlier, last = [failure for failure in failures if failure.code and not failure.was_refused] or failures
    error = clip(f"{last.message}\n{last.detail}".strip(), _LONGEST_ERROR)
    error = _NEAREST.sub(_unless_unlike, error) if task.has_models_script else error
    hint = hint_for(error)
    advice = "\n".join(filter(None, [clip(error, _LONGEST_ADVICE), hint.say if hint else ""]))
    if last.clues.is_doubt and not small:
        return Repair(
            last,
            False,
            f"{prompt.part('doubted', code=last.code, error=advice)}\n{prompt.part('reconsider')}",
            None,
            [],
            advice,
        )
    repeats = any(last.code == other.code or last.message == other.message for other in earlier)
    # Shown its own script, a small model writes the same again, unless it is told which line to change and how.
    is_stuck = repeats or (small and task.has_models_script and not (hint and last.clues.line))
    is_afresh = is_stuck or failures[-1] is not last or task.final_code is None
    followed = {lesson for failure in failures for lesson in failure.clues.advised}
    lessons = [one for one in last.suggestions if one.lesson_id not in followed and one.strategy in _FOR_CODE]
    if small:  # It follows even advice that does not fit, and a time-out looks the same whatever its cause.
        lessons = [] if last.type == "Timeout" else lessons[:1]
    # A small model copies whatever code it is shown. Without a goal, though, the code is all there is.
    hides_code = is_afresh and bool(task.input)
    request = [
        prompt.part("afresh", error=error) if hides_code else prompt.part("failed", code=task.final_code, error=error),
        hint.say if hint else "",
        *(prompt.part("lesson", advice=lesson.advice) for lesson in lessons),
        prompt.part("differently" if is_afresh else "repair"),
    ]
    opening = None if hides_code else _opening(task.final_code or "", last, hint, from_top=is_afresh)
    return Repair(
        last, is_afresh, "\n".join(filter(None, request)), opening, [one.lesson_id for one in lessons], advice
    )


def _unless_unlike(found: re.Match[str]) -> str:
    """A model that has made a column up takes any other that it is offered, and gets a wrong answer from it."""
    return found[0] if likeness(found[2], found[3]) >= 0.6 else found[1]


def _opening(code: str, failure: FailureState, hint: Hint | None, *, from_top: bool) -> str:
    """The lines that were right, then the cure as a comment just where it is needed."""
    statements = tree.body if (tree := parse(code)) else []
    may_change = from_top or (hint and hint.earlier) or not failure.clues.line
    before = [node for node in statements if (node.end_lineno or 0) < (failure.clues.line or sys.maxsize)]
    kept = list(itertools.takewhile(_is_given, before)) if may_change else before
    opening_comments = len(list(itertools.takewhile(lambda line: line.startswith("#"), code.splitlines())))
    start = max((node.end_lineno or 0 for node in kept), default=opening_comments)
    note = [_NOTE + one_line(hint.say if hint else failure.message, 160)]
    return "".join(f"{line}\n" for line in [*code.splitlines()[:start], *note])


def _is_given(node: ast.stmt) -> bool:
    """Imports and the script's data, which no repair should change."""
    if not isinstance(node, ast.Assign):
        return isinstance(node, ast.Import | ast.ImportFrom)
    text = ast.unparse(node.value)
    is_literal = not any(isinstance(part, ast.Name) for part in ast.walk(node.value))
    return (is_literal and len(text) > 8) or text.startswith(("inputs[", "load(", "pd.read_"))
