"""Corrects the slips in a model's script that would raise no error, and give a wrong number."""

import ast
import re
from collections.abc import Collection, Iterator

from chatbot.phrasing import is_named
from chatbot.source import parse, replaced, text_of

_SPREAD = ("std", "var", "nanstd", "nanvar")
_KIND_OF_SPREAD = re.compile(r"\b(population|sample) (?:standard deviation|variance|std|sd)\b", re.IGNORECASE)
_OF_WHOLE_ROWS = re.compile(
    r"\bcomplete (rows|cases|records)|\b(any|all|every)( \w+){0,2} (columns?|fields?)\b"
    r"|\b(rows?|records?)( \w+){1,3} (missing|null|nan|empty)\b(?!( \w+)? (in|for) (?!the (data|table|file)))",
    re.IGNORECASE,
)
_ROOT_ERROR = re.compile(r"\bRMSE\b|root[ -]mean[ -]squared?[ -]error", re.IGNORECASE)
_SQUARED_ERROR = re.compile(r"\bMSE\b|mean[ -]squared?[ -]error", re.IGNORECASE)
_IN_PLACE = ("fillna", "ffill", "bfill", "interpolate", "replace", "clip", "where", "mask")
_Change = tuple[ast.expr | ast.stmt, str]


def adjusted(code: str, goal: str, columns: Collection[str]) -> str:
    """`columns` are those of the script's table, if it has just one."""
    for rule in (_spread_as_asked, _root_as_asked, _gaps_that_matter, _text_columns, _changes_to_a_copy):
        if tree := parse(code):
            code = replaced(code, list(rule(code, tree, goal, columns)))
    return code


def _spread_as_asked(code: str, tree: ast.Module, goal: str, columns: Collection[str]) -> Iterator[_Change]:
    """pandas takes the sample's unless it is told otherwise, and numpy the population's."""
    kinds = {kind.lower() for kind in _KIND_OF_SPREAD.findall(goal)}
    for call, method in _method_calls(tree) if len(kinds) == 1 else ():
        is_numpys = ast.unparse(method.value) in ("np", "numpy")
        if method.attr in _SPREAD and not call.keywords and len(call.args) == int(is_numpys):
            yield call, f"{text_of(code, call)[:-1]}{', ' if call.args else ''}ddof={int('sample' in kinds)})"


def _root_as_asked(code: str, tree: ast.Module, goal: str, columns: Collection[str]) -> Iterator[_Change]:
    """The mean squared error, where only its root is asked for and none is taken."""
    if not _ROOT_ERROR.search(goal) or _SQUARED_ERROR.search(_ROOT_ERROR.sub("", goal)):
        return
    if not re.search(r"sqrt|\*\*|pow|squared ?=|root_mean", ast.unparse(tree)):
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("mean_squared_error"):
                yield node, f"({text_of(code, node)} ** 0.5)"


def _gaps_that_matter(code: str, tree: ast.Module, goal: str, columns: Collection[str]) -> Iterator[_Change]:
    """`df.dropna()` loses every row that has a gap in some other column, and so does a `subset` that names them all."""
    calls = [call for call, method in _method_calls(tree) if ast.unparse(method) == "df.dropna" and not call.args]
    if len(calls) != 1 or _OF_WHOLE_ROWS.search(goal):
        return
    options = {option.arg: ast.unparse(option.value) for option in calls[0].keywords}
    rest = replaced(code, [(calls[0], "0")])
    dropped = [name for name in columns if repr(name) in options.get("subset", repr(name))]
    texts = {node.value for node in ast.walk(parse(rest) or tree) if isinstance(node, ast.Constant)}
    wanted = [name for name in dropped if name in texts or is_named(name, goal)]
    is_plain = options.keys() <= {"subset", "inplace"} and len(re.findall(r"(?m)^df = (?!0$)", rest)) == 1
    if is_plain and wanted and wanted != dropped and not _uses_whole_table(rest):
        arguments = ", ".join(f"{name}={value}" for name, value in (options | {"subset": repr(wanted)}).items())
        yield calls[0], f"df.dropna({arguments})"


def _text_columns(code: str, tree: ast.Module, goal: str, columns: Collection[str]) -> Iterator[_Change]:
    """Since pandas 3, their type is no longer `object`."""
    for node in ast.walk(tree):
        match node:
            case ast.Compare(
                left=ast.Attribute(attr=name) as left, ops=[ast.Eq() | ast.NotEq() as op], comparators=[kind]
            ):
                if name in ("dtype", "dtypes") and ast.unparse(kind) in ("object", "'object'", "'O'"):
                    given = text_of(code, left)
                    joiner, sign = ("|", "==") if isinstance(op, ast.Eq) else ("&", "!=")
                    if f"{given} {sign} 'str'" not in code:
                        yield node, f"(({given} {sign} 'object') {joiner} ({given} {sign} 'str'))"


def _changes_to_a_copy(code: str, tree: ast.Module, goal: str, columns: Collection[str]) -> Iterator[_Change]:
    """Since pandas 3, `df['a'].fillna(0, inplace=True)` leaves `df` as it was."""
    for node in ast.walk(tree):
        match node:
            case ast.Expr(ast.Call(func=ast.Attribute(ast.Subscript(ast.Name()) as column, name) as method) as call):
                options = [text_of(code, option.value) for option in call.keywords if option.arg == "inplace"]
                if name in _IN_PLACE and options == ["True"]:
                    rest = [*call.args, *(option for option in call.keywords if option.arg != "inplace")]
                    arguments = ", ".join(map(ast.unparse, rest))
                    yield node, f"{text_of(code, column)} = {text_of(code, method)}({arguments})"


def _uses_whole_table(code: str) -> bool:
    return bool(re.search(r"\bdf\b(?! = |\[|\.loc\[|\.groupby\([^()]*\)\[)", re.sub(r"#.*", "", code)))


def _method_calls(tree: ast.Module) -> list[tuple[ast.Call, ast.Attribute]]:
    return [(n, n.func) for n in ast.walk(tree) if isinstance(n, ast.Call) and isinstance(n.func, ast.Attribute)]
