"""What ends a report: its sources and its assumptions, as they were recorded. Warnings are no part of it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from chatbot.agent.grounding import web_pages
from chatbot.common.source import INSTEAD
from chatbot.common.text import one_line
from chatbot.data.writers.blocks import BULLET, Block, plain
from chatbot.models.state import RunHead, TaskState
from chatbot.tools.report.language import Language
from chatbot.verify import lasting

_MOST_LISTED = 20
_CITATION = re.compile(r"(?<!!)\[([^\[\]\n]+?)(, pp?\. ?[\d, –-]+)?\](?!\()")
_MARKS = ("Assumed:", INSTEAD)


class Closing:
    def __init__(self, head: RunHead, tasks: Sequence[TaskState], language: Language) -> None:
        self._language = language
        self._sources = sources_of(head, tasks)
        self._assumptions = _assumptions(head, tasks)

    def with_numbered_citations(self, text: str) -> str:
        """[lease.pdf, p. 3] becomes [1, p. 3], by the file's place among the sources."""

        def numbered(found: re.Match[str]) -> str:
            places = (
                n for n, source in enumerate(self._sources, 1) if found[1] in (source, source.rpartition(": ")[2])
            )
            return next((f"[{number}{found[2] or ''}]" for number in places), found[0])

        return _CITATION.sub(numbered, text)

    def added_to(self, blocks: list[Block], *, is_cited: bool) -> list[Block]:
        sources = [plain("item", source) for source in self._sources]
        if is_cited:
            sources = [replace(item, marker=f"{number}.") for number, item in enumerate(sources, 1)]
        blocks = _with_section(blocks, self._language.sources, sources)
        return _with_section(blocks, self._language.assumptions, [plain("item", text) for text in self._assumptions])


def real_names(head: RunHead) -> dict[str, str]:
    """In a rerun, scripts know a new file by the old one's name. This gives the new one's."""
    names = {name: Path(path).name for name, path in head.originals.items() if head.rerun_of}
    return {old: new for old, new in names.items() if new != Path(old).name}


def sources_of(head: RunHead, tasks: Sequence[TaskState]) -> list[str]:
    """The files, the database and the pages that the tasks read. It has no folder, host or account of the user's."""
    made = {name for task in tasks if task.tool != "read_file" for name in task.output.files} - {*head.attachments}
    renamed = real_names(head)
    files = [renamed.get(name, name) for task in tasks for name in _files(task) if name not in made]
    has_queried = head.database and any(task.tool == "sql" for task in tasks)
    database = [str(head.database).partition("?")[0].rpartition("/")[2] + " (SQL)"] if has_queried else []
    sources = list(dict.fromkeys([*files, *database, *_pages(tasks)]))
    more = len(sources) - _MOST_LISTED
    return [*sources[:_MOST_LISTED], f"… (+{more:,})"] if more > 0 else sources


def _files(task: TaskState) -> list[str]:
    """A model is shown every attached file, perhaps an earlier version of the report too. Those that it cites count."""
    cited = [name for name in task.evidence.files if task.spec.is_models_words and f"[{name}" in str(task.result)]
    return cited or task.evidence.files


def _pages(tasks: Sequence[TaskState]) -> list[str]:
    """Of a search's results, only those count that a text cites, if it cites any."""
    titles = {page.name: page.title for page in web_pages(tasks)}
    cited = [claim.source for task in tasks for claim in task.output.claims if claim.source in titles]
    read = [url for task in tasks if task.tool in ("scrape", "python") for url in task.evidence.pages]
    return [f"{one_line(titles.get(url, ''), 100)}: {url}".removeprefix(": ") for url in [*cited, *read] or titles]


def _assumptions(head: RunHead, tasks: Sequence[TaskState]) -> list[str]:
    """One that counts something in the old data, such as its repeated rows, is not carried over to new data."""
    notes = (note for task in tasks for note in task.notes if note.startswith(_MARKS))
    texts = dict.fromkeys(note.partition(":")[2].strip() for note in notes)
    rules = lasting.Rules(head.question or "", tasks)
    kept = [text for text in texts if text and not (head.rerun_of and rules.has_own_figure(text))]
    return [text[0].upper() + text[1:] if text.partition(" ")[0].isalpha() else text for text in kept]


def _with_section(blocks: list[Block], title: str, items: Sequence[Block]) -> list[Block]:
    """If the text has such a section of its own, that gets the items which it lacks or cites by number."""
    starts = [place for place, one in enumerate(blocks) if one.text.strip(" :").casefold() == title.casefold()]
    if not starts:
        return [*blocks, plain("heading", title, 2), *items] if items else blocks
    start = starts[-1] + 1
    end = next((place for place in range(start, len(blocks)) if blocks[place].kind == "heading"), len(blocks))
    own = " ".join(block.text for block in blocks[start:end]).casefold()
    lacking = [item for item in items if item.marker != BULLET or item.text.casefold() not in own]
    return [*blocks[: start - 1], plain("heading", title, 2), *blocks[start:end], *lacking, *blocks[end:]]
