"""The ways of answering that are compared. Each gives its `answer` by field, or None, and its `input_tokens`."""

import re
import shutil

from benchmarks.model import open_real_model
from chatbot import Chatbot, ChatbotError
from chatbot.errors import ReplyCut
from chatbot.llm.base import Request

CALLS = 4  # As many as smolagents has: three steps and an answer.


def ask(case):
    if not case.fields:
        return _plan(case)
    with Chatbot(max_calls=CALLS) as bot:
        run = bot.ask(case.question, [case.file] if case.file else [], schema=case.schema)
    return {"answer": run.answer, "input_tokens": run.usage.input_tokens, "run_id": run.run_id}


def _plan(case):
    """A plan belongs to no run, so its tokens are not counted."""
    try:
        with Chatbot() as bot:
            tasks = bot.plan(case.question).tasks
    except ChatbotError:
        return {"answer": None, "input_tokens": 0}
    look_ups = sum(task.tool == "search" and not task.needs for task in tasks)
    return {"answer": {"look_ups": look_ups}, "input_tokens": 0, "plan": [[t.tool, t.input, t.needs] for t in tasks]}


def bare(case):
    """The model alone, thinking step by step. Its last number counts."""
    asked = f"{case.question}\nThink step by step, and end with the answer as a number."
    try:
        reply = open_real_model().complete(Request("bare", [{"role": "user", "content": asked}]))
    except ReplyCut:
        return {"answer": None, "input_tokens": 0}
    numbers = re.findall(r"-?\d+(?:\.\d+)?", reply.text.replace(",", ""))
    return {"answer": {"answer": numbers[-1]} if numbers else None, "input_tokens": reply.input_tokens}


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

    libraries = ["pandas", "pandas.*", "numpy", "numpy.*", "scipy", "scipy.*", "csv"]
    agent = CodeAgent(
        [],
        Same(flatten_messages_as_text=True),
        max_steps=3,
        additional_authorized_imports=libraries,
        verbosity_level=-1,
    )
    said = agent.run(f"{case.question}\nThe table is the file {shutil.copy(case.file, case.file.name)}.")
    # It is given the benefit of the doubt: a dict, or a bare value for a single field, counts too.
    answer = said if isinstance(said, dict) else dict(re.findall(r"@(\w+)\[(.*?)\]", str(said)))
    answer = answer or (dict.fromkeys(case.fields, said) if len(case.fields) == 1 else {})
    return {"answer": {str(name): str(value) for name, value in answer.items()} or None, "input_tokens": sum(spent)}


ARMS = {"ask": ask, "bare": bare, "smolagents": smolagents}
