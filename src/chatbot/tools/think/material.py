"""What a think task is given to read: documents, and beside them results, profiles and pictures."""

from dataclasses import dataclass
from pathlib import Path

from chatbot.agent.context import RunContext
from chatbot.common import passages
from chatbot.common.errors import TaskError
from chatbot.common.text import listed
from chatbot.data.file_set import MOST_DESCRIBED, FileSet, doubts_about
from chatbot.data.profile import profile
from chatbot.data.readers.base import DOCUMENTS, Reading
from chatbot.data.readers.formats import format_by_name
from chatbot.data.readers.plain import LARGEST_TEXT, read_text
from chatbot.llm import pictures, previews, prompts
from chatbot.llm.base import LLM
from chatbot.models.attempt import Attempt
from chatbot.models.evidence import EvidenceState
from chatbot.models.state import TaskState
from chatbot.tools.think.browsing import OpenDocuments

_MOST_FILES_WHEN_GUIDED = 3
_MOST_NAMES = 50
_MOST_SLOW_DOCUMENTS = 100
"""How many Word, PDF and such files are read whole for one task. Each can take most of a second."""


@dataclass(frozen=True)
class Material:
    documents: dict[str, str]
    """The texts to read, by name."""
    beside: str
    """All the rest, which every prompt has."""
    pictures: pictures.Shown
    notes: list[str]
    evidence: EvidenceState
    folder: FileSet | None = None
    """The attached files, if they are many and this is not all that they hold."""

    @property
    def has_sources(self) -> bool:
        return bool(self.documents or self.folder)


