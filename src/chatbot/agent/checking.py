"""Sends a check back if it cannot count: its result has another shape, or it works just as the first script does."""

from typing import Any

from chatbot.agent.environment import Doubt, Environment
from chatbot.common.passages import mentions
from chatbot.llm import prompts
from chatbot.models.attempt import Outcome
from chatbot.verify.comparison import compare
from chatbot.verify.methods import ingredients
from chatbot.verify.results import Result


def doubts_about_check(environment: Environment, outcome: Outcome) -> list[Doubt]:
    first, code = environment.attempt.checked, outcome.code or ""
    if first is None or first.is_blank:
        return []
    prompt, first_code = prompts.load("code"), first.final_code or ""
    if misfit := compare(Result.of(first), Result(outcome.result, outcome.output.is_ordered, code)).misfit:
        advice = prompt.part("other_form", misfit=misfit, form=form_of(first.result, first_code))
        return [Doubt("OtherForm", advice, is_for_user=False)]
    if ingredients(code) == ingredients(first_code):
        return [Doubt("SameMethod", prompt.part("same_method"), is_for_user=False)]
    return []


def form_of(value: Any, code: str) -> str:
    """Describes a result's structure, without its values or any key that the script did not name itself."""
    if isinstance(value, dict) and value and all(mentions(code, key) or repr(key) in code for key in value):
        return "{" + ", ".join(f"{key!r}: {form_of(part, code)}" for key, part in sorted(value.items())) + "}"
    if isinstance(value, dict):
        return "{key: " + form_of(next(iter(value.values()), None), code) + ", ...}"
    if isinstance(value, list):
        return f"[{form_of(value[0] if value else None, code)}, ...]"
    return "text" if isinstance(value, str) else "bool" if isinstance(value, bool) else "number"
