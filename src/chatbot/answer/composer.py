"""Composes the answer from what the tasks really produced."""

import functools
import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from chatbot.answer import caveats, citations, formatting, gaps, pages, structured, verify_names
from chatbot.answer.gaps import Gap
from chatbot.answer.work import Answer, Work, joined
from chatbot.common.errors import ReplyCut
from chatbot.common.text import as_text, one_line
from chatbot.data.file_set import FileSet
from chatbot.events import AnswerDraft, Listener
from chatbot.llm import pictures, previews, prompts
from chatbot.llm.base import LLM, Message, OnText, Reply, Request, Schema
from chatbot.llm.history import ChatHistory
from chatbot.models import Answered, Source
from chatbot.models.results import shown_tables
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

    def in_words(self, question: str, tasks: Sequence[TaskState], *, may_find_gap: bool) -> Answer | Gap:
        work, model = Work(tasks), self.llm.profile
        if work.is_all_lost:
            return Answer(
                f"There is no answer, because no task succeeded.\n\n{caveats.missing(work.failed)}", answered="no"
            )
        if not (tasks := work.tasks):
            return self._chat(question, work)
        if work.last and all(task.is_blank for task in work.last):  # Shown no value, a model would invent one.
            return Answer(joined(caveats.blank(work.last), *work.endings()), answered="no")
        if len(tasks) == 1 and tasks[0].result_kind == "think":
            text, answered = self._judged(question, str(tasks[0].result))
            text, unverified = self._checked(text, question, work)
            caveat = caveats.unverified([], has_figures=bool(unverified), names=[])
            return Answer(joined(text, caveat, *work.endings()), answered=answered)
        may_list = not model.writes_answers and formatting.can_list(work.last)
        # For a question about tables, a small model's sentence only adds time and mistakes.
        is_about_tables = any(reading.is_for_counting for reading in self.files.readings(question).values())
        if may_list and (is_about_tables or formatting.is_better_listed(work.done, work.last)):
            return _listed(work)
        may_find_gap &= model.writes_answers
        retrieved = citations.retrieved_by(work.done)
        # A small model's citations are guesses, so its claims are matched to their sources by rule.
        numbers = {one.url: number for number, one in enumerate(retrieved, 1)} if model.writes_answers else {}
        prompt, material = prompts.load("answer").sized_for(model), self._material(question, work, numbers)
        has_pages = model.searches_documents and any(re.search(r"\[page \d|, pp?\. \d", part) for part in material)
        asks = {"cite": bool(numbers), "pages": has_pages, "gap": may_find_gap}
        asks["lacks"] = model.writes_answers and not may_find_gap
        asks["tables_shown"] = model.writes_answers and any(map(shown_tables, work.last))
        messages = prompt.messages(*material, *(prompt.part(name) for name, is_asked in asks.items() if is_asked))
        text = self._write(messages, work)
        if may_find_gap and (gap := gaps.gap_in(text)):
            return gap
        text, answered = self._judged(question, text)
        sources: list[Source] = []
        if any(task.spec.reads_web for task in tasks):
            data = "\n".join(as_text(task.result) for task in work.done if not task.spec.is_models_words)
            text, sources = citations.cite(text, retrieved, question, data, was_numbered=bool(numbers))
        text, unverified = self._checked(text, question, work)
        unheld = self._unheld_names(text, question, work)
        if (unverified or unheld) and may_list and not sources:
            return _listed(work)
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
            material, evidence = self._material(question, work, {}), self._evidence(question, work)
            complete = functools.partial(self._complete, work)
            value, unverified = structured.fill(schema, material, evidence, complete)
        retrieved = enumerate(citations.retrieved_by(work.done), 1)
        sources = [Source(number=number, title=one.title, url=one.url) for number, one in retrieved]
        return Answer(
            value,
            sources,
            [*caveats.as_notes(work.lacking, work.done, unverified, work.verdicts), *work.notes],
            bool(unverified),
        )

    def _chat(self, question: str, work: Work) -> Answer:
        system = Message(
            role="system",
            content=prompts.load("answer").part("chat" if self.llm.profile.writes_at_length else "brief_chat"),
        )
        asked = Message(role="user", content="\n".join([*self._profiles(question), question]))
        text = self._write([system, *self.history.as_messages(self.llm.profile), asked], work)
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
        if answered == "yes" and self.llm.profile.follows_grammars and not self.llm.profile.writes_answers:
            key = f"answered:{hashlib.sha256(reply.encode(errors='replace')).hexdigest()[:16]}"
            if gaps.admits_failure(question, reply, key, lambda asked: self.retrying(lambda: self.llm.complete(asked))):
                return text, "no"
        return text, answered

    def _material(self, question: str, work: Work, numbers: dict[str, int]) -> list[str]:
        prompt, model = prompts.load("answer"), self.llm.profile
        failures = [
            prompt.part("failed", id=task.id, goal=previews.goal_of(task), error=one_line(task.error or ""))
            for task in work.failed[: caveats.MOST_LISTED]
        ]
        return [
            # Beside an earlier answer, a small model repeats that one.
            self.history.as_text(model, with_results=False) if model.writes_answers or not work.done else "",
            *(
                [previews.results_block(work.done, model.room, question, numbers)]
                if work.done
                else self._profiles(question)
            ),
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
        return mark_unverified(text, self._evidence(question, work))

    def _unheld_names(self, text: str, question: str, work: Work) -> list[str]:
        tables = [table for reading in self.files.readings(question).values() for table in reading.tables]
        columns = [column for table in tables for column in table.columns]
        values = {str(value) for column in columns if column.kind == "text" for value in column.counts}
        labels = [*self.files.paths, *(column.name for column in columns), *(task.input for task in work.tasks)]
        return verify_names.unverified_names(
            text, " ".join([*map(as_text, self._facts(question, work)), *labels]), values
        )

    def _evidence(self, question: str, work: Work) -> KnownFigures:
        return KnownFigures(self._facts(question, work))

    def _facts(self, question: str, work: Work) -> list[Any]:
        """Everything that can verify a figure or a name. The files that a `think` task read replace its reply."""
        said = [question, *self.definitions, *(turn.question for turn in self.history.turns)]
        every = [*work.done, *self.history.current_results.values()]
        tasks = [task for task in every if not task.spec.is_models_words]
        facts = [
            part
            for task in tasks
            for part in (task.result, task.trail, task.stdout, task.printed, task.profile, *task.pages.values())
        ]
        facts += [[task.profile, task.doubts] for task in every if task.spec.gives_table]  # Those are counted by code.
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


def _listed(work: Work) -> Answer:
    return Answer(joined(formatting.listed(work.last), caveats.methods(work.last), *work.endings()))
