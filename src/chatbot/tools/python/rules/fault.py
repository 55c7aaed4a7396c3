"""What a rule is given, and what it gives."""

import ast
import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from chatbot.common.source import parse, replaced, text_of
from chatbot.runtime.sandbox.report import Crash


class Fix(NamedTuple):
    code: str
    change: str


@dataclass(frozen=True)
class Fault:
    code: str
    crash: Crash

    @functools.cached_property
    def tree(self) -> ast.Module:
        """The script's syntax tree; empty if it cannot be parsed."""
        return parse(self.code) or ast.Module([], [])

    @property
    def nodes_on_line(self) -> list[ast.expr]:
        line = self.crash.line_number or 0
        return [n for n in ast.walk(self.tree) if isinstance(n, ast.expr) and n.lineno <= line <= (n.end_lineno or 0)]

    def text(self, node: ast.expr | ast.stmt) -> str:
        return text_of(self.code, node)

    def exchanging(self, changes: Iterable[tuple[ast.expr | ast.stmt, str]], change: str) -> Fix:
        return Fix(replaced(self.code, changes), change)


Rule = Callable[[Fault], Fix | None]
