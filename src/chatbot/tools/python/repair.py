"""Repairs a failed script: by a rule or a lesson where one applies, and otherwise by a request to the model."""

import ast
import functools
import itertools
import re
import sys
from dataclasses import dataclass, replace

from chatbot.agent.context import RunContext
from chatbot.common.source import parse, text_of
from chatbot.common.text import clip, one_line
from chatbot.data.file_set import FileSet
from chatbot.llm import prompts
from chatbot.models import Strategy
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.repairs import Clues, FailureState, Remedy
from chatbot.models.state import TaskState
from chatbot.runtime.sandbox.child.facts import likeness
from chatbot.runtime.sandbox.report import Crash, Report
from chatbot.tools.python.rules import fix_by_rule
from chatbot.tools.python.rules.fault import Fault

_READERS = re.compile(r"(\w+\.)?read_(csv|table|excel)")
_LONGEST_ERROR = 1500
_LONGEST_ADVICE = 400
_NOTE = "# Fix: "
_NEAREST = re.compile(r"(There is no column '([^']+)'); the nearest: '([^']+)'.*")


def remedy(
    context: RunContext, file_set: FileSet, attempt: Attempt, fault: Fault, report: Report | None, clues: Clues
) -> Remedy | None:
    """Code for the next attempt that needs no model call, if any. A proven fix has priority over a rule."""
    task = attempt.task
    if fallback := _back_to_doubted(task, context.settings.retries, fault.code):
        return fallback
    if task.repairs.remedies_used >= context.settings.retries or clues.is_doubt:
        return None
    was_misread = any(label == "Misread" for label, _ in (report.findings if report else ()))
    remedies = [
        _with_load(fault, file_set) if was_misread else None,
        _without_gaps(fault.code, fault.crash, attempt.needs),
        fix_by_rule(fault),
        _with_load(fault, file_set) if _is_misread(fault.crash, file_set, fault.code) else None,
    ]
    if proven := context.learner.proven_code(clues):
        change = "used the code that fixed this very script before"
        remedies.insert(0, Remedy(strategy="lesson", code=proven[1], change=change, lessons=[proven[0].id]))
    tried = {fault.code, *(failure.code for failure in task.error_history)}
    return next((one for one in remedies if one and one.code not in tried), None)


def goes_in_circles(task: TaskState, outcome: Outcome) -> bool:
    """Whether a second repair has come back to an earlier error, with no script to fall back on."""
    earlier = task.own_failures
    is_again = any(failure.message == str(outcome.error) for failure in earlier)
    has_a_way_out = outcome.remedy is not None or any(failure.clues.is_doubt for failure in earlier)
    return is_again and task.repairs.retries_used >= 2 and not has_a_way_out


def _back_to_doubted(task: TaskState, retries: int, failed: str) -> Remedy | None:
    """Returns to a script whose result was only in doubt, when the retries are used up on repairs that crash."""
    doubted = [failure.code for failure in task.error_history if failure.clues.is_doubt and failure.code]
    if not doubted or task.repairs.retries_used < retries or failed == doubted[-1]:
        return None
    return Remedy(strategy="retry", code=doubted[-1], change="went back to the script whose result was in doubt")


def _with_load(fault: Fault, file_set: FileSet) -> Remedy:
    """Replaces plain pandas reads with `load`. A read with arguments of its own is left alone."""
    calls = [
        node
        for node in ast.walk(fault.tree)
        if isinstance(node, ast.Call) and _READERS.fullmatch(ast.unparse(node.func))
        if len(node.args) == 1 and not node.keywords
        if not isinstance(node.args[0], ast.Constant) or node.args[0].value in file_set.paths
    ]
    changes = [(call, f"load({text_of(fault.code, call.args[0])})") for call in calls]
    fix = fault.exchanging(changes, "read the table with load, which knows how the file is saved")
    return Remedy(strategy="rule", code=fix.code, change=fix.change)


def _without_gaps(code: str, crash: Crash, needs: list[TaskState]) -> Remedy | None:
    """Filters the missing items out of a list of results, unless their positions may matter."""
    if "NoneType" not in crash.message or re.search(r"\b(zip|enumerate|index|range)\(|inputs\[[^]]*\]\[", code):
        return None
    if len(needs) != 1 or not needs[0].shared.gaps:
        return None
    whole = rf"""inputs\[(['"]){re.escape(needs[0].id)}\1\]"""
    code = re.sub(whole, lambda found: f"[one for one in {found[0]} if one is not None]", code)
    return Remedy(strategy="rule", code=code, change="left out the missing items")


