"""Has the model work on other tasks' results."""

from chatbot import previews, prompts
from chatbot.llm.base import Request
from chatbot.runners.base import Attempt, Outcome
from chatbot.tools.base import RunContext, request_key


class Think:
    def __init__(self, context: RunContext) -> None:
        self._context = context

    def run(self, attempt: Attempt) -> Outcome:
        llm, question, task = self._context.llm, self._context.head.question, attempt.task
        prompt = prompts.load("think")
        messages = prompt.messages(
            previews.results_block(attempt.needs, llm.traits.room),
            prompt.part("question", question=question) if question and question != task.input else "",
            prompt.part("task", goal=task.input),
            task.own_failures[-1].message if task.needs_repair else "",
        )
        return Outcome(result=llm.complete(Request(request_key(attempt), messages)).text.strip())
