"""Finds, from the shape of a script, the results that owe nothing to its table."""

import ast
import builtins
from collections import Counter
from collections.abc import Iterator

from chatbot.source import parse


def ignores_its_table(code: str) -> bool:
    """Whether it loads a table, and yet nothing of it can reach `result`."""
    statements = tree.body if (tree := parse(code)) else []
    reached, sets_result = {"load", "inputs", "open"}, False
    no_data = _no_data(statements)
    for statement in statements:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        stored = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        sets_result |= "result" in stored
        if "read_" in ast.unparse(statement) or any(n.id in reached and isinstance(n.ctx, ast.Load) for n in names):
            # A call may change what it is handed, so every name in the statement counts.
            reached |= {name.id for name in names} - no_data | {getattr(statement, "name", "")}
        elif isinstance(statement, ast.Assign):
            reached -= stored
        elif isinstance(statement, ast.FunctionDef):
            reached.add(statement.name)
    return sets_result and "load(" in code and "result" not in reached


def _no_data(statements: list[ast.stmt]) -> set[str]:
    imports = [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
    return {alias.asname or alias.name for node in imports for alias in node.names} | set(dir(builtins)) - {"open"}


def fields_written_in(code: str) -> Iterator[str]:
    """The keys of `result` whose value is a decimal that the script simply states, and computes nothing with."""
    tree = parse(code) or ast.Module([], [])
    mentions = Counter(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    tests = [node for node in ast.walk(tree) if isinstance(node, ast.Compare)]
    mentions -= Counter(ast.unparse(test.left) for test in tests if isinstance(test.comparators[0], ast.Constant))
    assigned = {ast.unparse(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)}
    if not isinstance(result := assigned.get("result"), ast.Dict) or mentions["result"] > 1:
        return
    for key, value in zip(result.keys, result.values, strict=True):
        if isinstance(value, ast.Call) and ast.unparse(value.func) == "round" and value.args:
            value = value.args[0]
        if isinstance(value, ast.Name) and mentions[value.id] == 2:
            value = assigned.get(value.id, value)
        if isinstance(key, ast.Constant) and isinstance(value, ast.Constant) and isinstance(value.value, float):
            yield str(key.value)
