"""Derives lessons, without a model, from a failure and the success that followed it."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from chatbot.llm import prompts
from chatbot.models import Strategy
from chatbot.models.state import FailureState, TaskState
from chatbot.tools.lessons.masking import lettered, masked_lines

_MOST_LINES = 3
_LONGEST_ADVICE = 240
_MOST_CALLS = 4
_LONGEST_UNWORDED = 3000
_CALL = re.compile(r"(?<![\w.])(?!_\d)([A-Za-z][\w.]*)\(|(?<=[\w)\]])(\.[A-Za-z]\w*)\(")


@dataclass(frozen=True)
class LessonDraft:
    """A lesson that is not stored yet. `proven` is a key and a fix, which may be applied wherever that key recurs."""

    tool: str
    error_type: str
    signature: str
    context: str
    advice: str
    strategy: Strategy
    proven: tuple[str, str] | None = None
    unworded: str | None = None
    """The masked scripts for a model to summarize, if no rule can describe their difference."""


def package_key(module: str) -> str:
    return f"import {module}"


def drafts_of(task: TaskState) -> Iterator[tuple[FailureState | None, LessonDraft]]:
    """The lessons of a task that has succeeded, each with the failure that it came from."""
    for module, package in task.provided.items():
        if package.replace("-", "_") != module.lower():
            signature, advice = f"ModuleNotFoundError: No module named {module!r}", _say("install", package=package)
            fix = package_key(module), package
            yield None, LessonDraft("python", "ModuleNotFoundError", signature, fix[0], advice, "install", fix)
    failures = [failure for failure in task.own_failures if not failure.was_refused and failure.type != "ReplyCut"]
    for failure, following in zip(failures, [*failures[1:], None], strict=False):
        is_gone = following is None or following.clues.signature != failure.clues.signature
        was_replaced = any(later.strategy == "replan" for later in failures[failures.index(failure) + 1 :])
        if is_gone and not was_replaced and failure.clues.signature:
            yield failure, _draft(task, failure, following.code if following else task.final_code)


def _draft(task: TaskState, failure: FailureState, next_code: str | None) -> LessonDraft:
    clues, strategy, context = failure.clues, failure.strategy or "retry", failure.clues.context
    proven = unworded = None
    if strategy == "replan":
        advice = _say("replace" if task.tool != clues.tool else "redirect", tool=task.tool)
    elif strategy == "retry":
        advice = _say("retry")
    elif clues.tool != "python":
        advice = _say("reword")
    else:
        proven = (clues.fingerprint, task.final_code) if clues.fingerprint and task.final_code else None
        before, after = masked_lines(failure.code or "", next_code or "")
        if not before and strategy == "rule":
            advice = _say("syntax_rule", fix=failure.fix)  # These rules' words are fixed ones.
        elif not (advice := _describe_change(before, after) or ""):
            advice = _say("rewrite")
            scripts = _say("scripts", error=failure.type, before="\n".join(before), after="\n".join(after))
            unworded = lettered(scripts) if len(scripts) <= _LONGEST_UNWORDED else None
    return LessonDraft(clues.tool, failure.type, clues.signature, context, advice, strategy, proven, unworded)


def _describe_change(before: list[str], after: list[str]) -> str | None:
    if not before:
        return _say("syntax")
    changes = list(difflib.ndiff([line.strip() for line in before], [line.strip() for line in after]))
    old, new = ([line[2:] for line in changes if line.startswith(mark) and line[2:]] for mark in ("- ", "+ "))
    if not old and not new:
        return _say("indent" if before != after else "spelling")
    kind = "change" if old and new else "add" if new else "remove"
    advice = lettered(_say(kind, old="; ".join(old), new="; ".join(new)))
    if max(len(old), len(new)) <= _MOST_LINES and len(advice) <= _LONGEST_ADVICE:
        return advice
    used, uses = ({"".join(call) for call in _CALL.findall("\n".join(lines))} for lines in (before, after))
    if 0 < len(added := sorted(uses - used - {"print"})) <= _MOST_CALLS:
        return _say("use", calls=", ".join(f"`{call}()`" for call in added))
    return None


def _say(part: str, **values: object) -> str:
    return prompts.load("lesson").part(part, **values)
