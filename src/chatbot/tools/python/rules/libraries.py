"""Rules for unambiguous misuses of numpy, pandas, scikit-learn and lists, such as calls that old versions accepted."""

import ast
import re
from collections.abc import Iterator

from chatbot.tools.python.rules.fault import Fault, Fix

_NUMPY = {name: name for name in ("float", "int", "complex", "object", "str")} | {
    "NaN": "{}.nan",
    "NAN": "{}.nan",
    "Inf": "{}.inf",
    "float_": "{}.float64",
    "product": "{}.prod",
    "round_": "{}.round",
    "trapz": "{}.trapezoid",
    "math": "__import__('math')",
}
_METHODS = {"iteritems": "items", "applymap": "map", "as_matrix": "to_numpy"}
_FREQUENCIES = {"M": "ME", "Q": "QE", "Y": "YE", "A": "YE", "H": "h", "T": "min", "S": "s"}
_STATISTICS = ("mean", "median", "std", "var", "corr", "cov", "skew", "kurt", "quantile")
_NOT_NUMERIC = re.compile(r"could not convert string|does not support operation|perform reduction|agg function", re.I)


def use_current_names(fault: Fault) -> Fix | None:
    found = re.search(r"has no attribute '(\w+)'|`np\.(\w+)` was removed", fault.crash.message)
    if not found:
        return None
    name = found[1] or found[2]
    used = [node for node in ast.walk(fault.tree) if isinstance(node, ast.Attribute) and node.attr == name]
    if name in _NUMPY:
        changes = [
            (n, _NUMPY[name].format(fault.text(n.value))) for n in used if fault.text(n.value) in ("np", "numpy")
        ]
    else:
        changes = [(n, f"{fault.text(n.value)}.{_METHODS[name]}") for n in used if name in _METHODS]
    return fault.exchanging(changes, f"replaced {name}, which its library has removed")


def concatenate(fault: Fault) -> Fix | None:
    if "'DataFrame' object has no attribute 'append'" not in fault.crash.message or "pandas as pd" not in fault.code:
        return None
    changes = []
    for call, holder in _calls(fault, "append"):
        # Without `ignore_index`, or with its value thrown away, the call could have meant other things.
        if len(call.args) == 1 and [ast.unparse(option) for option in call.keywords] == ["ignore_index=True"]:
            row = fault.text(call.args[0])
            rows = f"pd.DataFrame([{row}])" if isinstance(call.args[0], ast.Dict) else row
            if isinstance(call.args[0], ast.Dict) or f"{row} is a DataFrame" in " ".join(fault.crash.facts):
                changes.append((call, f"pd.concat([{holder}, {rows}], ignore_index=True)"))
    return fault.exchanging(changes, "used pd.concat for DataFrame.append, which pandas has removed")


def fill_by_method(fault: Fault) -> Fix | None:
    if "fillna() got an unexpected keyword argument 'method'" not in fault.crash.message:
        return None
    changes = []
    for call, holder in _calls(fault, "fillna"):
        options = {option.arg: fault.text(option.value) for option in call.keywords}
        method = options.pop("method", "").strip("'\"")
        if method in ("ffill", "bfill") and not call.args:
            changes.append((call, f"{holder}.{method}({', '.join(f'{k}={v}' for k, v in options.items())})"))
    return fault.exchanging(changes, "used ffill or bfill for fillna(method=…), which pandas has removed")


def take_the_root(fault: Fault) -> Fix | None:
    if "unexpected keyword argument 'squared'" not in fault.crash.message:
        return None
    changes = []
    for call in (node for node in fault.nodes_on_line if isinstance(node, ast.Call)):
        if [ast.unparse(option) for option in call.keywords] == ["squared=False"] and "squared_" in fault.text(
            call.func
        ):
            changes.append((call, f"({fault.text(call.func)}({', '.join(map(fault.text, call.args))}) ** 0.5)"))
    return fault.exchanging(changes, "took the root in place of squared=False, which scikit-learn has removed")


