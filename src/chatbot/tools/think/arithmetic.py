"""Has a small model write a calculation from a document's own figures, for code to work out."""

from dataclasses import replace

from chatbot.agent.environment import Brief
from chatbot.common.prose import escaped
from chatbot.common.text import one_line
from chatbot.llm import prompts
from chatbot.llm.grammars import any_of
from chatbot.verify.figures import figures_in

_NONE = "none"
_MOST_FIGURES = 200
_RULES = f"""
root ::= "{_NONE}" | term (operator term){{1,6}}
term ::= number | "(" number (operator number){{1,5}} ")"
operator ::= " + " | " - " | " * " | " / "
"""
_CONVERSIONS = ("1", "2", "3", "4", "12", "52", "100")


def for_arithmetic(brief: Brief, goal: str) -> Brief | None:
    """The same brief, asking only for a formula. The model may decline it. None if the text has no figures."""
    figures = [one for one in figures_in("\n".join(brief.sections)) if one.ranges]
    numbers = list(dict.fromkeys(f"{abs(one.value):f}".rstrip("0").rstrip(".") for one in figures))[:_MOST_FIGURES]
    if not numbers:
        return None
    grammar = f"{_RULES}number ::= {any_of([*numbers, *_CONVERSIONS])}\n"

    def read(reply: str) -> str | None:
        return None if reply == _NONE else f"{escaped(one_line(goal))} **{{{{{reply}}}}}**"

    options = {**brief.options, "grammar": grammar, "temperature": 0}
    closing = prompts.load("think").part("formula", none=_NONE)
    return replace(brief, read=read, failure="", closing=closing, options=options, name=f"{brief.name}formula")
