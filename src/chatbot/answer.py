"""Composes the answer from what the tasks really produced."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from chatbot import previews, prompts
from chatbot.errors import ReplyCut
from chatbot.events import AnswerDraft, Listener
from chatbot.llm.base import LLM, Message, Reply, Request
from chatbot.state import TaskState
from chatbot.text import one_line

_GAP_MARK = "MISSING:"
_MOST_LISTED = 10


@dataclass(frozen=True)
class Gap:
    """What the model says the results lack."""

    text: str


class Answerer:
    def __init__(self, llm: LLM, retrying: Callable[[Callable[[], Reply]], Reply], emit: Listener) -> None:
        self._llm = llm
        self._retrying = retrying
        self._emit = emit

    def answer(self, question: str, tasks: Sequence[TaskState], *, may_find_gap: bool) -> str | Gap:
        done = [task for task in tasks if task.status == "succeeded"]
        failed = [task for task in tasks if task.status != "succeeded"]
        if failed and not done:
            return f"There is no answer, because no task succeeded.\n\n{_what_is_missing(failed)}"
        if len(tasks) == 1 and tasks[0].tool == "think":
            return str(tasks[0].result)
        may_find_gap &= not self._llm.traits.small  # Offered that reply, a small model gives it whatever the results.
        text = self._write(self._messages(question, done, failed, may_find_gap))
        if may_find_gap and done and text.startswith(_GAP_MARK):
            return Gap(one_line(text.removeprefix(_GAP_MARK)).rstrip("."))
        return f"{text}\n\n{_what_is_missing(failed)}" if failed else text

    def _messages(
        self, question: str, done: list[TaskState], failed: list[TaskState], may_find_gap: bool
    ) -> list[Message]:
        prompt = prompts.load("answer")
        if not done:
            return replace(prompt, system=prompt.part("chat"), examples=[]).messages(question)
        failures = [
            prompt.part("failed", id=task.id, goal=previews.goal_of(task), error=one_line(task.error or ""))
            for task in failed[:_MOST_LISTED]
        ]
        return prompt.messages(
            previews.results_block(done, self._llm.traits.room),
            *failures,
            prompt.part("question", question=question),
            prompt.part("gap") if may_find_gap else "",
        )

    def _write(self, messages: list[Message]) -> str:
        shown = ""

        def show(text: str) -> None:
            nonlocal shown
            if text != shown and not _GAP_MARK.startswith(text.lstrip()[: len(_GAP_MARK)]):
                shown = text
                self._emit(AnswerDraft(text))

        request = Request(f"answer:{hashlib.sha256(repr(messages).encode()).hexdigest()[:16]}", messages)
        try:
            return self._retrying(lambda: self._llm.complete(request, show)).text.strip()
        except ReplyCut as cut:
            return f"{cut.text.strip()}\n\n*The answer is cut off here: it ran into the model's length limit.*"


def _what_is_missing(failed: Sequence[TaskState]) -> str:
    """Written by rule, so that a model cannot leave it out."""
    lines = [f"- Task {t.id} ({_code(previews.goal_of(t))}): {_code(t.error or '')}" for t in failed[:_MOST_LISTED]]
    more = [f"- and {len(failed) - _MOST_LISTED} more"] if len(failed) > _MOST_LISTED else []
    return "\n".join(["**Missing:**", "", *lines, *more])


def _code(text: str) -> str:
    """Keeps Markdown from reading anything into the text."""
    return f"`{re.sub('`', chr(39), one_line(text, 300))}`"
