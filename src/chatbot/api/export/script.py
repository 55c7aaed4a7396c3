"""A task's script as a file that runs by itself, without ask."""

from chatbot.api.export.program import Program, Step, comment
from chatbot.common.source import functions_called


def as_script(program: Program) -> str:
    *earlier, last = program.steps
    parts = ["take_arguments(sys.argv[1:])"] * bool(program.files)
    parts += ["figures = []"] * any(step.chart_choices is not None for step in program.steps)
    parts += [_heading(step) + _saving_figures(step) for step in earlier]
    parts.append(_heading(last) * bool(earlier) + _saving_figures(last) + _printing(last))
    body = "\n\n".join(parts)
    code = "\n\n\n".join(filter(None, [program.opening(body), body]))
    packages = program.packages(code)
    # A header in the form of PEP 723, so that `uv run` installs them.
    header = f"# /// script\n# dependencies = {packages!r}\n# ///\n" if packages else ""
    usage = f"Usage: python THIS_FILE {' '.join(f'[{name}]' for name in program.files)}" * bool(program.files)
    return f"{comment(program.head.question or last.task.input)}{comment(usage)}{header}\n{code}\n"


def _heading(step: Step) -> str:
    return comment(f"Task {step.task.id}: {step.task.input}")


def _saving_figures(step: Step) -> str:
    return step.code if step.chart_choices is None else f"{step.code}\nsave_figures({step.chart_choices!r}, figures)"


def _printing(step: Step) -> str:
    if step.task.for_each and "all_items" in step.code:
        return "\nfor item, value in zip(all_items, result):\n    print(item, value)"
    if not step.has_result or "print" in functions_called(step.code):
        return ""
    is_table = step.task.output.type in ("DataFrame", "Series")
    return "\nprint(result.to_string())" if is_table else "\nprint(result)"
