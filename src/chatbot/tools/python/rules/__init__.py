"""Fixes that need no model. A rule applies only where the script can have meant one thing."""

from chatbot.models.state import Remedy
from chatbot.tools.python.rules import libraries, names, results, syntax
from chatbot.tools.python.rules.fault import Fault, Rule

_RULES: tuple[Rule, ...] = (*syntax.RULES, *names.RULES, *libraries.RULES, *results.RULES)


def fix_by_rule(fault: Fault) -> Remedy | None:
    for rule in _RULES:
        if (fix := rule(fault)) and fix.code != fault.code:
            return Remedy(strategy="rule", code=fix.code, change=fix.change)
    return None
