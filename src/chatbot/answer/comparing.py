"""Has a small model answer a question that compares findings. Code puts dates and figures in order for it."""

from collections.abc import Sequence

from chatbot.agent.replies import Complete, lines_from
from chatbot.common.periods import periods_in
from chatbot.common.text import one_line
from chatbot.llm import prompts
from chatbot.llm.grammars import span_rules
from chatbot.models.state import TaskState
from chatbot.verify.figures import figures_in

_ANSWER = "Answer: "


def compared(question: str, found: Sequence[TaskState], last: Sequence[TaskState], complete: Complete) -> str | None:
    """Yes, no, or words of the question or of a finding. None if the model gives anything else."""
    prompt, values = prompts.load("compare"), [one_line(str(task.result), 300) for task in last]
    lines = [one_line(task.output.claims[0].text, 500) for task in found]
    sizes = {value: size for value in values if (size := _size_of(value))}
    if len(sizes) == len(values) == len(set(sizes.values())) and len({size[0] for size in sizes.values()}) == 1:
        lines.append(prompt.part("order", values=", ".join(sorted(sizes, key=sizes.__getitem__))))
    words = "\n".join([question, *values])
    grammar = f'root ::= [^\\n]{{5,200}} "\\n{_ANSWER}" ("yes" | "no" | span)\n{span_rules(words)}'
    reply = lines_from(complete, "compare", "\n".join([*lines, prompt.part("question", question=question)]), grammar)
    answer = reply[-1].removeprefix(_ANSWER) if reply and reply[-1].startswith(_ANSWER) else ""
    return answer if answer and (answer in ("yes", "no") or answer in words) else None


def _size_of(text: str) -> tuple[str, float, int, int] | None:
    """A key to sort by, after the unit that it is in. A bare year sorts among dates."""
    for _, period in periods_in(text):
        return ("", period.year, period.month or 0, period.day or 0) if period.year else None
    figures = [one for one in figures_in(text) if one.ranges]
    return (figures[0].unit, figures[0].value, 0, 0) if len(figures) == 1 else None