def use_current_frequencies(fault: Fault) -> Fix | None:
    if not re.search(r"Invalid frequency|no longer supported for offsets", fault.crash.message):
        return None
    calls = [
        node
        for node in fault.nodes_on_line
        if isinstance(node, ast.Call) and "period" not in ast.unparse(node.func)[-12:]
    ]
    given = [call.args[0] for call in calls if call.args and ast.unparse(call.func).endswith(("resample", "asfreq"))]
    given += [option.value for call in calls for option in call.keywords if option.arg in ("freq", "rule")]
    texts = [node for node in given if isinstance(node, ast.Constant)]
    old = [(node, _FREQUENCIES[str(node.value)]) for node in texts if node.value in _FREQUENCIES]
    return fault.exchanging([(node, repr(new)) for node, new in old], "used the frequency's present name")


def leave_out_text_columns(fault: Fault) -> Fix | None:
    """Makes a statistic of a whole table skip its text columns. It does not apply to one selected column."""
    if not _NOT_NUMERIC.search(fault.crash.message) or _may_want_text_columns(fault):
        return None
    tables = {fact.partition(" is a DataFrame")[0] for fact in fault.crash.facts}
    changes = [
        (call, f"{fault.text(call)[:-1]}{', ' if call.args or call.keywords else ''}numeric_only=True)")
        for name in _STATISTICS
        for call, holder in _calls(fault, name)
        if re.sub(r"\.groupby\([^()]*\)$", "", holder) in tables and "numeric_only" not in fault.text(call)
    ]
    return fault.exchanging(changes, "left out the columns that hold text")


def _may_want_text_columns(fault: Fault) -> bool:
    """Whether the script may need text columns that hold numbers: it does unless it goes on to select other columns."""
    columns = re.findall(r"'([^']+)' \((numbers as text|int|float)", " ".join(fault.crash.facts))
    picked = {kind for name, kind in columns if name in fault.code}
    return any(kind == "numbers as text" for _, kind in columns) and (not picked or "numbers as text" in picked)


def combine_masks(fault: Fault) -> Fix | None:
    if not re.search(r"truth value of (a Series|an array)", fault.crash.message):
        return None
    indexes = [node.slice for node in fault.nodes_on_line if isinstance(node, ast.Subscript)]
    masks = [part for index in indexes for part in getattr(index, "elts", [index]) if isinstance(part, ast.BoolOp)]

    def combined(node: ast.expr) -> str:
        if not isinstance(node, ast.BoolOp):
            return fault.text(node)
        return (" & " if isinstance(node.op, ast.And) else " | ").join(f"({combined(v)})" for v in node.values)

    return fault.exchanging([(mask, combined(mask)) for mask in masks], "combined the conditions with & and |")


def take_the_first(fault: Fault) -> Fix | None:
    """Fixes `df[mask]['name'][0]`, which looks up the label 0 rather than the first row that matched."""
    if fault.crash.type != "KeyError":
        return None
    changes = []
    for node in fault.nodes_on_line:
        match node:
            case ast.Subscript(
                slice=ast.Constant(value=0),
                value=ast.Subscript(
                    slice=ast.Constant(value=str()), value=ast.Subscript(slice=ast.Compare())
                ) as column,
            ):
                changes.append((node, f"{fault.text(column)}.iloc[0]"))
    return fault.exchanging(changes, "took the first matching row with iloc")


def keep_what_changed_in_place(fault: Fault) -> Fix | None:
    """Fixes `df = df.dropna(inplace=True)` and `ordered = values.sort()`, which set their variable to None."""
    lost = {fact.removesuffix(" is None") for fact in fault.crash.facts}
    changes: list[tuple[ast.stmt, str]] = []
    for node in ast.walk(fault.tree) if "NoneType" in fault.crash.message else []:
        match node:
            case ast.Assign(
                targets=[ast.Name(id=name)], value=ast.Call(func=ast.Attribute(value=ast.Name(id=holder))) as call
            ):
                if name in lost and re.match(r"\w+\.(sort|reverse|append|extend)\(|.*inplace=True", ast.unparse(call)):
                    changes.append((node, fault.text(call) + ("" if name == holder else f"; {name} = {holder}")))
    return fault.exchanging(changes, "kept the value that was changed in place")


def _calls(fault: Fault, method: str) -> Iterator[tuple[ast.Call, str]]:
    """The calls of a method on the failing line, each with the text of what it is called on."""
    for node in fault.nodes_on_line:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == method:
            yield node, fault.text(node.func.value)


RULES = (
    use_current_names,
    concatenate,
    fill_by_method,
    take_the_root,
    use_current_frequencies,
    leave_out_text_columns,
    combine_masks,
    take_the_first,
    keep_what_changed_in_place,
)
