"""A run as a Jupyter notebook: its questions, its scripts, and the outputs that they gave."""

import base64
import itertools
import json
from pathlib import Path
from typing import Any

from chatbot.api.export import html
from chatbot.api.export.program import Program, Step
from chatbot.common.prose import escaped, harmless, in_prose
from chatbot.common.text import as_text, clip, one_line, printable
from chatbot.models.state import RunHead

Cell = dict[str, Any]
_LONGEST_OUTPUT = 20_000
_KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}


def as_notebook(program: Program) -> str:
    codes = {step.task.id: _code(step) for step in program.steps}
    opening = program.opening("\n".join(codes.values()))
    needs = {"Packages": program.packages(opening), "Files, beside this notebook": list(program.files)}
    cells = [_markdown("\n\n".join(f"{what}: {_text(', '.join(names))}." for what, names in needs.items() if names))]
    cells.append(_cell(opening, []) | {"metadata": {"jupyter": {"source_hidden": True}}})
    for _, group in itertools.groupby(program.steps, lambda step: step.head.run_id):
        steps = list(group)
        cells.append(_markdown(f"## {_text(steps[0].head.question or 'A plan')}"))
        for step in steps:
            is_question = step.task.input == step.head.question
            cells += [
                _markdown("" if is_question else _text(step.task.input)),
                _cell(codes[step.task.id], _outputs(step)),
            ]
        cells.append(_answer(steps[0].head))
    if not program.steps:
        cells += [_markdown(f"## {_text(program.head.question or '')}"), _answer(program.head)]
    cells = [cell | {"id": f"cell-{number}"} for number, cell in enumerate(cells) if cell["source"]]
    return json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": _KERNEL, "cells": cells}, indent=1) + "\n"


def _code(step: Step) -> str:
    if step.chart_choices is None:
        return step.code + "\nresult" * step.has_result
    tidy = f"for figure in map(plt.figure, plt.get_fignums()):\n    finish_chart(figure, {step.chart_choices!r})"
    return f"{step.code}\n\nimport matplotlib.pyplot as plt\n\n{tidy}\nplt.show()" + "\nresult" * step.has_result


def _outputs(step: Step) -> list[Cell]:
    task = step.task
    outputs: list[Cell] = [{"output_type": "stream", "name": "stdout", "text": task.stdout}] * bool(task.stdout)
    for path in (Path(path) for path in task.artifacts if path.endswith(".png") and Path(path).is_file()):
        picture = {"image/png": base64.b64encode(path.read_bytes()).decode(), "text/plain": path.name}
        outputs.append({"output_type": "display_data", "metadata": {}, "data": picture})
    if step.has_result and task.result is not None:
        data = {"text/plain": clip(as_text(task.result), _LONGEST_OUTPUT), "text/html": html.table(task.result)}
        shown = {kind: content for kind, content in data.items() if content}
        outputs.append({"output_type": "execute_result", "execution_count": None, "metadata": {}, "data": shown})
    return outputs


def _answer(head: RunHead) -> Cell:
    if not isinstance(head.answer, str):
        return _markdown("")
    lead = f"**The answer on {head.started_at:%Y-%m-%d}.** Running the cells again does not change this text."
    return _markdown(f"{lead}\n\n{_without_maths(harmless(head.answer))}")


def _cell(source: str, outputs: list[Cell]) -> Cell:
    return {"cell_type": "code", "metadata": {}, "source": source, "execution_count": None, "outputs": outputs}


def _markdown(source: str) -> Cell:
    return {"cell_type": "markdown", "metadata": {}, "source": printable(source)}


def _text(text: str) -> str:
    return _without_maths(escaped(one_line(text, 2000)))


def _without_maths(markdown: str) -> str:
    """Jupyter would set what lies between two dollar signs as mathematics."""
    return in_prose(markdown, lambda prose: prose.replace("$", r"\$"))
