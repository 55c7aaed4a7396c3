"""Composes the answer from what the tasks really produced."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from chatbot import previews, prompts
from chatbot.answer import citations, figures
from chatbot.answer.prose import as_code, escaped
from chatbot.errors import ReplyCut
from chatbot.events import AnswerDraft, Listener
from chatbot.llm.base import LLM, Message, Reply, Request
from chatbot.models import Source
from chatbot.readers.shelf import Shelf
from chatbot.state import TaskState
from chatbot.text import as_text, one_line

_GAP_MARK = "MISSING:"
_MOST_LISTED = 10


@dataclass(frozen=True)
class Gap:
    """What the model says the results lack."""

    text: str


@dataclass(frozen=True)
class Answer:
    text: str
    sources: list[Source] = field(default_factory=list)


class Answerer:
    def __init__(
        self, llm: LLM, files: Shelf, retrying: Callable[[Callable[[], Reply]], Reply], emit: Listener
    ) -> None:
        self._llm = llm
        self._files = files
        self._retrying = retrying
        self._emit = emit

    def answer(self, question: str, tasks: Sequence[TaskState], *, may_find_gap: bool) -> Answer | Gap:
        done = [task for task in tasks if task.status == "succeeded"]
        failed = [task for task in tasks if task.status != "succeeded"]
        if failed and not done:
            return Answer(f"There is no answer, because no task succeeded.\n\n{_what_is_missing(failed)}")
        if len(tasks) == 1 and tasks[0].tool == "think":
            return Answer(str(tasks[0].result))
        may_find_gap &= not self._llm.traits.small  # Offered that reply, a small model gives it whatever the results.
        shown = {} if done else self._files.profiles(question, self._llm.traits.room)
        text = self._write(self._messages(question, done, failed, may_find_gap) if done else _chat(question, shown))
        if may_find_gap and done and text.startswith(_GAP_MARK):
            return Gap(one_line(text.removeprefix(_GAP_MARK)).rstrip("."))
        sources: list[Source] = []
        if any(task.tool in ("search", "scrape") for task in tasks):
            data = "\n".join(as_text(task.result) for task in done if task.tool != "think")
            retrieved = citations.retrieved_by(done)
            text, sources = citations.cite(text, retrieved, question, data, was_numbered=not self._llm.traits.small)
        text = _with_figures_checked(text, [question, *shown.values()], done, tasks)
        endings = [_what_is_missing(failed), _what_was_assumed(done), citations.listing(sources)]
        return Answer("\n\n".join(filter(None, [text, *endings])), sources)

    def _messages(
        self, question: str, done: list[TaskState], failed: list[TaskState], may_find_gap: bool
    ) -> list[Message]:
        prompt, traits = prompts.load("answer"), self._llm.traits
        failures = [
            prompt.part("failed", id=task.id, goal=previews.goal_of(task), error=one_line(task.error or ""))
            for task in failed[:_MOST_LISTED]
        ]
        # A small model's citations are guesses, so its claims are matched to their sources by rule.
        numbers = {} if traits.small else {one.url: n for n, one in enumerate(citations.retrieved_by(done), 1)}
        return prompt.messages(
            previews.results_block(done, traits.room, question, numbers),
            *failures,
            prompt.part("question", question=question),
            prompt.part("cite") if numbers else "",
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


def _chat(question: str, profiles: dict[str, str]) -> list[Message]:
    prompt = prompts.load("answer")
    files = [prompt.part("file", name=name, profile=text) for name, text in profiles.items()]
    return replace(prompt, system=prompt.part("chat"), examples=[]).messages(*files, question)


def _with_figures_checked(text: str, given: list[str], done: list[TaskState], tasks: Sequence[TaskState]) -> str:
    if not re.search(r"\d", text):
        return text
    results = [[t.result, t.stdout, t.profile, list(t.pages.values())] for t in done]
    evidence = figures.Evidence([*given, *(part for parts in results for part in parts), *(t.id for t in tasks)])
    marked, unverified = figures.mark_unverified(text, evidence)
    if not unverified:
        return text
    if not done:
        return f"{text}\n\n*No task was run, so the figures are the model's own, and unverified.*"
    used = {need for task in done for need in task.needs}
    last = [t for t in done if t.id not in used and t.tool == "python" and t.result is not None][:_MOST_LISTED]
    gave = "".join(f" Task {escaped(t.id)} gave {_code(as_text(t.result))}." for t in last)
    return f"{marked}\n\n*An unverified figure is in no task's result.*{gave}"


def _what_is_missing(failed: Sequence[TaskState]) -> str:
    """Written by rule, so that a model cannot leave it out."""
    return _section("Missing", [f"Task {t.id} ({_code(previews.goal_of(t))}): {_code(t.error or '')}" for t in failed])


def _what_was_assumed(done: Sequence[TaskState]) -> str:
    return _section("Note", list(dict.fromkeys(escaped(one_line(note, 400)) for task in done for note in task.notes)))


def _section(title: str, items: list[str]) -> str:
    more = [f"and {len(items) - _MOST_LISTED} more"] if len(items) > _MOST_LISTED else []
    return "\n".join([f"**{title}:**", "", *(f"- {item}" for item in [*items[:_MOST_LISTED], *more])]) if items else ""


def _code(text: str) -> str:
    return as_code(one_line(text, 300))
