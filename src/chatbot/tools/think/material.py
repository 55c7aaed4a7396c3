"""What a think task is given to read: documents, and beside them results, profiles and pictures."""

from dataclasses import dataclass

from chatbot.agent.context import RunContext
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Reading
from chatbot.data.readers.plain import LARGEST_TEXT, read_text
from chatbot.llm import pictures, previews, prompts
from chatbot.models.attempt import Attempt
from chatbot.models.evidence import EvidenceState
from chatbot.models.state import TaskState


@dataclass(frozen=True)
class Material:
    documents: dict[str, str]
    """The texts to read, by name."""
    beside: str
    """All the rest, which every prompt has."""
    pictures: pictures.Shown
    notes: list[str]
    evidence: EvidenceState


def material_for(context: RunContext, attempt: Attempt, query: str) -> Material:
    """A task reads its needs' results. With no needs, it reads the attached files."""
    file_set = context.file_set_for(attempt)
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
        cut = [name for name, reading in file_set.readings(query).items() if reading.is_cut]
        notes = [f"{name} is too large to read, so the model saw only excerpts of its start." for name in cut]
        notes += file_set.doubts(query)
    shown = pictures.for_model(file_set, picture_names, context.llm)
    evidence = EvidenceState(
        files=[name for name in dict.fromkeys(read) if name in file_set.paths],
        pages=list(dict.fromkeys(url for need in attempt.needs for url in need.evidence.pages)),
    )
    return Material(documents, "\n".join(filter(None, [*beside, shown.text])), shown, [*notes, *shown.notes], evidence)


def named(name: str, text: str) -> str:
    return prompts.load("think").part("file", name=name, profile=text)


def _documents(attempt: Attempt, file_set: FileSet, query: str) -> tuple[dict[str, str], list[TaskState]]:
    """The texts to read, by name, and the needs that are something else. With no needs, those are the attached ones."""
    readings = file_set.readings(query)
    if not attempt.needs:
        return {name: text for name in readings if (text := _text_of(file_set, name, readings[name]))}, []
    documents, others = {}, []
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
