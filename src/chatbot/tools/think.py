"""Has the model work on other tasks' results, and on documents."""

from chatbot.common import passages
from chatbot.common.errors import TaskError
from chatbot.common.text import clip
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Reading
from chatbot.data.readers.plain import LARGEST_TEXT, read_text
from chatbot.llm import previews, prompts
from chatbot.llm.base import Request
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.state import TaskState
from chatbot.tools.base import RunContext, request_key


class Think:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._prompt = prompts.load("think")

    def run(self, attempt: Attempt) -> Outcome:
        task, room = attempt.task, self._context.llm.profile.room
        if attempt.needs and all(need.is_blank for need in attempt.needs):
            raise TaskError("permanent", "NoValue", f"Task {attempt.needs[0].id} gave no value to work on.")
        query, file_set = f"{task.input} {self._context.head.question or ''}", self._context.file_set_for(attempt)
        documents, others = _documents(attempt, file_set, query)
        if attempt.needs:
            beside = previews.results_block(others, room // 3 if documents else room, query)
        else:
            profiles = file_set.profiles(query, room // 3 if documents else room).items()
            beside = "\n".join(self._named(name, text) for name, text in profiles if name not in documents)
        room -= len(beside)
        # Texts that are compared are read side by side, since their differences may lie anywhere.
        is_focused = all(passages.is_focused(text, task.input, room // len(documents)) for text in documents.values())
        if sum(map(len, documents.values())) > room and not is_focused:
            return self._in_parts(attempt, documents, beside)
        allowed = previews.shares(list(map(len, documents.values())), room)
        texts = [passages.relevant(text, query, most) for text, most in zip(documents.values(), allowed, strict=True)]
        cut = [] if attempt.needs else [name for name, reading in file_set.readings(query).items() if reading.is_cut]
        notes = [f"{name} is too large to read, so the model saw only excerpts of its start." for name in cut]
        return Outcome(result=self._ask(attempt, "", *map(self._named, documents, texts), beside), notes=notes)

    def _in_parts(self, attempt: Attempt, documents: dict[str, str], beside: str) -> Outcome:
        """Reads long documents in parts, with the same part of each in one prompt. Each reply is stored."""
        model, findings = self._context.llm.profile, []
        length = sum(map(len, documents.values()))
        wanted = -(-length * 5 // (model.room * 4))  # With room for the overlap.
        total = min(wanted, model.most_document_parts)
        for number in range(1, total + 1):
            self._context.tell(attempt, f"reading part {number} of {total}")
            stretches = [passages.stretch(text, number, total) for text in documents.values()]
            allowed = previews.shares(list(map(len, stretches)), model.room)
            shown = [
                self._prompt.part(
                    "part", number=number, of=total, name=name, text=passages.relevant(text, attempt.task.input, most)
                )
                for name, text, most in zip(documents, stretches, allowed, strict=True)
            ]
            findings.append(self._ask(attempt, f":{number}", *shown))
        allowed = previews.shares(list(map(len, findings)), model.room)
        notes = [
            self._prompt.part("finding", number=n, text=clip(*pair))
            for n, pair in enumerate(zip(findings, allowed, strict=True), 1)
        ]
        outcome = Outcome(result=self._ask(attempt, "", beside, *notes))
        if (share := total * model.room / length) < 1:
            outcome.notes = [f"The text is long, so the model read about {share:.0%} of it, from all its parts."]
        return outcome

    def _named(self, name: str, text: str) -> str:
        return self._prompt.part("file", name=name, profile=text)

    def _ask(self, attempt: Attempt, step: str, *material: str) -> str:
        prompt, question, task = self._prompt, self._context.head.question, attempt.task
        question = None if task.item else question  # It is about all the items.
        messages = prompt.messages(
            self._context.history.as_text(self._context.llm.profile, with_results=False),
            *material,
            prompt.part("question", question=question) if question and question != task.input else "",
            prompt.part("task", goal=task.input),
            task.own_failures[-1].message if task.needs_repair else "",
        )
        return self._context.llm.complete(Request(request_key(attempt) + step, messages)).text.strip()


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
        return "" if reading.is_cut else reading.text or ""
    prose = [column for table in reading.tables for column in table.columns if column.is_prose]
    if prose and reading.format in ("csv", "json", "jsonl") and reading.size <= LARGEST_TEXT:
        return read_text(file_set.paths[name], file_set.overrides.encoding)
    return "\n".join(f"{one.name} ({times}x): {value}" for one in prose for value, times in one.counts.items())
