"""Has the model work on other tasks' results, documents and pictures."""

import re
from dataclasses import dataclass, field

from chatbot.common import passages
from chatbot.common.errors import TaskError
from chatbot.common.text import clip
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Reading
from chatbot.data.readers.plain import LARGEST_TEXT, read_text
from chatbot.llm import pictures, previews, prompts
from chatbot.llm.base import Request
from chatbot.llm.faults import PromptTooLong
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.state import TaskState
from chatbot.tools.base import RunContext, request_key
from chatbot.tools.think.alignment import differences
from chatbot.tools.think.browsing import OpenDocuments

_FEWEST_LOOKS = 8
"""The number of searches and readings that must fit in one prompt."""


class Think:
    def __init__(self, context: RunContext) -> None:
        self._context = context

    def run(self, attempt: Attempt) -> Outcome:
        task, model = attempt.task, self._context.llm.profile
        if attempt.needs and all(need.is_blank for need in attempt.needs):
            raise TaskError("permanent", "NoValue", f"Task {attempt.needs[0].id} gave no value to work on.")
        query, file_set = f"{task.input} {self._context.head.question or ''}", self._context.file_set_for(attempt)
        documents, others = _documents(attempt, file_set, query)
        room = model.room // 3 if documents else model.room
        if attempt.needs:
            beside, names = previews.results_block(others, room, query), pictures.sources_of(attempt.needs, file_set)
        else:
            profiles, names = file_set.profiles(query, room).items(), file_set.named_first(query)
            beside = "\n".join(_named(name, text) for name, text in profiles if name not in documents)
        shown = pictures.for_model(file_set, names, self._context.llm)
        reader = _Reader(self._context, attempt, query, documents, "\n".join(filter(None, [beside, shown.text])), shown)
        cut = [] if attempt.needs else [name for name, reading in file_set.readings(query).items() if reading.is_cut]
        notes = [f"{name} is too large to read, so the model saw only excerpts of its start." for name in cut]
        notes += [] if attempt.needs else file_set.doubts(query)
        return Outcome(result=reader.answer(), notes=[*notes, *shown.notes, *reader.notes])


