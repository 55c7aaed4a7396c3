"""Facts that help to repair a failed line: the values of its variables, and the real names nearest to missing ones."""

import ast
import difflib
import inspect
import itertools
import re
import reprlib
import traceback
import types
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_MOST_VALUES = 6
_MOST_NAMES = 12
_MOST_NEAR = 3
_MOST_COMPARED = 5000
_NOTHING = object()
_short = reprlib.Repr()
_short.maxlist = _short.maxtuple = _short.maxset = _short.maxdict = 5
_short.maxlevel, _short.maxstring, _short.maxother = 3, 60, 60


def gather(error: BaseException | None, code: str, number: int | None, scope: dict[str, Any]) -> dict[str, Any]:
    """Returns `facts` as sentences, and `near`: for each name that was not found, the real ones nearest to it."""
    facts: list[str] = []
    near: dict[str, list[str]] = {}
    with suppress(Exception):  # A script's objects can raise anything.
        statement, conditions = _statement_at(code, number)
        if error is None:  # It has not failed, but is stuck.
            statement += conditions
            facts += [f"The condition `{ast.unparse(test)}` is still true" for test in conditions[-1:]]
        nodes = [node for part in statement for node in ast.walk(part)]
        values = dict(_values(nodes, scope))
        table = _table_at_fault(error)
        if table is not None and not any(table is value for value in values.values()):
            values["The table"] = table
        for wanted, kind, choices in _not_found(error, nodes, values, scope):
            near[wanted] = _nearest(wanted, choices)
            listed = ", ".join(map(repr, near[wanted]))
            facts.append(f"There is no {kind} {wanted!r}" + (f"; the nearest: {listed}" if listed else ""))
        for source, value in list(values.items())[:_MOST_VALUES]:
            facts.append(f"{source} is {_describe(value)}")
        facts += _signatures(error, nodes, scope)
    return {"facts": facts, "near": near}


def _statement_at(code: str, number: int | None) -> tuple[list[ast.AST], list[ast.expr]]:
    """The innermost statement on that line, without its body. And the conditions of the loops around it."""
    around = [
        node
        for node in (ast.walk(ast.parse(code)) if number else [])
        if isinstance(node, ast.stmt) and node.lineno <= (number or 0) <= (node.end_lineno or 0)
    ]
    conditions = [node.test for node in around if isinstance(node, ast.While)]
    return [part for node in around[-1:] for part in ast.iter_child_nodes(node) if _is_own(part)], conditions


def _is_own(part: ast.AST) -> bool:
    return not isinstance(part, ast.stmt | ast.ExceptHandler)


