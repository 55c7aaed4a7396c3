"""Composes the answer from what the tasks really produced."""

import functools
import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from chatbot.agent.history import ChatHistory
from chatbot.agent.policies import Policy, policy_for
from chatbot.answer import caveats, citations, gaps, pages, structured, verify_names
from chatbot.answer.free import FreeWording
from chatbot.answer.gaps import Gap
from chatbot.answer.guided import GuidedWording
from chatbot.answer.wording import Wording
from chatbot.answer.work import Answer, Work, joined
from chatbot.common.errors import ReplyCut
from chatbot.common.text import as_text, one_line
from chatbot.data.file_set import FileSet
from chatbot.events import AnswerDraft, Listener
from chatbot.llm import pictures, previews, prompts
from chatbot.llm.base import LLM, Message, OnText, Reply, Request, Schema
from chatbot.models import Answered, Source
from chatbot.models.state import TaskState
from chatbot.verify.figures import KnownFigures, mark_unverified

_CUT_OFF = "*The answer is cut off here: it ran into the model's length limit.*"


@dataclass(frozen=True)
class Composer:
    llm: LLM
    files_of: Callable[[Iterable[TaskState]], FileSet]
    """Gives the run's files, with those that some tasks made."""
    history: ChatHistory
    retrying: Callable[[Callable[[], Reply]], Reply]
    emit: Listener
    definitions: Sequence[str] = ()

    @property
    def files(self) -> FileSet:
        return self.files_of(())

    @functools.cached_property
    def _policy(self) -> Policy:
        return policy_for(self.llm)

    @functools.cached_property
    def _wording(self) -> Wording:
        free: Wording = FreeWording()
        guided: Wording = GuidedWording(self.llm, lambda request: self.retrying(lambda: self.llm.complete(request)))
        return self._policy.pick(free=free, guided=guided)

    def in_words(self, question: str, tasks: Sequence[TaskState], *, may_find_gap: bool) -> Answer | Gap:
        work = Work(tasks)
        if work.is_all_lost:
            return Answer(
                f"There is no answer, because no task succeeded.\n\n{caveats.missing(work.failed)}", answered="no"
            )
        if not work.tasks:
            return self._chat(question, work)
        if work.last and all(task.is_blank for task in work.last):  # Shown no value, a model would invent one.
            return Answer(joined(caveats.blank(work.last), *work.endings()), answered="no")
        if len(work.tasks) == 1 and work.tasks[0].result_kind == "think":
            text, answered = self._judged(question, str(work.tasks[0].result))
            text, unverified = self._checked(text, question, work)
            caveat = caveats.unverified([], has_figures=bool(unverified), names=[])
            return Answer(joined(text, caveat, *work.endings()), answered=answered)
        if listed := self._wording.without_model(question, work, self.files):
            return listed
        retrieved = citations.retrieved_by(work.done)
        numbers = self._wording.source_numbers(retrieved)
        material = self._material(question, work, numbers)
        messages = self._wording.messages(material, work, has_sources=bool(numbers), may_find_gap=may_find_gap)
        text = self._write(messages, work)
        if may_find_gap and (gap := self._wording.gap_in(text)):
            return gap
        text, answered = self._judged(question, text)
        sources: list[Source] = []
        if any(task.spec.reads_web for task in work.tasks):
            data = "\n".join(as_text(task.result) for task in work.done if not task.spec.is_models_words)
            text, sources = citations.cite(text, retrieved, question, data, was_numbered=bool(numbers))
        text, unverified = self._checked(text, question, work)
        unheld = self._unheld_names(text, question, work)
        if (unverified or unheld) and not sources and (listed := self._wording.in_place_of_unverified(work)):
            return listed
        caveat = caveats.unverified(work.last, has_figures=bool(unverified), names=unheld)
        whole = joined(text, caveat, *work.endings(), citations.listing(sources))
        return Answer(whole, sources, [], bool(caveat), answered)

    def as_json(self, question: str, tasks: Sequence[TaskState], schema: dict[str, Any]) -> Answer:
        work = Work(tasks)
        if work.is_all_lost:
            return Answer(None, notes=caveats.as_notes(work.failed, [], [], []))
        unverified: list[str] = []
        is_blank = all(task.is_blank for task in work.last)
        if (is_blank or not work.failed) and (ready := structured.from_result(schema, work.last, question)):
            (value,) = ready
        else:
            material, known = self._material(question, work, {}), self._known_figures(question, work)
            complete = functools.partial(self._complete, work)
            value, unverified = structured.fill(schema, material, known, complete)
        retrieved = enumerate(citations.retrieved_by(work.done), 1)
        sources = [Source(number=number, title=one.title, url=one.url) for number, one in retrieved]
        return Answer(
            value,
            sources,
            [*caveats.as_notes(work.lacking, work.done, unverified, work.verdicts), *work.notes],
            bool(unverified),
        )

    def _chat(self, question: str, work: Work) -> Answer:
        system = Message(role="system", content=prompts.load("answer").part(self._wording.chat))
        asked = Message(role="user", content="\n".join([*self._profiles(question), question]))
        text = self._write([system, *self.history.as_messages(self._policy), asked], work)
        text, answered = self._judged(question, text)
        caveat = "\n\n*No task was run, so the figures are the model's own, and unverified.*"
        text += caveat if self._checked(text, question, work)[1] else ""
        work.notes += self.files.doubts(question)
        return Answer(joined(text, *work.endings()), answered=answered)

    def _judged(self, question: str, reply: str) -> tuple[str, Answered]:
        """A model's reply as it is shown, and how much of the question it says that it answers."""
        text, answered = gaps.as_answer(reply)
        if answered == "yes" and reply.endswith(_CUT_OFF):
            return text, "partly"
        if answered == "yes" and self._wording.admits_failure(question, reply):
            return text, "no"
        return text, answered

    def _material(self, question: str, work: Work, numbers: dict[str, int]) -> list[str]:
        prompt, room = prompts.load("answer"), self._policy.room
        failures = [
            prompt.part("failed", id=task.id, goal=previews.goal_of(task), error=one_line(task.error or ""))
            for task in work.failed[: caveats.MOST_LISTED]
        ]
        history = self.history.as_text(self._policy, with_results=False)
        results = (
            [previews.results_block(work.done, room, question, numbers)] if work.done else self._profiles(question)
        )
        return [
            history if self._wording.shows_history(work) else "",
            *results,
            *failures,
            *(prompt.part("disputed", id=one.task.id) for one in work.verdicts if one.checked == "disagreed"),
            prompt.part("question", question=question),
        ]

    def _profiles(self, question: str) -> list[str]:
        profiles = self.files.profiles(question, self.llm.profile.room // 2).items()
        return [prompts.load("answer").part("file", name=name, profile=text) for name, text in profiles]

    def _checked(self, text: str, question: str, work: Work) -> tuple[str, list[str]]:
        if not re.search(r"\d", text):
            return text, []
        text = pages.checked(text, self.files_of(work.done))
        return mark_unverified(text, self._known_figures(question, work))

    def _unheld_names(self, text: str, question: str, work: Work) -> list[str]:
        tables = [table for reading in self.files.readings(question).values() for table in reading.tables]
        columns = [column for table in tables for column in table.columns]
        values = {str(value) for column in columns if column.kind == "text" for value in column.counts}
        labels = [*self.files.paths, *(column.name for column in columns), *(task.input for task in work.tasks)]
        return verify_names.unverified_names(
            text, " ".join([*map(as_text, self._facts(question, work)), *labels]), values
        )

    def _known_figures(self, question: str, work: Work) -> KnownFigures:
        return KnownFigures(self._facts(question, work))

    def _facts(self, question: str, work: Work) -> list[Any]:
        """Everything that can verify a figure or a name. The files that a `think` task read replace its reply."""
        said = [question, *self.definitions, *(turn.question for turn in self.history.turns)]
        every = [*work.done, *self.history.current_results.values()]
        tasks = [task for task in every if not task.spec.is_models_words]
        facts = [
            part
            for task in tasks
            for part in (
                task.result,
                task.trail,
                task.stdout,
                task.printed,
                task.output.profile,
                *task.output.passages.values(),
            )
        ]
        # Those are counted by code.
        facts += [[task.output.profile, task.doubts] for task in every if task.spec.gives_table]
        facts += [[t.shared.names, t.items.total, t.items.succeeded, t.items.missing] for t in every if t.items]
        facts += [*(task.doubts for task in tasks if task.doubts), *(task.notes for task in tasks if task.notes)]
        if any(task.tool == "think" and (task.for_each or not task.needs) for task in every):
            facts += [*self.files.texts(), *pictures.texts_shown(self.files, self.llm)]
        elif work.done:
            return [*said, *facts]
        return [*said, *facts, *self._profiles(question)]

    def _write(self, messages: list[Message], work: Work) -> str:
        shown = ""

        def show(text: str) -> None:
            nonlocal shown
            if text != shown and not gaps.MARK.startswith(text.lstrip()[: len(gaps.MARK)]):
                shown = text
                self.emit(AnswerDraft(text))

        try:
            return self._complete(work, messages, on_text=show)
        except ReplyCut as cut:
            return f"{cut.text.strip()}\n\n{_CUT_OFF}"

    def _complete(
        self,
        work: Work,
        messages: list[Message],
        schema: Schema | None = None,
        temperature: float = 0,
        on_text: OnText | None = None,
    ) -> str:
        key = f"answer:{hashlib.sha256(repr([messages, temperature]).encode()).hexdigest()[:16]}"
        # Pictures that no task has looked at. A script's charts are left out, since its results say more.
        sources = [task for task in work.last if task.tool != "python"]
        files = self.files_of(sources)
        names = pictures.sources_of(sources, files) if work.tasks else list(files.given)

        def ask() -> Reply:
            shown = pictures.for_model(files, names, self.llm)
            last = Message(role="user", content="\n".join(filter(None, [shown.text, messages[-1]["content"]])))
            work.notes = shown.notes
            request = Request(
                key, [*messages[:-1], last], schema, temperature=temperature, pictures=shown.urls, role="answer"
            )
            return self.llm.complete(request, on_text)

        return self.retrying(ask).text.strip()
