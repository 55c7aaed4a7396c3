"""Makes the content of a file from tasks' results: data, a workbook or a report, by the file's extension."""

import csv
import io
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from chatbot.agent.context import RunContext
from chatbot.common import tabular
from chatbot.common.errors import TaskError, UsageError
from chatbot.common.prose import harmless, unfenced
from chatbot.common.tabular import Tabular, is_truncated, tables_in
from chatbot.data.readers import delimited
from chatbot.data.readers.dialect import detect_dialect
from chatbot.data.writers import REPORTS, blocks, fonts
from chatbot.data.writers.page import write_page
from chatbot.data.writers.text import as_plain_text
from chatbot.llm import previews
from chatbot.models.attempt import Attempt
from chatbot.models.state import TaskState
from chatbot.tools.report.layout import PICTURES, Layout, as_markdown, charts_of
from chatbot.tools.whole_results import with_whole_result

_ONLY_BY_SCRIPT = (*PICTURES, ".gif", ".xls", ".pptx", ".parquet", ".zip")
_WHOLE_PAGE = re.compile(r"(?i)\s*(<!doctype html|<html)")


@dataclass
class FileContent:
    """Builds one file. It is made for others, so it has no marks or warnings: those go into the answer."""

    context: RunContext
    attempt: Attempt
    name: str
    notes: list[str] = field(default_factory=list)
    """What the answer is to say about the file."""

    def build(self) -> bytes:
        needs, suffix = self.attempt.needs, Path(self.name).suffix.lower()
        made = self.context.workspace.files_of(need for need in needs if need.tool != "read_file")
        alike = [file for name, file in made.items() if Path(name).suffix.lower() == suffix]
        if source := made.get(self.name) or (alike[0] if len(alike) == 1 else None):
            return source.read_bytes()
        needs = [with_whole_result(self.context, self.attempt.task, need) for need in needs]
        whole = {need.id: need for need in needs}
        upstream = [whole.get(task.id, task) for task in self.attempt.upstream]
        self.attempt = replace(self.attempt, needs=needs, upstream=upstream)
        results = [need.result for need in needs]
        if all(result is None for result in results) and not (suffix in REPORTS and self._charts()):
            raise TaskError("permanent", "NothingToWrite", f"No task gives a result to write to {self.name}.")
        if suffix in _ONLY_BY_SCRIPT or any(is_truncated(r) for r in results):
            raise TaskError(
                "permanent", "NothingToWrite", f"Only a python task can write {self.name}: have it save it."
            )
        if suffix == ".xlsx":
            return self._workbook()
        if suffix in REPORTS and not (suffix.startswith(".htm") and _WHOLE_PAGE.match(_unfenced(results[0]))):
            return self._report(suffix)
        return self._text(suffix).encode(errors="replace")

    def _text(self, suffix: str) -> str:
        needs = self.attempt.needs
        if suffix == ".json":
            return _as_json(needs[0].result if len(needs) == 1 else {need.id: need.result for need in needs})
        if suffix in (".csv", ".tsv"):
            return "\n".join(_as_csv(need.result, "," if suffix == ".csv" else "\t") for need in needs)
        if suffix in (".md", ".markdown"):
            parts = (
                [t.as_markdown(10**6, 10**3) for t in tables_in(n.result)] or [harmless(as_markdown(n))] for n in needs
            )
            return "\n\n".join(text for part in parts for text in part)
        return "\n\n".join(_as_text(need, suffix) for need in needs)

    def _workbook(self) -> bytes:
        from chatbot.data.writers.workbook import write_workbook

        needs = [need for need in self.attempt.needs if need.result is not None]
        tables = [
            replace(table, title=table.title or (need.id if len(needs) > 1 else Path(self.name).stem))
            for need in needs
            for table in tables_in(need.result) or _other_tables(need.result)
        ]
        try:
            return write_workbook(tables, self._charts())
        except UsageError as error:
            raise TaskError("permanent", "TooLarge", str(error)) from error

    def _report(self, suffix: str) -> bytes:
        report = Layout(self.context, self.name, self.attempt.needs, self._sources).report()
        if suffix == ".docx":
            from chatbot.data.writers.word import write_word

            return write_word(report)
        if suffix != ".pdf":
            return write_page(report)
        from chatbot.data.writers.pdf import write_pdf

        content, missing_letters = write_pdf(report)
        self.notes += [fonts.advice_on(missing_letters, self.name)] if missing_letters else []
        return content

    @property
    def _sources(self) -> Sequence[TaskState]:
        return self.attempt.upstream or self.attempt.needs

    def _charts(self) -> list[Path]:
        return list(dict.fromkeys(charts_of(self.context, self._sources).values()))


def _unfenced(result: Any) -> str:
    return unfenced(result) if isinstance(result, str) else ""


def _as_text(need: TaskState, suffix: str) -> str:
    """A model writes Markdown, whose marks have no place in plain text. Any other text stays as it is."""
    text = _unfenced(previews.result_text(need))
    return as_plain_text(text) if suffix == ".txt" and need.spec.is_models_words else text


def _other_tables(result: Any) -> list[Tabular]:
    """Tables for a result that is none as it stands: rows without names, CSV or Markdown text, or single values."""
    if isinstance(result, str):
        found = [block.rows for block in blocks.of_markdown(result, {}) if block.kind == "table"]
        texts = [tabular.rows_as_csv(rows) for rows in found] or [_unfenced(result)] * delimited.looks_delimited(
            _unfenced(result)
        )
        tables = [table for text in texts for records in delimited.records_in(text) for table in tables_in(records)]
        return tables or _other_tables(result.splitlines() or [""])
    rows = [
        row if isinstance(row, list) else [row] for row in (result if isinstance(result, list) and result else [result])
    ]
    width = max(*map(len, rows), 1)
    rows = [[*row, *[None] * (width - len(row))] for row in rows]
    has_header = width > 1 and len(rows) > 1 and all(isinstance(name, str) for name in rows[0])
    return [Tabular(rows[0], rows[1:]) if has_header else Tabular(["Value"] if width == 1 else [""] * width, rows)]


def _as_csv(result: Any, delimiter: str) -> str:
    if tables := tables_in(result):  # One below another, with any single values last.
        return "\n".join(table.as_csv(delimiter) for table in sorted(tables, key=lambda table: not table.names[0]))
    if isinstance(result, list | dict):
        return tabular.as_csv(result, delimiter)
    text = _unfenced(result) if isinstance(result, str) else str(result)
    own = detect_dialect(text).delimiter if delimited.looks_delimited(text) else delimiter
    return tabular.rows_as_csv(list(csv.reader(io.StringIO(text, newline=""), delimiter=own)), own)


def _as_json(value: Any) -> str:
    if isinstance(value, str) and _unfenced(value).lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            value = json.loads(_unfenced(value))
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
