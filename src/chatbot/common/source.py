"""Reads and edits Python source without running it."""

import ast
import functools
import itertools
import re
import textwrap
import threading
import warnings
from collections.abc import Iterable
from contextlib import suppress

ONE_VALUE = "# Gives: one value"
"""The comment that marks a script as meant to give a single value."""
ONE_NAME = "# Gives: one name, and its amounts"
"""The comment that marks a script as meant to find one row, such as the top one."""
ONLY_DRAWS = "# Draws a result, and calculates nothing."
"""The comment that begins a chart's script where code wrote it."""
PREPARED = "# Prepared by ask."
"""The comment that ends a line which derives a column or a table, and so is no part of a script's method."""
INSTEAD = "Instead:"
"""How a comment or a note begins that says what stands in for something which the data lacks."""

_FENCED = re.compile(r"^[ \t]*(```+|~~~+)[ \t]*([\w+-]*)[^\n]*\n(.*?)(?:^[ \t]*\1[ \t]*$|\1[ \t]*\Z|\Z)", re.S | re.M)
_FENCE_AFTER_PROSE = re.compile(r"\A([^`\n]*\S)[ \t]*(```)")
# DuckDB's keywords that cannot name a column.
_RESERVED = """
all analyse analyze and anti any array as asc asof asymmetric at authorization between binary both by case cast check
collate collation column concurrently constraint create cross default deferrable desc describe distinct do else end
except false fetch for foreign freeze from full glob group having ilike in initially inner intersect into is isnull join
lambda lateral leading left like limit natural not notnull null offset on only or order outer overlaps pivot
pivot_longer pivot_wider placing positional primary qualify references returning right select semi show similar some
summarize symmetric table tablesample then to trailing true union unique unpack unpivot using variadic verbose when
where window with
"""
_PREPARES = re.compile(
    r"\w+ = load\([^()]*\)|(.+) = \1\.str\.split\(\)\.str\.join\(' '\)\.str\.\w+\(\)|\w+_without_repeats = .*"
    r"|\w+\['row_number'\] = range\(.*|df = \w+|table_\w+ = inputs\['[^']*'\]"
    r"|(.+) = \2\.str\.replace\(',', ''\)\.str\.extract.*"
)

_TRIES_TO_PARSE = 10
_parsing = threading.Lock()  # The filters of warnings are shared by all threads.


def tree_of(code: str) -> ast.Module:
    """As `ast.parse`, but silent, and safe among threads.

    Python 3.11 raises SystemError if anything else parses meanwhile. A lock cannot prevent that, since the standard
    library parses too, as when it formats a traceback.
    """
    with _parsing, warnings.catch_warnings(action="ignore"):
        for _ in range(_TRIES_TO_PARSE - 1):
            with suppress(SystemError):
                return ast.parse(code)
        return ast.parse(code)


def parse(code: str) -> ast.Module | None:
    try:
        return tree_of(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def extract_code(reply: str) -> str:
    """The script in a reply, which may have no fence, or examples and sample output around the real code."""
    fenced = _FENCED.findall(_FENCE_AFTER_PROSE.sub(r"\1\n\2", reply))
    blocks = [
        textwrap.dedent(body).strip() for _, kind, body in fenced if re.fullmatch(r"(py(thon)?3?)?", kind.lower())
    ]
    if blocks := [block for block in blocks if block]:
        return max(reversed(blocks), key=_likeness_to_a_script)
    lines = reply.strip().splitlines()
    # Prose may come before and after bare code.
    for start, end in sorted(((s, e) for s in range(4) for e in range(4)), key=sum):
        code = "\n".join(lines[start : len(lines) - end]).strip()
        if code and _is_prose(lines, start, end) and parse(code):
            return code
    return reply.strip()


def _is_prose(lines: list[str], start: int, end: int) -> bool:
    dropped = [*lines[:start], *lines[len(lines) - end :]]
    return all(not line.strip() or re.fullmatch(r"[A-Z][^=]*[.:!]", line.strip()) for line in dropped)


def _likeness_to_a_script(code: str) -> tuple[bool, bool, int]:
    sets_result = bool(re.search(r"^\s*result\s*=", code, re.M))
    is_whole = parse(code) is not None and not re.search(r"=\s*\.\.\.", code)
    return sets_result, is_whole, 0 if sets_result else len(code)


def imported_modules(code: str) -> list[str]:
    """The modules that the script cannot start without: those imported at its top level, outside any `try`."""
    modules = []
    tree = parse(code)
    for node in tree.body if tree else []:
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
    if helpers_in(code) & {"load", "tables"}:
        modules.append("pandas")
    if calls_sql(code):
        modules += ["pandas", "duckdb"]
    return list(dict.fromkeys(name.partition(".")[0] for name in modules))


def is_plain_name(name: str) -> bool:
    """Whether SQL takes it without quotes."""
    return name.isascii() and name.isidentifier() and not is_reserved(name)


def is_reserved(name: str) -> bool:
    return name.lower() in _RESERVED.split()


@functools.lru_cache(maxsize=32)  # It is asked several times for each run of a script, and so for each item.
def helpers_in(code: str) -> frozenset[str]:
    """Those of `load`, `tables` and `sql` that a script refers to, and so may call. A run's evidence says if it did."""
    nodes = list(ast.walk(parse(code) or ast.Pass()))
    used = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    called = {node.func.id for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)}
    assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    defined = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    return frozenset({"load", "tables", "sql"} & (called | (used - assigned)) - defined)


