"""Masks the names and values in errors and code.

That makes similar failures match, and it keeps text from pages and files out of lessons. Such text appears in an error
as a quoted value, and in code as a string, a comment or a name.
"""

import ast
import builtins
import re
import sys

from chatbot.common.source import parse

_MOST_WORDS = 14
_QUOTED = re.compile(r"""(?<!\w)(['"]).*?(?:\1(?!\w)|$)|\[.*(?:\]|$)|\S+://\S+""")
_TYPE_NAMES = re.compile(r"""['"](?:NoneType|DataFrame|Series|numpy\.\w+|function|module)['"]""")
_NAMED_IN_CODE = re.compile(r"(?:module|has no attribute|No module named|keyword argument|import name) $")
_USUAL_NAMES = {"pd", "np", "plt", "sns", "df", "inputs", "load", "result", *dir(builtins), *sys.stdlib_module_names}
_USUAL_ATTRIBUTES = {"str", "dt", "loc", "iloc", "columns", "index", "values", "shape", "size", "days", "nan"}
_USUAL_TEXT = re.compile(r"(?:[\W_]|%\w){0,12}|coerce|ignore|mixed|utf-8|latin-1|records|number|[rwa]b?")


def signature_of(message: str) -> str:
    """An error message with its values masked: `KeyError: 'Price'` becomes `KeyError: …`."""

    def mask(found: re.Match[str]) -> str:
        is_type = _TYPE_NAMES.fullmatch(found[0]) or isinstance(getattr(builtins, found[0][1:-1], None), type)
        is_name = _NAMED_IN_CODE.search(found.string, 0, found.start()) and re.fullmatch(r".[\w.]{1,30}.", found[0])
        return found[0] if is_type or is_name else "…"

    label, colon, rest = _QUOTED.sub(mask, message.partition("\n")[0][:500]).partition(": ")
    # What follows a further colon is a value, unless it is the names of types.
    rest = re.sub(r": (?!'\w).*|\. [A-Z].*| \(.*", "", rest)
    return " ".join(re.sub(r"(?<![\w.])\d[\d.]*", "N", label + colon + rest).split()[:_MOST_WORDS])


def masked_lines(*scripts: str) -> list[list[str]]:
    """Each script's lines without comments and strings, and with its names as `_N_`, numbered alike in all scripts."""
    masker = _Masker()
    return [ast.unparse(masker.visit(tree)).splitlines() if (tree := parse(code)) else [] for code in scripts]


def masked_line(line: str) -> str:
    """Masks a single line, which may open a block."""
    line = line.strip()
    (lines,) = masked_lines(line if parse(line) else f"{line.removeprefix('el')}\n pass")
    return lettered("".join(lines[:1]))


def lettered(text: str) -> str:
    """Gives the numbered names letters, in the order in which they appear."""
    names: dict[str, int] = {}
    return re.sub(r"\b_\d+_\b", lambda found: "abcdefghkmnpq"[names.setdefault(found[0], len(names)) % 13], text)


def similarity(first: str, second: str) -> float:
    """From 0 to 1: the share of words and signs that two texts have in common."""
    one, other = (set(re.findall(r"\w+|[^\w\s]", text.lower())) for text in (first, second))
    return 2 * len(one & other) / (len(one) + len(other)) if one or other else 1.0


class _Masker(ast.NodeTransformer):
    """Masks a script's own names, and keeps those of libraries: methods, imports and keyword arguments."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._imported: set[str] = set()
        self._called: set[ast.AST] = set()

    def generic_visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.alias():
                self._imported.add(node.asname or node.name)
            case ast.Call():
                self._called.add(node.func)
                for option in node.keywords:
                    option.arg = option.arg if len(option.arg or "") <= 16 else self._number(option.arg or "")
            case ast.Name():
                node.id = self._name(node.id)
            case ast.arg():
                node.arg = self._name(node.arg)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler() if node.name:
                node.name = self._name(node.name)
            case ast.Global() | ast.Nonlocal():
                node.names = list(map(self._name, node.names))
            case ast.Attribute() if not self._is_of_a_library(node):
                node.attr = self._number(node.attr)
            case ast.JoinedStr():
                return ast.Constant("…")
        return super().generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.Constant:
        is_text = isinstance(node.value, bytes) or (
            isinstance(node.value, str) and not _USUAL_TEXT.fullmatch(node.value)
        )
        return ast.Constant("…") if is_text else node

    def _is_of_a_library(self, node: ast.Attribute) -> bool:
        return node in self._called or node.attr in _USUAL_ATTRIBUTES or ast.unparse(node.value) in self._imported

    def _name(self, name: str) -> str:
        return name if name in _USUAL_NAMES or name in self._imported else self._number(name)

    def _number(self, name: str) -> str:
        return f"_{self._numbers.setdefault(name, len(self._numbers))}_"
