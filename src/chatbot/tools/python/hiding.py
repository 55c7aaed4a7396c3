"""Finds signs that a repair hides its error, or makes up data, instead of fixing the fault."""

import ast
import builtins
import re
from collections.abc import Iterator

from chatbot.common.passages import mentions
from chatbot.common.source import functions_called, parse

_READS = re.compile(
    r"\binputs\b|\b(?:load|loadtxt|load_workbook|read_\w+|open|urlopen|genfromtxt|glob|listdir|Path|sql)\(|\brequests\."
)
_RANDOM = re.compile(r"\brandom\b|\bmake_(?:classification|regression|blobs)\b|\bFaker\b")
_IDLE = re.compile(r"print|str|repr|exit|sys\.exit|pd\.DataFrame|(logg|traceback|warn).*|.*\.(append|format)")
_CONDITION = re.compile(r"""(\w+)\W{0,2} [!=]?= '([^']+)'""")
_LACKS_DATA = ("FileNotFoundError", "KeyError", "NameError", "AttributeError", "ModuleNotFoundError")
_FEWEST_INVENTED = 3


def doubt_about_repair(
    old_code: str, new_code: str, error_type: str, error: str, known: str, *, goal: str = "", has_data: bool = True
) -> str | None:
    """Why a repair may hide the error instead of fixing it, or None.

    `known` is the rest of the model's prompt. Without `has_data`, the old script's input files were invented, so a
    repair may drop them.
    """
    old, new = parse(old_code), parse(new_code)
    if old is None or new is None:
        return None
    before, after = ast.unparse(old), ast.unparse(new)
    missing = set(re.findall(r"'([^']+)'", error)) if error_type == "KeyError" else set()
    if _count_swallowed_errors(new) > _count_swallowed_errors(old):
        return "it catches the error and carries on"
    if set(_defaulted_keys(new, missing)) - set(_defaulted_keys(old, missing)) and _was_looked_up(old, missing):
        return "it puts a default in the place of the missing value"
    if has_data and _READS.search(before) and not _READS.search(after) and error_type != "NoResult":
        return "it no longer reads the script's data"
    if _RANDOM.search(after) and not _RANDOM.search(before) and "sample" not in functions_called(before):
        return "it makes up random data"
    if error_type in _LACKS_DATA and _has_new_data(new, f"{before}\n{known}"):
        return "it makes up data"
    kept_or_at_fault = f"{after}\n{error}".casefold()
    for column, value in _conditions(old):
        if mentions(goal, value) and not any(name.casefold() in kept_or_at_fault for name in (column, value)):
            return f"it no longer has the condition on {value!r}"
    return None


def _conditions(tree: ast.Module) -> Iterator[tuple[str, str]]:
    """Each column that is compared with a text, in pandas or in a query, and that text."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            yield from _CONDITION.findall(ast.unparse(node))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from _CONDITION.findall(node.value)


def _count_swallowed_errors(tree: ast.Module) -> int:
    swallowed = 0
    for node in ast.walk(tree):
        if isinstance(node, ast.Try):
            only_imports = all(isinstance(part, ast.Import | ast.ImportFrom) for part in node.body)
            swallowed += sum(not only_imports and not _deals_with_it(handler, node) for handler in node.handlers)
        swallowed += isinstance(node, ast.Call) and ast.unparse(node.func).endswith("suppress")
    return swallowed


def _deals_with_it(handler: ast.ExceptHandler, attempt: ast.Try) -> bool:
    """Whether an `except` block raises, or calculates the value in another way from the same data."""
    data = {
        n.id for part in attempt.body for n in ast.walk(part) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)
    }
    data -= set(dir(builtins))
    for node in (node for statement in handler.body for node in ast.walk(statement)):
        is_work = isinstance(node, ast.Call) and not _IDLE.fullmatch(ast.unparse(node.func))
        if isinstance(node, ast.Raise) or (is_work and any(getattr(part, "id", "") in data for part in ast.walk(node))):
            return True
    return False


def _defaulted_keys(tree: ast.Module, missing: set[str]) -> Iterator[str]:
    """The missing keys that the code reads with a default, tests for, or simply sets."""
    for node in ast.walk(tree):
        match node:
            case (
                ast.Call(func=ast.Attribute(attr="get" | "setdefault"), args=[ast.Constant(value=str(key)), *_])
                | ast.Compare(left=ast.Constant(value=str(key)), ops=[ast.In() | ast.NotIn()])
                | ast.Assign(
                    targets=[ast.Subscript(slice=ast.Constant(value=str(key)))], value=ast.Constant() | ast.List()
                )
            ) if key in missing:
                yield key


def _was_looked_up(tree: ast.Module, missing: set[str]) -> bool:
    """Whether a missing key was read outside a loop. A key that only some items lack may rightly have a default."""
    looped = {
        name.id
        for loop in ast.walk(tree)
        if isinstance(loop, ast.For | ast.comprehension)
        for name in ast.walk(loop.target)
        if isinstance(name, ast.Name)
    }
    return any(
        isinstance(node, ast.Subscript)
        and isinstance(node.ctx, ast.Load)
        and getattr(node.slice, "value", None) in missing
        and ast.unparse(node.value) not in looped
        for node in ast.walk(tree)
    )


def _has_new_data(tree: ast.Module, known: str) -> bool:
    seen = set(map(float, re.findall(r"\d+(?:\.\d+)?", known))) | {0, 1}
    # `.quantile([0.25, 0.5, 0.75])` is no data, but what builds a table or a file is.
    methods = [n for n in ast.walk(tree) if isinstance(n, ast.Call) and isinstance(n.func, ast.Attribute)]
    plain = [
        call
        for call in methods
        if not re.search(r"(DataFrame|Series|array|StringIO|write\w*|dump)$", ast.unparse(call.func))
    ]
    options = {value for call in plain for value in (*call.args, *(option.value for option in call.keywords))}
    for node in (node for node in ast.walk(tree) if node not in options):
        numbers: list[object] = []
        if isinstance(node, ast.List | ast.Dict):
            numbers = [part.value for part in ast.walk(node) if isinstance(part, ast.Constant)]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.count("\n") > 1:
            numbers = [float(number) for number in re.findall(r"\d+(?:\.\d+)?", node.value)]
        if len({n for n in numbers if isinstance(n, int | float) and n not in seen}) >= _FEWEST_INVENTED:
            return True
    return False
