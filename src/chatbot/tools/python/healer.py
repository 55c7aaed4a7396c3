"""Mends a script that has crashed, where that needs no model."""

import ast
import re

from chatbot.readers.shelf import Shelf
from chatbot.runners.base import Attempt
from chatbot.sandbox.report import Crash, Report
from chatbot.source import text_of
from chatbot.state import Clues, Remedy, TaskState
from chatbot.tools.base import RunContext
from chatbot.tools.python.rules import fix_by_rule
from chatbot.tools.python.rules.fault import Fault

_READERS = re.compile(r"(\w+\.)?read_(csv|table|excel)")


def remedy(
    context: RunContext, shelf: Shelf, attempt: Attempt, fault: Fault, report: Report | None, clues: Clues
) -> Remedy | None:
    """Code for the next attempt. A fix that is proven comes before one by rule."""
    if fallback := _back_to_doubted(task := attempt.task, context.settings.retries, fault.code):
        return fallback
    if task.remedies_used >= context.settings.retries or clues.is_doubt:
        return None
    was_misread = any(label == "Misread" for label, _ in (report.findings if report else ()))
    remedies = [
        _with_load(fault, shelf) if was_misread else None,
        _without_gaps(fault.code, fault.crash, attempt.needs),
        fix_by_rule(fault),
        _with_load(fault, shelf) if _is_misread(fault.crash, shelf, fault.code) else None,
    ]
    if proven := context.learner.proven_code(clues):
        change = "used the code that fixed this very script before"
        remedies.insert(0, Remedy(strategy="lesson", code=proven[1], change=change, lessons=[proven[0].id]))
    tried = {fault.code, *(failure.code for failure in task.error_history)}
    return next((one for one in remedies if one and one.code not in tried), None)


def _back_to_doubted(task: TaskState, retries: int, failed: str) -> Remedy | None:
    """A result that was only in doubt is better than none, so it is not lost to repairs that crash."""
    doubted = [failure.code for failure in task.error_history if failure.clues.is_doubt and failure.code]
    if not doubted or task.retries_used < retries or failed == doubted[-1]:
        return None
    return Remedy(strategy="retry", code=doubted[-1], change="went back to the script whose result was in doubt")


def _with_load(fault: Fault, shelf: Shelf) -> Remedy:
    """Only a plain read: one with arguments of its own may mean something else."""
    calls = [
        node
        for node in ast.walk(fault.tree)
        if isinstance(node, ast.Call) and _READERS.fullmatch(ast.unparse(node.func))
        if len(node.args) == 1 and not node.keywords
        if not isinstance(node.args[0], ast.Constant) or node.args[0].value in shelf.paths
    ]
    changes = [(call, f"load({text_of(fault.code, call.args[0])})") for call in calls]
    fix = fault.exchanging(changes, "read the table with load, which knows how the file is saved")
    return Remedy(strategy="rule", code=fix.code, change=fix.change)


def _without_gaps(code: str, crash: Crash, needs: list[TaskState]) -> Remedy | None:
    """Not where a result's place in its list may matter."""
    if "NoneType" not in crash.message or re.search(r"\b(zip|enumerate|index|range)\(|inputs\[[^]]*\]\[", code):
        return None
    if len(needs) != 1 or not needs[0].shared.gaps:
        return None
    whole = rf"""inputs\[(['"]){re.escape(needs[0].id)}\1\]"""
    code = re.sub(whole, lambda found: f"[one for one in {found[0]} if one is not None]", code)
    return Remedy(strategy="rule", code=code, change="left out the missing items")


def _is_misread(crash: Crash, shelf: Shelf, code: str) -> bool:
    """Whether the table could not be read at all, or lacks a column that its file does have."""
    if crash.type != "KeyError":
        return crash.type in ("ParserError", "UnicodeDecodeError") or "Excel file format" in crash.message
    tables = [table for reading in shelf.readings(code).values() for table in reading.tables]
    return any(column.name in crash.near for table in tables for column in table.columns)
