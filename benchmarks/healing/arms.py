"""The two ways of healing a script. Each gives the last state of its task, and the model calls that it made."""

from contextlib import suppress
from unittest import mock

from chatbot.common.errors import ReplyCut
from chatbot.common.source import extract_code
from chatbot.llm.base import Message, Reply, Request

REPAIRS = 3


class Seeded:
    """A model whose first reply is the broken script."""

    def __init__(self, model, code):
        self._model, self._replies = model, [Reply(f"```python\n{code}\n```", model.name, 0, 0)]
        self.name, self.profile = model.name, model.profile

    def complete(self, request, on_text=None):
        return self._replies.pop() if self._replies else self._model.complete(request, on_text)


def healed_by_ask(bot, model, case):
    # A user's own script may well give nothing, so that is a fault only in a script that the model wrote.
    is_models = case.kind == "no result"
    work = {"input": case.goal} if is_models else {"code": case.script}
    with mock.patch("chatbot.api.builder.open_model", return_value=Seeded(model, case.code) if is_models else model):
        run = bot.run({"tasks": [{"id": "a", "tool": "python", **work}]}, case.files)
    return run.tasks[0], run.usage.calls - is_models


def healed_by_plain_loop(bot, model, case):
    """The same sandbox, number of repairs and temperatures; the model is shown the script and the error."""
    code = case.script
    for calls in range(REPAIRS + 1):
        (task,) = bot.run({"tasks": [{"id": "a", "tool": "python", "code": code}]}, case.files).tasks
        if task.result is not None or calls == REPAIRS:
            break
        error = task.error or "The script gave no result. It must store the answer in `result`."
        messages = [
            Message(role="system", content="You fix Python scripts. Reply with the whole script."),
            Message(role="user", content=f"```python\n{code}\n```\nHere is the error:\n{error}\nFix it."),
        ]
        with suppress(ReplyCut):
            request = Request("plain", messages, opening="```python\n", stop="\n```", temperature=0.3 * calls)
            code = extract_code(model.complete(request).text) or code
    return task if task.result is not None else task.model_copy(update={"status": "dead"}), calls
