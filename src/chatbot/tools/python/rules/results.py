"""Rules for scripts that calculate a value but set no `result`."""

import ast

from chatbot.tools.python.rules.fault import Fault, Fix


def hand_over(fault: Fault) -> Fix | None:
    if fault.crash.type != "NoResult" or not fault.tree.body:
        return None
    match fault.tree.body[-1]:
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if name != "result" and not _only_fetches(value):
            unused = _unused(fault.tree)
            return _ending_with(fault, name if len(unused) < 2 else f"dict({', '.join(f'{n}={n}' for n in unused)})")
        case ast.FunctionDef(name=name, args=ast.arguments(args=[], posonlyargs=[], kwonlyargs=[])):
            return _ending_with(fault, f"{name}()")
    return None


def _unused(tree: ast.Module) -> list[str]:
    """The variables that the script sets and never reads, which are taken to be its result."""
    read = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    worked = [node for node in tree.body if isinstance(node, ast.Assign) and not _only_fetches(node.value)]
    names = [target.id for node in worked for target in node.targets if isinstance(target, ast.Name)]
    return [name for name in dict.fromkeys(names) if name not in read]


def _only_fetches(value: ast.expr) -> bool:
    """Whether an expression only loads data, as `load(…)` does, and so is no result."""
    text = ast.unparse(value)
    is_whole = isinstance(value, ast.Call | ast.Subscript) and text.count("(") + text.count("[") == 1
    return is_whole and text.startswith(("inputs[", "load(", "pd.read_", "open("))


def _ending_with(fault: Fault, value: str) -> Fix:
    return Fix(f"{fault.code.rstrip()}\nresult = {value}", f"added result = {value}")


RULES = (hand_over,)
