"""Puts a report together: its title and date, the text, the tables and charts with their captions, and the closing."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from chatbot.agent.context import RunContext
from chatbot.agent.turns import is_answer, turn_in
from chatbot.common import tabular
from chatbot.common.errors import UsageError
from chatbot.common.prose import escaped, unfenced
from chatbot.common.text import one_line
from chatbot.data.readers import picture
from chatbot.data.writers.blocks import Block, Report, of_markdown, plain
from chatbot.llm import previews
from chatbot.models.state import TABLE_TO_REPORT, TaskState
from chatbot.tools.report import finding, tables
from chatbot.tools.report.closing import Closing
from chatbot.tools.report.language import Language
from chatbot.tools.report.tables import ShownTable

PICTURES = (".png", ".jpg", ".jpeg")
_MOST_ROWS_OF_A_SOURCE = 60
_LONGEST_TITLE = 200


@dataclass(frozen=True)
class Layout:
    """The report in the file `name`. It is of the `needs`, and `sources` are those with all that they came from."""

    context: RunContext
    name: str
    needs: Sequence[TaskState]
    sources: Sequence[TaskState]

    def report(self) -> Report:
        head, language = self.context.head, self._language
        closing = Closing(head, self._all_behind(), language)
        written = "\n\n".join(map(_words, self._given))
        cited = closing.with_numbered_citations(written)
        text = self._blocks(cited)
        title = text.pop(0) if text and _is_title(text[0], text[1:]) else None
        unplaced = self._tables_to_add(text)
        body = [*self._opening(text, unplaced), *text, *self._exhibits(unplaced, text)]
        words = one_line(title.text if title else self._title(body), _LONGEST_TITLE)
        top = [plain("heading", words, 1), plain("note", language.day(head.started_at.astimezone().date()))]
        body = closing.added_to(list(self._numbered(body)), is_cited=cited != written)
        return Report(words, [*top, *body], language.without_region)

    @functools.cached_property
    def _language(self) -> Language:
        return Language.of("\n".join(need.output.draft.text for need in self.needs if need.output.draft))

    @functools.cached_property
    def _charts(self) -> dict[str, Path]:
        return charts_of(self.context, self.sources)

    @property
    def _given(self) -> list[TaskState]:
        return [need for need in self.needs if not self._repeats(need)]

    def _repeats(self, task: TaskState) -> bool:
        """Whether it only drew the result of another source."""
        return task.only_delivers and any(source.id in task.needs for source in self.sources)

    def _blocks(self, markdown: str) -> list[Block]:
        return of_markdown(markdown, self._charts)

    def _tables_to_add(self, text: list[Block]) -> list[tuple[TaskState, ShownTable]]:
        """The needs' own tables; and, if the text shows none, the short ones that it was written from."""
        has_table = any(block.kind == "table" for block in text)
        found = []
        for task in self.sources:
            is_need = any(need.id == task.id for need in self.needs)
            if (
                not (is_need or task.spec.calculates)
                or task.shape == "file"
                or task.spec.fetches
                or self._repeats(task)
            ):
                continue
            for table in tables.tables_of(task):
                is_wanted = is_need or not (has_table or len(table.rows) > _MOST_ROWS_OF_A_SOURCE)
                if is_wanted and not finding.is_key_figures(table):
                    found.append((task, tables.shown(table, self._language)))
        return found

    def _opening(self, text: list[Block], unplaced: list[tuple[TaskState, ShownTable]]) -> list[Block]:
        """The key figures that the file was given directly; and, where there is no text, what its table shows."""
        figures = [
            line for need in self._given if not need.spec.fetches for line in finding.key_figures(need, self._language)
        ]
        has_text = any(block.is_prose or block.kind == "table" for block in text)
        extremes = finding.extremes(unplaced[0][1]) if unplaced and not has_text else ""
        return self._blocks("\n".join([extremes, "", *figures]))

    def _exhibits(self, unplaced: list[tuple[TaskState, ShownTable]], text: list[Block]) -> Iterator[Block]:
        """Each task's tables, and then its charts. A text that shows some charts has chosen among them."""
        has_chart = any(block.picture for block in text)
        for task in self.sources:
            for table in (table for owner, table in unplaced if owner is task):
                caption = task.input if task.id == TABLE_TO_REPORT else table.caption
                yield from self._blocks(f"Table: {escaped(one_line(caption))}\n\n{table.as_markdown()}")
            made = self.context.workspace.files_of([task]).values()
            own = dict.fromkeys(path for path in self._charts.values() if path in made and not has_chart)
            yield from (Block("picture", picture=path) for path in own)

    def _title(self, body: list[Block]) -> str:
        """What its only table is of, or else the file's name."""
        captions = [block.text for block in body if block.kind == "table"]
        is_of_one_table = len(captions) == 1 and not any(block.kind == "heading" for block in body)
        is_a_phrase = is_of_one_table and captions[0] and "," not in captions[0]
        return captions[0] if is_a_phrase else tables.as_words(re.sub("[-_]+", " ", Path(self.name).stem))

    def _numbered(self, body: list[Block]) -> Iterator[Block]:
        """The blocks with a number for each table and chart. A chart that has no caption gets its own title."""
        seen: Counter[str] = Counter()
        for block in body:
            if not block.is_exhibit:
                yield block
                continue
            word = self._language.figure if block.picture else self._language.table
            seen[word] += 1
            captioned = block.captioned(_title_of(block.picture)) if block.picture and not block.spans else block
            yield replace(captioned, marker=f"{word} {seen[word]}")

    def _all_behind(self) -> list[TaskState]:
        """The sources; and, for an earlier answer, the results of its turn."""
        turns = {turn_in(task.id) for task in self.sources if is_answer(task.id)}
        earlier = [task for name, task in self.context.history.current_results.items() if turn_in(name) in turns]
        return [*self.sources, *earlier]


def charts_of(context: RunContext, tasks: Sequence[TaskState]) -> dict[str, Path]:
    """The pictures that the tasks made, by each name that they have. One that cannot be opened is left out."""
    charts = {}
    for name, path in context.workspace.files_of(tasks).items():
        if name.lower().endswith(PICTURES):
            with suppress(UsageError), picture.opened(path):
                charts[name] = path
    return charts


def as_markdown(need: TaskState) -> str:
    """A result that is no table."""
    if isinstance(need.result, str):
        return unfenced(need.result) if need.spec.is_models_words else need.result
    if need.result is None or (need.shape == "file" and need.spec.calculates):
        return ""
    text = tabular.readable(need.result) if need.spec.calculates else previews.result_text(need)
    return escaped(f"{need.input}: {text}".removeprefix(": "))


def _words(need: TaskState) -> str:
    is_data = tabular.is_number(need.result) or (tables.tables_of(need) and not need.spec.fetches)
    return "" if is_data else as_markdown(need)


def _is_title(first: Block, rest: Sequence[Block]) -> bool:
    """Whether it is a heading above all the others."""
    return first.kind == "heading" and (
        first.level == 1 or all(one.level > first.level for one in rest if one.kind == "heading")
    )


def _title_of(chart: Path) -> str:
    with picture.opened(chart) as image:
        return one_line(str(image.info.get("Title", "")), _LONGEST_TITLE)
