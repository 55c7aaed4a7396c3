"""Sends a check back if it cannot count: its result has another shape, or it works just as the first script does."""

from typing import Any

from chatbot.agent.environment import Doubt, Environment
from chatbot.llm import prompts
from chatbot.models.attempt import Outcome
from chatbot.verify.agreement import sets_the_shape
from chatbot.verify.comparison import compare
from chatbot.verify.methods import ingredients
from chatbot.verify.results import Result

_MOST_LABELS = 30


def doubts_about_check(environment: Environment, outcome: Outcome) -> list[Doubt]:
    first, code = environment.attempt.checked, outcome.code or ""
    if first is None or not sets_the_shape(first):
        return []
    prompt, first_code = prompts.load("code"), first.final_code or ""
    comparison = compare(Result.of(first), Result(outcome.result, outcome.output.is_ordered, code))
    if misfit := comparison.misfit or "its fields have other names" * comparison.is_loose:
        advice = prompt.part("other_form", misfit=misfit, form=form_of(Result.of(first)))
        return [Doubt("OtherForm", advice, is_for_user=False)]
    if ingredients(code) == ingredients(first_code):
        return [Doubt("SameMethod", prompt.part("same_method"), is_for_user=False)]
    return []


def form_of(result: Result) -> str:
    """Describes a result's structure, with the keys and labels that its script chose, and nothing from the data."""

    def form(value: Any) -> str:
        if isinstance(value, dict) and value and result.is_record(value):
            return "{" + ", ".join(f"{key!r}: {form(part)}" for key, part in sorted(value.items())) + "}"
        if isinstance(value, dict):
            return "{key: " + form(next(iter(value.values()), None)) + ", ...}"
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
            cells = (f"{name!r}: {labels(value, name) or form(cell)}" for name, cell in value[0].items())
            return "[{" + ", ".join(cells) + "}, ...]"
        if isinstance(value, list):
            return f"[{form(value[0] if value else None)}, ...]"
        return "text" if isinstance(value, str) else "bool" if isinstance(value, bool) else "number"

    def labels(rows: list[dict[str, Any]], name: str) -> str:
        cells = sorted({str(row.get(name)) for row in rows})
        is_chosen = isinstance(rows[0][name], str) and 1 < len(cells) <= _MOST_LABELS and result.names_all(cells)
        return f"one of {', '.join(map(repr, cells))}" if is_chosen else ""

    return form(result.value)
