"""Scripts that work something out and then keep it to themselves."""

import ast

from chatbot.tools.python.rules.fault import Fault, Fix


def hand_over(fault: Fault) -> Fix | None:
    if fault.crash.type != "NoResult" or not fault.tree.body:
        return None
    match fault.tree.body[-1]:
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if name != "result" and not _only_fetches(value):
            return _ending_with(fault, name)
        case ast.FunctionDef(name=name, args=ast.arguments(args=[], posonlyargs=[], kwonlyargs=[])):
            return _ending_with(fault, f"{name}()")
    return None


def _only_fetches(value: ast.expr) -> bool:
    """A script that ends with `df = load(…)` has not begun its work."""
    text = ast.unparse(value)
    is_whole = isinstance(value, ast.Call | ast.Subscript) and text.count("(") + text.count("[") == 1
    return is_whole and text.startswith(("inputs[", "load(", "pd.read_", "open("))


def _ending_with(fault: Fault, value: str) -> Fix:
    return Fix(f"{fault.code.rstrip()}\nresult = {value}", f"added result = {value}")


RULES = (hand_over,)
