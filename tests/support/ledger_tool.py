"""A whole tool that looks before it answers. It needs no sandbox, so the loop's own tests are quick."""

from chatbot.agent.environment import Brief, Doubt, Environment, shown
from chatbot.common.errors import TaskError
from chatbot.llm.prompts import Prompt
from chatbot.models.attempt import Outcome
from chatbot.models.tools import ToolSpec

SPEC = ToolSpec("ledger", f"{__name__}:Ledger", "give an account's balance", "the goal in words", takes_code=True)
PROMPT = Prompt("Reply with an account's name.", [], {})  # A built-in tool has `prompts.load("ledger")` here.
BALANCES = {"cash": 120, "bank": 900, "loan": -50}


class Ledger(Environment):
    role = "code"
    comment_mark = "#"

    def briefs(self):
        return [Brief(PROMPT, [self.task.input], how_to_look="Or LIST a letter.", closing="Answer.")]

    def can_look(self):
        return True

    def is_look(self, text):
        return text.startswith("LIST ")

    def look(self, text):
        names = [name for name in BALANCES if name.startswith(text.removeprefix("LIST "))]
        if not names:
            raise TaskError("repairable", "NoAccount", "No account begins so.")
        return shown(text, ", ".join(names))

    def finish(self, text):
        name = text.splitlines()[-1]
        if name not in BALANCES:
            raise TaskError("repairable", "NoAccount", f"There is no account {name}.")
        return Outcome(result=BALANCES[name])

    def doubts(self, outcome):
        return [Doubt("Negative", "the balance is negative")] if outcome.result < 0 else []
