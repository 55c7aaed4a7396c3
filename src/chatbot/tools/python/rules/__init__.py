"""Fixes that need no model. A rule applies only where the script can have meant one thing.

Rules add forgotten imports; close a bracket or add a colon where only one place is possible; correct a column, key,
variable or file that differs only in case, spacing or folder, or an unused variable's long name that has lost a letter;
update calls that numpy, pandas and scikit-learn have removed; and hand over a value that a model's script computed but
did not return.
"""

from chatbot.models.repairs import Remedy
from chatbot.tools.python.rules import libraries, names, results, syntax
from chatbot.tools.python.rules.fault import Fault, Rule

_RULES: tuple[Rule, ...] = (*syntax.RULES, *names.RULES, *libraries.RULES, *results.RULES)


def fix_by_rule(fault: Fault) -> Remedy | None:
    for rule in _RULES:
        fix = rule(fault)
        if fix and fix.code != fault.code:
            return Remedy(strategy="rule", code=fix.code, change=fix.change)
    return None
