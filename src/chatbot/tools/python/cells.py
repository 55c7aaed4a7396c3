"""Cells: the steps by which a model looks at its data before it commits to a result."""

import ast
import re

from chatbot.common.source import assumptions_in, bound_names, free_names, parse
from chatbot.common.text import clip
from chatbot.llm import prompts
from chatbot.models import Step

ASKED = "# Asked: "
_DRAWS = re.compile(r"\b(plt|sns)\.\w+\(|\.plot[.(]")
_WRITES = re.compile(r"\.(write\w*|to_(csv|excel|json|parquet)|save\w*)\(")
_LEAST_OUTPUT = 300


def is_look(cell: str) -> bool:
    """Whether a cell only explores: it sets no `result`, and is not just a plot."""
    if (tree := parse(cell)) is None or (_DRAWS.search(cell) and "print(" not in cell):
        return False
    own = [node for node in tree.body if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    return bool(tree.body) and "result" not in bound_names(ast.Module(own, [])) and "global result" not in cell


def joined(*cells: str) -> str:
    return "\n".join(filter(None, cells))


def whole_script(earlier: list[str], cell: str, *, is_repair: bool) -> str:
    """Joins the earlier cells and the last. A repair that uses none of the earlier ones replaces them."""
    before = joined(*earlier)
    is_needed = free_names(cell) & bound_names(parse(before) or ast.Module([], [])) or _WRITES.search(before)
    if is_repair and not is_needed:
        return joined(*(f"# Assumed: {text}" for text in assumptions_in(before) if text not in cell), cell)
    return cell if cell.startswith(before) else joined(before, cell)


def transcript(steps: list[Step], room: int) -> list[str]:
    """The steps so far, for a prompt. The latest outputs get the most room."""
    prompt, parts = prompts.load("code"), []
    for step in reversed(steps):
        output = clip(step.output, max(room // 2, _LEAST_OUTPUT))
        room -= len(output) + len(step.code)
        parts.append(prompt.part("step", code=step.code, output=output or prompt.part("no_output")))
    return parts[::-1]
