"""The ways of answering that are compared. Each gives its `answer`, or None, and its `input_tokens`."""

import functools
import re
import shutil

from benchmarks.accuracy import scoring
from benchmarks.model import open_real_model
from chatbot import Chatbot
from chatbot.common.errors import ReplyCut
from chatbot.llm.base import Request


def ask(case, **settings):
    """With no settings, it also runs on releases that have no `effort`."""
    with Chatbot(**settings) as bot:
        conversation, runs = bot.conversation(), []
        for question in [*case.earlier, case.question]:
            runs.append(conversation.ask(question, () if runs else case.files, schema=case.schema))
    run = runs[-1]
    checked = getattr(run, "checked", "unchecked")
    has_warning = scoring.is_flagged(run.answer) or any(note.startswith(("Doubt", "Unverified")) for note in run.notes)
    return {
        "answer": run.answer,
        "checked": checked,
        "flagged": has_warning or checked == "disagreed" or run.status != "succeeded",
        "input_tokens": sum(one.usage.input_tokens for one in runs),
        "files": [path for task in run.tasks for path in task.artifacts],
        "drawn": [task.result for task in run.tasks if task.tool == "python" and _has_a_picture(task)],
        "run_id": run.run_id,
    }


def _has_a_picture(task):
    return any(path.endswith(".png") for path in task.artifacts)


def smolagents(case):
    """Its CodeAgent, with three steps, on our client. It runs the model's code in this process, with no sandbox."""
    from smolagents import ChatMessage, CodeAgent, Model

    llm, spent = open_real_model(), []

    class Same(Model):
        def generate(self, messages, stop_sequences=None, **options):
            prepared = self._prepare_completion_kwargs(messages)["messages"]
            request = Request("step", prepared, stop="</code>")
            try:
                reply = llm.complete(request)
            except ReplyCut as cut:
                spent.append(request.estimated_tokens)
                return ChatMessage(role="assistant", content=cut.text)
            spent.append(reply.input_tokens)
            return ChatMessage(role="assistant", content=reply.text)

    libraries = ["pandas", "pandas.*", "numpy", "numpy.*", "scipy", "scipy.*", "csv", "sqlite3", "openpyxl"]
    agent = CodeAgent(
        [],
        Same(flatten_messages_as_text=True),
        max_steps=3,
        additional_authorized_imports=libraries,
        verbosity_level=-1,
    )
    names = ", ".join(shutil.copy(file, file.name) for file in case.files)
    for number, question in enumerate([*case.earlier, case.question]):
        said = agent.run(question if number else f"{question}\nThe data is in: {names}", reset=not number)
    if not case.fields:
        return {"answer": str(said), "input_tokens": sum(spent)}
    # It is given the benefit of the doubt: a dict, or a bare value for a single field, counts too.
    answer = said if isinstance(said, dict) else dict(re.findall(r"@(\w+)\[(.*?)\]", str(said)))
    answer = answer or (dict.fromkeys(case.fields, said) if len(case.fields) == 1 else {})
    return {"answer": {str(name): str(value) for name, value in answer.items()} or None, "input_tokens": sum(spent)}


ARMS = {
    "ask": ask,
    **{effort: functools.partial(ask, effort=effort) for effort in ("quick", "normal", "thorough")},
    "smolagents": smolagents,
}