def _is_misread(crash: Crash, file_set: FileSet, code: str) -> bool:
    """Whether the table could not be read at all, or lacks a column that its file does have."""
    if crash.type != "KeyError":
        return crash.type in ("ParserError", "UnicodeDecodeError") or "Excel file format" in crash.message
    tables = [table for reading in file_set.readings_for_code(code).values() for table in reading.tables]
    return any(column.name in crash.near for table in tables for column in table.columns)


@dataclass(frozen=True)
class Hint:
    when: str
    say: str
    earlier: bool = False


def hint_for(error: str) -> Hint | None:
    for hint in _hints():
        if found := re.search(hint.when, error):
            return replace(hint, say=hint.say.format(None, *found.groups()))
    return None


@functools.cache
def _hints() -> list[Hint]:
    return [Hint(**fields) for fields in prompts.read("hints")["hints"]]


@dataclass(frozen=True)
class Repair:
    """A repair request for the model.

    `opening` is code for the reply to begin with. `advice` is the error and its usual fix, without the code.
    """

    failure: FailureState
    strategy: Strategy
    request: str
    opening: str | None
    advice: str

    def tidied(self, code: str) -> str:
        """The code without lines of our request, which a model may have copied into comments."""
        ours = {f"# {line}" for line in self.request.splitlines()} - set((self.failure.code or "").splitlines())
        return "\n".join(line for line in code.splitlines() if not line.startswith(_NOTE) and line not in ours).strip()


def last_failure(task: TaskState) -> FailureState:
    return _failures_of_code(task)[-1]


def _failures_of_code(task: TaskState) -> list[FailureState]:
    """The failures of its scripts; or, if no script has run, its other failures."""
    return [failure for failure in task.own_failures if failure.code] or task.own_failures


def plan_repair(task: TaskState, *, needs_help: bool) -> Repair:
    """A model that `needs_help` writes the same script again, unless it is told which line to change and how."""
    prompt, failures = prompts.load("code"), task.own_failures
    *earlier, last = _failures_of_code(task)
    error = clip(f"{last.message}\n{last.detail}".strip(), _LONGEST_ERROR)
    error = _NEAREST.sub(_if_similar, error) if task.author == "model" else error
    hint = hint_for(error)
    advice = "\n".join(filter(None, [clip(error, _LONGEST_ADVICE), hint.say if hint else ""]))
    if last.clues.is_doubt and not needs_help:
        doubted = prompt.part("doubted", code=last.code, error=f"{error}\n{hint.say}" if hint else error)
        return Repair(last, "model", f"{doubted}\n{prompt.part('reconsider')}", None, advice)
    repeats = any(last.code == other.code or last.message == other.message for other in earlier)
    is_stuck = repeats or (needs_help and task.author == "model" and not (hint and last.clues.line))
    is_afresh = is_stuck or failures[-1] is not last or task.final_code is None
    # A small model copies whatever code it is shown. Without a goal, though, the code is all there is.
    hides_code = is_afresh and bool(task.input)
    request = [
        prompt.part("afresh", error=error) if hides_code else prompt.part("failed", code=task.final_code, error=error),
        hint.say if hint else "",
        prompt.part("differently" if is_afresh else "repair"),
    ]
    opening = None if hides_code else _opening(task.final_code or "", last, hint, from_top=is_afresh)
    return Repair(last, "afresh" if is_afresh else "model", "\n".join(filter(None, request)), opening, advice)


def _if_similar(found: re.Match[str]) -> str:
    """Keeps the nearest column's name in the error only if it is similar, since a model takes any it is shown."""
    return found[0] if likeness(found[2], found[3]) >= 0.6 else found[1]


def _opening(code: str, failure: FailureState, hint: Hint | None, *, from_top: bool) -> str:
    """The start of a repaired script: the lines before the failure, then the hint as a comment."""
    tree = parse(code)
    statements = tree.body if tree else []
    may_change = from_top or (hint and hint.earlier) or not failure.clues.line
    before = [node for node in statements if (node.end_lineno or 0) < (failure.clues.line or sys.maxsize)]
    kept = list(itertools.takewhile(_is_given, before)) if may_change else before
    opening_comments = len(list(itertools.takewhile(lambda line: line.startswith("#"), code.splitlines())))
    start = max((node.end_lineno or 0 for node in kept), default=opening_comments)
    note = [_NOTE + one_line(hint.say if hint else failure.message, 160)]
    return "".join(f"{line}\n" for line in [*code.splitlines()[:start], *note])


def _is_given(node: ast.stmt) -> bool:
    """Whether a statement is an import or loads the script's data, which no repair should change."""
    if not isinstance(node, ast.Assign):
        return isinstance(node, ast.Import | ast.ImportFrom)
    text = ast.unparse(node.value)
    is_literal = not any(isinstance(part, ast.Name) for part in ast.walk(node.value))
    return (is_literal and len(text) > 8) or text.startswith(("inputs[", "load(", "pd.read_"))
