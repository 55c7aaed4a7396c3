"""Reads and edits Python source without running it."""

import ast
import itertools
import re
import textwrap
import warnings
from collections.abc import Iterable

_FENCED = re.compile(r"^[ \t]*(```+|~~~+)[ \t]*([\w+-]*)[^\n]*\n(.*?)(?:^[ \t]*\1[ \t]*$|\1[ \t]*\Z|\Z)", re.S | re.M)
_FENCE_AFTER_PROSE = re.compile(r"\A([^`\n]*\S)[ \t]*(```)")


def parse(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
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
        if (
            (code := "\n".join(lines[start : len(lines) - end]).strip())
            and _is_prose(lines, start, end)
            and parse(code)
        ):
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
    for node in tree.body if (tree := parse(code)) else []:
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
    if re.search(r"(?<![\w.])(?<!def )load\(", code):
        modules.append("pandas")
    return list(dict.fromkeys(name.partition(".")[0] for name in modules))


def load_patterns(code: str) -> list[str]:
    """The patterns, such as "*.csv", by which it loads several tables as one."""
    return re.findall(r"""load\(\s*['"]([^'"]*\*[^'"]*)['"]""", code)


def replaced(code: str, changes: Iterable[tuple[ast.expr | ast.stmt, str]]) -> str:
    """The code with the text of these nodes exchanged, and all else as it was. Of nested nodes, the outer wins."""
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


def uses_item(code: str) -> bool:
    """Whether it reads the `item` that it is given, rather than none or one of its own. Bad syntax says so itself."""
    if (tree := parse(code)) is None:
        return True
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == "item"]
    loops = [node.target for node in ast.walk(tree) if isinstance(node, ast.For | ast.comprehension)]
    first = [name for name in names if name.lineno == min(other.lineno for other in names)]
    return any(isinstance(name.ctx, ast.Load) for name in first) and not any(name in loops for name in first)