def host_calls_in(code: str) -> set[str]:
    """Those of `fetch`, `search` and `find` that a script refers to, and does not define itself."""
    tree = parse(code) or ast.Module([], [])
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return {"fetch", "search", "find"} & used - bound_names(tree)


def calls_sql(code: str) -> bool:
    return "sql" in helpers_in(code)


def functions_called(code: str) -> set[str]:
    """The last part of the name of each function or method that the code calls."""
    calls = [node.func for node in ast.walk(parse(code) or ast.Pass()) if isinstance(node, ast.Call)]
    return {one.attr if isinstance(one, ast.Attribute) else ast.unparse(one) for one in calls}


def joined(*cells: str) -> str:
    return "\n".join(filter(None, cells))


def assumptions_in(code: str, marks: str = f"Assumed:|{INSTEAD}") -> list[str]:
    """The assumptions that a script or a query states, in comments that begin with one of the marks."""
    return list(dict.fromkeys(text.strip() for text in re.findall(rf"(?m)(?:#|--)[ \t]*(?:{marks})(.*\S)", code)))


def method_of(code: str) -> str:
    """What a script does, on one line: its calculations, or just its query if it is one."""
    tree = parse(code)
    prepared = {number for number, line in enumerate(code.split("\n"), 1) if line.endswith(PREPARED)}
    statements = [node for node in tree.body if node.lineno not in prepared] if tree else []
    idle = (ast.Import, ast.ImportFrom, *([ast.Expr] if "result" in bound_names(tree or ast.Pass()) else []))
    lines = [ast.unparse(node) for node in statements if not isinstance(node, idle) or "inplace" in ast.unparse(node)]
    steps = [line for line in lines if not _PREPARES.fullmatch(line)]
    for node in ast.walk(statements[-1]) if len(steps) == 1 else ():
        match node:
            case ast.Call(func=ast.Name(id="sql"), args=[ast.Constant(value=str(query))]):
                return query.strip()
    return "; ".join(steps) if tree else code


def load_patterns(code: str) -> list[str]:
    """The patterns, such as "*.csv", by which it loads several tables as one."""
    return re.findall(r"""load\(\s*['"]([^'"]*\*[^'"]*)['"]""", code)


def replaced(code: str, changes: Iterable[tuple[ast.expr | ast.stmt, str]]) -> str:
    """The code with the text of these nodes replaced. Where nodes are nested, the outer one is replaced."""
    raw = code.encode()  # Nodes count bytes.
    starts = [0, *itertools.accumulate(map(len, raw.splitlines(keepends=True)))]
    spans = [
        (starts[n.lineno - 1] + n.col_offset, starts[(n.end_lineno or 0) - 1] + (n.end_col_offset or 0), text)
        for n, text in changes
    ]
    pieces, done = [], 0
    for start, end, text in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            pieces += [raw[done:start], text.encode()]
            done = end
    return b"".join([*pieces, raw[done:]]).decode()


def text_of(code: str, node: ast.expr | ast.stmt) -> str:
    return ast.get_source_segment(code, node) or ast.unparse(node)


def bound_names(tree: ast.AST) -> set[str]:
    """Every name that the code assigns, defines or imports, in any scope."""
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                names.add(name)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler():
                names.add(node.name or "")
            case ast.alias():
                names.add(node.asname or node.name.partition(".")[0])
    return names


def free_names(code: str) -> set[str]:
    """The names that a statement reads before any earlier one has set them."""
    free: set[str] = set()
    bound: set[str] = set()
    tree = parse(code)
    for statement in tree.body if tree else []:
        read = {
            node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        }
        free |= read - bound
        bound |= bound_names(statement)
    return free


def uses_item(code: str) -> bool:
    """Whether the code reads the `item` variable that it is given. Code with a syntax error counts as reading it."""
    tree = parse(code)
    if tree is None:
        return True
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == "item"]
    loops = [node.target for node in ast.walk(tree) if isinstance(node, ast.For | ast.comprehension)]
    first = [name for name in names if name.lineno == min(other.lineno for other in names)]
    return any(isinstance(name.ctx, ast.Load) for name in first) and not any(name in loops for name in first)
