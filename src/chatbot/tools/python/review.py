"""Finds signs that a repair makes a script run without making it right. They are told to the user, and stop nothing."""

import ast
import builtins
import re
from collections.abc import Iterator

from chatbot.source import parse

_READS = re.compile(
    r"\binputs\b|\b(?:load|loadtxt|load_workbook|read_\w+|open|urlopen|genfromtxt|glob|listdir|Path|sql)\(|\brequests\."
)
_RANDOM = re.compile(r"\brandom\b|\bmake_(?:classification|regression|blobs)\b|\bFaker\b")
_IDLE = re.compile(r"print|str|repr|exit|sys\.exit|pd\.DataFrame|(logg|traceback|warn).*|.*\.(append|format)")
_LACKS_DATA = ("FileNotFoundError", "KeyError", "NameError", "AttributeError", "ModuleNotFoundError")
_FEWEST_INVENTED = 3


def objection(
    old_code: str, new_code: str, error_type: str, error: str, known: str, *, has_data: bool = True
) -> str | None:
    """What is suspect in the repair, if anything. `known` is all else that the model was told: goal, facts and data.

    Without `has_data`, what the old script read was its own invention.
    """
    old, new = parse(old_code), parse(new_code)
    if old is None or new is None:
        return None
    before, after = ast.unparse(old), ast.unparse(new)
    missing = set(re.findall(r"'([^']+)'", error)) if error_type == "KeyError" else set()
    if _count_muffled(new) > _count_muffled(old):
        return "it catches the error and carries on"
    if set(_dodged(new, missing)) - set(_dodged(old, missing)) and _was_looked_up(old, missing):
        return "it puts a default in the place of the missing value"
    if has_data and _READS.search(before) and not _READS.search(after) and error_type != "NoResult":
        return "it no longer reads the script's data"
    if _RANDOM.search(after) and not _RANDOM.search(before) and not re.search(r"random|sampl|simulat", known, re.I):
        return "it makes up random data"
    if error_type in _LACKS_DATA and _has_new_data(new, f"{before}\n{known}"):
        return "it makes up data"
    return None


def _count_muffled(tree: ast.Module) -> int:
    muffled = 0
    for node in ast.walk(tree):
        if isinstance(node, ast.Try):
            only_imports = all(isinstance(part, ast.Import | ast.ImportFrom) for part in node.body)
            muffled += sum(not only_imports and not _deals_with_it(handler, node) for handler in node.handlers)
        muffled += isinstance(node, ast.Call) and ast.unparse(node.func).endswith("suppress")
    return muffled


def _deals_with_it(handler: ast.ExceptHandler, attempt: ast.Try) -> bool:
    """It fails in its turn, or it works the value out in another way from the same data."""
    data = {
        n.id for part in attempt.body for n in ast.walk(part) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)
    }
    data -= set(dir(builtins))
    for node in (node for statement in handler.body for node in ast.walk(statement)):
        is_work = isinstance(node, ast.Call) and not _IDLE.fullmatch(ast.unparse(node.func))
        if isinstance(node, ast.Raise) or (is_work and any(getattr(part, "id", "") in data for part in ast.walk(node))):
            return True
    return False


def _dodged(tree: ast.Module, missing: set[str]) -> Iterator[str]:
    """The missing keys that the code asks for in a way that cannot fail, or simply sets."""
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
    """By name, on one value. A key that only some items of a loop lack may well have a default."""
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