def material_for(context: RunContext, attempt: Attempt, query: str) -> Material:
    """A task reads its needs' results. With no needs, it reads the attached files."""
    file_set = context.file_set_for(attempt)
    if file_set.has_many and not attempt.needs:
        return _from_many_files(context, file_set, query)
    documents, other_needs = _documents(attempt, file_set, query)
    room = context.policy.room // 3 if documents else context.policy.room
    notes, read = [], list(documents)
    if attempt.needs:
        links = context.policy.pick(free=previews.links_block(attempt.needs, room // 10, query), guided="")
        beside = [previews.results_block(other_needs, room - len(links), query), links]
        picture_names = pictures.sources_of(attempt.needs, file_set)
    else:
        profiles = file_set.profiles(query, room)
        beside = [named(name, text) for name, text in profiles.items() if name not in documents]
        picture_names, read = file_set.named_first(query), [*read, *profiles]
        notes = _notes_on(file_set.readings(query))
    shown = pictures.for_model(file_set, picture_names, context.llm)
    evidence = EvidenceState(
        files=[name for name in dict.fromkeys(read) if name in file_set.paths],
        pages=list(dict.fromkeys(url for need in attempt.needs for url in need.evidence.pages)),
    )
    return Material(documents, "\n".join(filter(None, [*beside, shown.text])), shown, [*notes, *shown.notes], evidence)


def _from_many_files(context: RunContext, file_set: FileSet, query: str) -> Material:
    """The documents that are wanted whole, and as much as fits of the other files that bear most on the query."""
    policy, ranked, named_files = context.policy, file_set.ranked(query), file_set.named_in(query)
    room = policy.room // 3 if named_files else policy.pick(free=policy.room // 3, guided=policy.room * 2 // 3)
    every = policy.pick(free=_documents_that_all_fit(file_set, ranked, policy.document_room - room), guided=[])
    most = policy.pick(free=MOST_DESCRIBED, guided=_MOST_FILES_WHEN_GUIDED)
    best = [name for name in ranked if name not in every][: max(most, min(len(named_files), MOST_DESCRIBED))]
    readings = {name: one for name, one in file_set.readings_of([*every, *best]).items() if _has_content(one)}
    texts = {name: text for name, reading in readings.items() if (text := _text_of(file_set, name, reading))}
    documents = {name: text for name, text in texts.items() if name in every or name in named_files}
    others = {name: reading for name, reading in readings.items() if name not in documents}
    beside, in_part = _fitted(others, texts, query, room)
    notes = _notes_on(readings)
    if in_part:
        notes.append(f"Only passages were read of {listed(in_part, MOST_DESCRIBED)}.")
    shown, read = _pictures_among(file_set, list(readings), context.llm)
    unread = file_set.describe_unread(read, query, policy.pick(free=_MOST_NAMES, guided=_MOST_FILES_WHEN_GUIDED))
    beside += [shown.text, prompts.load("think").part("others", unread=unread) if unread else ""]
    folder = file_set if unread or in_part else None
    notes += shown.notes
    return Material(documents, "\n".join(filter(None, beside)), shown, notes, EvidenceState(files=read), folder)


def _has_content(reading: Reading) -> bool:
    return bool(reading.text or reading.tables or reading.scanned_pages) or reading.format == "image"


def _fitted(readings: dict[str, Reading], texts: dict[str, str], query: str, room: int) -> tuple[list[str], list[str]]:
    """Each file in its share of the room: its text, its best passages or its profile. And which gave only passages."""
    sizes = [len(texts[name]) if name in texts else room // len(readings) for name in readings]
    fitted, in_part = [], []
    for name, share in zip(readings, previews.shares(sizes, room), strict=True):
        if name not in texts:
            fitted.append(named(name, profile(readings[name], query, share)))
        elif len(texts[name]) <= share:
            fitted.append(named(name, passages.with_page_numbers(texts[name])))
        else:
            fitted += OpenDocuments({name: texts[name]}).excerpts(query, share)
            in_part.append(name)
    return fitted, in_part


def _documents_that_all_fit(file_set: FileSet, names: list[str], room: int) -> list[str]:
    """The files that are text, or none if they are too long or too many. The index has their lengths."""
    entries = file_set.index.entries
    documents = [name for name in names if name in entries and not (entries[name].is_table or entries[name].gap)]
    length = sum(entries[name].length + len(named(name, "")) for name in documents)
    slow_to_read = sum(format_by_name(Path(name)) in DOCUMENTS for name in documents)
    return documents if length <= room and slow_to_read <= _MOST_SLOW_DOCUMENTS else []


def _pictures_among(file_set: FileSet, names: list[str], llm: LLM) -> tuple[pictures.Shown, list[str]]:
    """The pictures to show with these files, and all the files that the model then gets."""
    with_pictures = file_set.with_pictures(names)
    others = [name for name in with_pictures if format_by_name(Path(name)) != "image"]
    try:
        shown = pictures.for_model(file_set, with_pictures, llm)
    except TaskError:  # A logo with no text in it should not keep the model from the documents.
        if not others:
            raise
        return pictures.Shown(), others
    left_out = [name for name in with_pictures if name not in others][pictures.MOST_PICTURES :]
    return shown, [name for name in with_pictures if name not in left_out]


def _notes_on(readings: dict[str, Reading]) -> list[str]:
    cut = [name for name, reading in readings.items() if reading.is_cut]
    notes = [f"{name} is too large to read, so the model saw only excerpts of its start." for name in cut]
    return [*notes, *doubts_about(readings)]


def named(name: str, text: str) -> str:
    return prompts.load("think").part("file", name=name, profile=text)


def _documents(attempt: Attempt, file_set: FileSet, query: str) -> tuple[dict[str, str], list[TaskState]]:
    """The texts to read, by name, and the needs that are something else. With no needs, those are the attached ones."""
    if not attempt.needs:
        readings = file_set.readings(query)
        return {name: text for name in readings if (text := _text_of(file_set, name, readings[name]))}, []
    documents, others = {}, []
    readings = file_set.readings_of(
        [need.input for need in attempt.needs if need.output.profile and need.input in file_set.paths]
    )
    for need in attempt.needs:
        name = need.result["url"] if need.result_kind == "scrape" else need.input or need.id
        if need.result_kind in ("read_file", "scrape") and not need.output.profile:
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