@dataclass
class _Reader:
    """One attempt's reading of its documents. `beside` is the rest of its material. Each model call is stored."""

    context: RunContext
    attempt: Attempt
    query: str
    documents: dict[str, str]
    beside: str
    shown: pictures.Shown
    notes: list[str] = field(default_factory=list)

    def answer(self) -> str:
        model, goal = self.context.llm.profile, self.attempt.task.input
        room, length = model.document_room - len(self.beside), sum(map(len, self.documents.values()))
        aligned = differences(self.documents)
        title = _say("differences", first=min(self.documents), second=max(self.documents)) if aligned else ""
        changes = _named(title, aligned) if aligned else ""
        if length <= room or not self.documents:
            texts = [_named(name, passages.with_page_numbers(text)) for name, text in self.documents.items()]
            try:
                return self._ask("", *texts, changes * (length + len(changes) <= room), is_whole=bool(texts))
            except PromptTooLong:  # Its text takes more tokens than was estimated.
                if not texts:
                    raise
                room = length // 2
        room = min(room, model.room - len(self.beside))
        if aligned and len(changes) <= room * 3 // 4:
            self.beside, room = f"{changes}\n{self.beside}", room - len(changes)
        elif not all(passages.is_focused(text, goal, room // len(self.documents)) for text in self.documents.values()):
            return self._in_parts({title: aligned} if aligned else self.documents, min(model.room, room * 3 // 2))
        return self._by_searching(room) if model.searches_documents else self._from_passages(room)

    def _from_passages(self, room: int) -> str:
        texts = []
        allowed = previews.shares(list(map(len, self.documents.values())), room)
        for (name, text), most in zip(self.documents.items(), allowed, strict=True):
            texts.append(_named(name, passages.relevant(text, self.query, most)))
            if pages := dict.fromkeys(re.findall(r"\[page (\d+)\]", texts[-1])):
                self.notes.append(f"Of {name}, the model read passages on page {', '.join(pages)}.")
        return self._ask("", *texts)

    def _by_searching(self, room: int) -> str:
        opened = OpenDocuments(self.documents)
        seen = opened.excerpts(self.query, room // 4)
        self.notes += [f"{name} is too long to read whole, so the model searched it." for name in self.documents]
        for step in range(1, self.context.settings.max_steps):
            if sum(map(len, seen)) > room - room // _FEWEST_LOOKS or not self.context.has_room(2):
                break
            reply = self._ask(f":look{step}", *seen, _say("read_on", name=next(iter(self.documents))))
            if not (results := opened.carry_out(reply, room // _FEWEST_LOOKS)):
                return reply
            self.context.tell(self.attempt, results[0].partition("\n")[0])
            seen += results
        return self._ask("", *seen, _say("answer_now"))

    def _in_parts(self, documents: dict[str, str], room: int) -> str:
        """Reads long documents in parts, with the same part of each in one prompt."""
        texts, goal, findings = list(map(passages.with_page_numbers, documents.values())), self.attempt.task.input, []
        length = sum(map(len, texts))
        total = min(-(-length * 5 // (room * 4)), self.context.llm.profile.most_document_parts)  # Parts overlap.
        for number in range(1, total + 1):
            self.context.tell(self.attempt, f"reading part {number} of {total}")
            stretches = [passages.stretch(text, number, total) for text in texts]
            allowed = previews.shares(list(map(len, stretches)), room)
            shown = [
                _say("part", number=number, of=total, name=name, text=passages.relevant(text, goal, most))
                for name, text, most in zip(documents, stretches, allowed, strict=True)
            ]
            findings.append(self._ask(f":{number}", *shown, is_part=True))
        if (share := total * room / length) < 1:
            self.notes.append(f"The text is long, so the model read about {share:.0%} of it, from all its parts.")
        pairs = enumerate(zip(findings, previews.shares(list(map(len, findings)), room), strict=True), 1)
        return self._ask("", *(_say("finding", number=number, text=clip(*pair)) for number, pair in pairs))

    def _ask(self, step: str, *material: str, is_whole: bool = False, is_part: bool = False) -> str:
        task, llm = self.attempt.task, self.context.llm
        question = None if task.item else self.context.head.question  # It is about all the items.
        is_the_answer = question and self.attempt.is_last and not (task.needs or is_part)
        messages = (
            prompts.load("think")
            .sized_for(llm.profile)
            .messages(
                self.context.history.as_text(llm.profile, with_results=False),
                *material,
                "" if is_part else self.beside,
                _say("cite")
                if self.documents and llm.profile.searches_documents and self.context.head.question
                else "",
                _say("question", question=question) if question and question != task.input else "",
                _say("lacks") if is_the_answer and llm.profile.writes_answers else "",
                _say("task", goal=task.input),
                task.own_failures[-1].message if task.needs_repair else "",
            )
        )
        urls = () if is_part else self.shown.urls
        request = Request(
            request_key(self.attempt) + step, messages, pictures=urls, may_shrink=not is_whole, role="think"
        )
        return llm.complete(request).text.strip()


def _say(part: str, **values: object) -> str:
    return prompts.load("think").part(part, **values)


def _named(name: str, text: str) -> str:
    return _say("file", name=name, profile=text)


def _documents(attempt: Attempt, file_set: FileSet, query: str) -> tuple[dict[str, str], list[TaskState]]:
    """The texts to read, by name, and the needs that are something else. With no needs, those are the attached ones."""
    readings = file_set.readings(query)
    if not attempt.needs:
        return {name: text for name in readings if (text := _text_of(file_set, name, readings[name]))}, []
    documents, others = {}, []
    for need in attempt.needs:
        name = need.result["url"] if need.result_kind == "scrape" else need.input or need.id
        if need.result_kind in ("read_file", "scrape") and not need.profile:
            documents[name] = previews.result_text(need)
        elif (
            need.result_kind == "read_file" and name in readings and (text := _text_of(file_set, name, readings[name]))
        ):
            documents[name] = text
        else:
            others.append(need)
    return documents, others


def _text_of(file_set: FileSet, name: str, reading: Reading) -> str:
    """A document's text, or the rows of a table that holds prose. Other tables are known by their profiles."""
    if not reading.is_table:
        return "\n".join(filter(None, [reading.summary, "" if reading.is_cut else reading.text]))
    prose = [column for table in reading.tables for column in table.columns if column.is_prose]
    if prose and reading.format in ("csv", "json", "jsonl") and reading.size <= LARGEST_TEXT:
        return read_text(file_set.paths[name], file_set.overrides.encoding)
    return "\n".join(f"{one.name} ({times}x): {value}" for one in prose for value, times in one.counts.items())
