"""Gathers the grounds that a model's words are held to, and tells a capable model how to tie its words to them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from chatbot.agent.context import RunContext
from chatbot.common.errors import UsageError
from chatbot.common.passages import PAGE_BREAK
from chatbot.data.file_set import FileSet
from chatbot.llm import pictures, previews, prompts
from chatbot.models import Source
from chatbot.models.state import TaskState
from chatbot.verify.grounds import Grounds
from chatbot.verify.quotations import Document


def grounds_for(
    context: RunContext, tasks: Sequence[TaskState], *, reads_files: bool = False, read: Sequence[str] = ()
) -> Grounds:
    """From these tasks and the earlier turns. The attached documents count if the model, or a think task, read them.

    Of many files, those count that bear most on the question, that a think task was shown, or that are among `read`.
    """
    question, history = context.head.question or "", context.history
    files = replace(context.file_set(tasks), may_embed=False)
    every = list({task.id: task for task in [*_earlier_results(context), *tasks]}.values())
    reads_files |= any(task.tool == "think" and (task.for_each or not task.needs) for task in every)
    readings = files.readings(question)
    columns = [column for one in readings.values() for table in one.tables for column in table.columns]
    profiles = list(files.profiles(question, context.llm.profile.room // 2).values()) if reads_files else []
    shown = [*readings, *read, *(name for task in every if task.tool == "think" for name in task.evidence.files)]
    attached = _attached(context, files.only(dict.fromkeys(shown)) if files.has_many else files) if reads_files else ()
    documents = [*web_pages(every), *_files_read(every), *attached]
    return Grounds(
        every,
        said=[
            question,
            *context.head.definitions,
            context.head.instructions,
            *(turn.question for turn in history.turns),
        ],
        documents=list({one.name: one for one in documents}.values()),
        profiles=profiles,
        names=[*files.paths, *(column.name for column in columns)],
        data_values=frozenset(str(value) for column in columns if column.kind == "text" for value in column.counts),
        today=context.policy.pick(free=context.head.started_at.astimezone().date(), guided=None),
    )


def numbered(grounds: Grounds, sources: Sequence[Source]) -> Grounds:
    """The grounds, with each web page under the number by which an answer cites it."""
    numbers = {source.url: source.number for source in sources}
    return replace(grounds, documents=[replace(one, number=numbers.get(one.name)) for one in grounds.documents])


def web_pages(tasks: Sequence[TaskState]) -> list[Document]:
    """The pages that these tasks retrieved, by URL. One that was read replaces the search result that led to it."""
    found: dict[str, Document] = {}
    for task in (part for whole in tasks if whole.spec.reads_web for part in previews.parts_of(whole)):
        for hit in task.result if task.result_kind == "search" else []:
            earlier = found[hit["url"]].pages if hit["url"] in found else ()
            text = "\n".join([*earlier, hit["snippet"], *_read_of(hit["url"], task)])
            found[hit["url"]] = Document(hit["url"], (text,), hit["title"])
        for url, title in task.output.titles.items():
            earlier = found[url].pages if url in found else ()
            found[url] = Document(url, ("\n".join([*earlier, *_read_of(url, task)]),), title)
        if task.result_kind == "scrape":
            text = "\n".join(filter(None, [task.result["text"], task.output.profile, task.result.get("date")]))
            found[task.result["url"]] = Document(task.result["url"], (text,), task.result["title"])
    return [page for page in found.values() if page.name.startswith(("http://", "https://"))]


def how_to_bind(tasks: Sequence[TaskState], *, has_sources: bool) -> list[str]:
    """The instructions for a capable model that is shown these tasks' results."""
    parts = prompts.load("binding").parts  # They are about braces, and so are not formatted.
    has_cells = any(not (task.spec.is_models_words or task.spec.fetches) for task in tasks)
    wanted = {"cells": has_cells, "calculate": has_cells or has_sources, "quote": has_sources}
    return [parts[name].strip() for name, is_wanted in wanted.items() if is_wanted]


def _read_of(url: str, task: TaskState) -> list[str]:
    return list(filter(None, [task.output.passages.get(url), task.output.dates.get(url)]))


def _earlier_results(context: RunContext) -> Iterator[TaskState]:
    return (task.model_copy(update={"id": name}) for name, task in context.history.current_results.items())


def _files_read(tasks: Sequence[TaskState]) -> Iterator[Document]:
    for task in (part for whole in tasks if whole.tool == "read_file" for part in previews.parts_of(whole)):
        name = next(iter(task.evidence.files), task.input)
        yield Document(name, tuple(str(task.result).split(PAGE_BREAK)))


def _attached(context: RunContext, files: FileSet) -> Iterator[Document]:
    """Every document, the prose in every table, and the text in the pictures."""
    for name in files.named_first(""):
        with suppress(UsageError):
            reading = files.read(name)
            prose = [
                str(text) for table in reading.tables for one in table.columns if one.is_prose for text in one.counts
            ]
            if text := "\n".join(filter(None, [reading.text, reading.summary, *prose])):
                yield Document(name, tuple(text.split(PAGE_BREAK)))
    if texts := pictures.texts_shown(files, context.llm):
        yield Document("the pictures", ("\n".join(texts),))