def _values(nodes: list[ast.AST], scope: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Evaluates names and look-ups only, since a call could repeat its side effects."""
    for node in sorted(
        (n for n in nodes if isinstance(n, ast.Name | ast.Subscript)), key=lambda n: n.end_col_offset or 0
    ):
        value = _evaluate(node, scope)
        if value is not _NOTHING and not callable(value) and not isinstance(value, types.ModuleType):
            yield ast.unparse(node), value


def _table_at_fault(error: BaseException | None) -> Any:
    """The DataFrame whose method failed. In a chain of calls, no variable holds it."""
    frames = traceback.walk_tb(error.__traceback__) if isinstance(error, KeyError) else ()
    owners = (frame.f_locals.get("self") for frame, _ in frames)
    return next((owner for owner in owners if _is(owner, "DataFrame")), None)


def _evaluate(node: ast.AST, scope: dict[str, Any]) -> Any:
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Name):
        return scope.get(node.id, _NOTHING)
    if isinstance(node, ast.Subscript):
        holder, key = _evaluate(node.value, scope), _evaluate(node.slice, scope)
        if (isinstance(holder, dict | list | tuple) or _is(holder, "DataFrame")) and isinstance(key, str | int):
            with suppress(LookupError, TypeError):
                return holder[key]
    return _NOTHING


def _not_found(
    error: BaseException | None, nodes: list[ast.AST], values: dict[str, Any], scope: dict[str, Any]
) -> Iterator[tuple[str, str, Iterable[str]]]:
    if isinstance(error, NameError) and error.name:
        own = [name for name in scope if not name.startswith("_") and name not in ("inputs", "load", "sql")]
        yield error.name, "variable", [name for name in own if likeness(error.name, name) >= 0.6]
    elif isinstance(error, AttributeError) and (found := re.search(r"has no attribute '(\w+)'", str(error))):
        holder = error.obj if error.name else _NOTHING
        if holder is not _NOTHING and holder is not None:
            names = [*_labels(holder), *(name for name in dir(holder) if not name.startswith("_"))]
            yield found[1], "attribute", [name for name in names if likeness(found[1], name) >= 0.7]
    elif isinstance(error, FileNotFoundError):
        texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
        if wanted := error.filename or next((text for text in texts if "." in text and text in str(error)), None):
            yield str(wanted), "file", [path.as_posix() for path in Path().rglob("*") if path.is_file()]
    elif isinstance(error, KeyError) or (isinstance(error, ValueError) and re.search("column|interpret", str(error))):
        yield from _missing_keys(error, nodes, values)


def _missing_keys(
    error: Exception, nodes: list[ast.AST], values: dict[str, Any]
) -> Iterator[tuple[str, str, list[str]]]:
    holders = [value for value in values.values() if _labels(value)]
    holders += [value[0] for value in values.values() if isinstance(value, list) and value and _labels(value[0])]
    labels = list(dict.fromkeys(label for holder in holders for label in _labels(holder)))
    kind = "column" if any(_is(holder, "DataFrame") for holder in holders) else "key"
    keys = {node.slice for node in nodes if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load)}
    for node in nodes if labels else []:
        if isinstance(node, ast.Constant) and isinstance(text := node.value, str) and text and text not in labels:
            is_named = re.search(rf"""['"`]{re.escape(text)}['"`]|: {re.escape(text)}'$""", str(error))
            if is_named or (isinstance(error, KeyError) and node in keys):
                yield text, kind, labels


def _labels(value: Any) -> list[str]:
    labels = value.columns if _is(value, "DataFrame") else value.index if _is(value, "Series") else None
    found = value if isinstance(value, dict) else [] if labels is None else labels
    return [label for label, _ in zip(found, range(_MOST_COMPARED), strict=False) if isinstance(label, str)]


def _nearest(wanted: str, choices: Iterable[str]) -> list[str]:
    scored = sorted(((likeness(wanted, choice), choice) for choice in set(choices)), key=lambda s: (-s[0], s[1]))
    return [choice for score, choice in scored[:_MOST_NEAR] if score >= 0.8 * scored[0][0]]


def likeness(wanted: str, choice: str) -> float:
    first, second = (re.sub(r"[\W_]", "", text.rpartition("/")[2].lower()) for text in (wanted, choice))
    is_part = min(len(first), len(second)) >= 3 and (first in second or second in first)
    return max(difflib.SequenceMatcher(None, first, second).ratio(), 0.75 if is_part else 0)


def _signatures(error: BaseException | None, nodes: list[ast.AST], scope: dict[str, Any]) -> Iterator[str]:
    for node in nodes if isinstance(error, TypeError) and "argument" in str(error) else []:
        if isinstance(node, ast.Name) and inspect.isfunction(function := scope.get(node.id)):
            yield f"{node.id} takes {str(inspect.signature(function))[:200]}"


def _describe(value: Any) -> str:
    if _is(value, "DataFrame"):
        columns = [f"{name!r} ({_kind(column)})" for name, column in itertools.islice(value.items(), _MOST_NAMES)]
        more = ", …" if len(value.columns) > _MOST_NAMES else ""
        return f"a DataFrame of {len(value)} rows, with the columns {', '.join(columns)}{more}"
    if _is(value, "Series"):
        return f"a Series of {len(value)} {value.dtype} values, such as {_short.repr(_samples(value))}"
    if _is(value, "ndarray"):
        return f"an array of {value.dtype} with the shape {value.shape}"
    if value is None:
        return "None"
    length = f" of {len(value)} items" if isinstance(value, list | tuple | dict | set) else ""
    return f"the {type(value).__name__}{length} {_short.repr(value)}"


def _kind(column: Any) -> str:
    first = next(iter(column.dropna().head(1)), None)
    is_number = isinstance(first, str) and re.fullmatch(r"\W{0,3}\d[\d.,' ]*\W{0,3}", first)
    return "numbers as text" if is_number else str(column.dtype)


def _samples(column: Any) -> list[Any]:
    """Sample values of a column, one of each form, since an odd one is what breaks a conversion."""
    forms: dict[str, Any] = {}
    for value in column.head(_MOST_COMPARED).tolist():
        forms.setdefault(re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", str(value)[:40])), value)
    return list(forms.values())[:4] if len(forms) > 1 else column.head(3).tolist()


def _is(value: Any, kind: str) -> bool:
    return type(value).__name__ == kind
