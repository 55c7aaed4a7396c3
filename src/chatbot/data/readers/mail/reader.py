"""A mail as one document, with each attachment's text under its name and its tables among the mail's own."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from chatbot.common import temporary
from chatbot.common.errors import UsageError
from chatbot.common.passages import PAGE_BREAK
from chatbot.common.text import count, one_line, well_formed
from chatbot.data.readers import archives
from chatbot.data.readers.base import Note, Overrides, Reading, Table
from chatbot.data.readers.decoding import doubts_about_text, encoding_of, with_doubts
from chatbot.data.readers.delimited import grid_in
from chatbot.data.readers.document import Document
from chatbot.data.readers.formats import format_of
from chatbot.data.readers.grids.grid import as_markdown
from chatbot.data.readers.grids.tabulate import numbered, tabulate
from chatbot.data.readers.mail.message import Attachment, Message, open_message
from chatbot.data.readers.markup import walker
from chatbot.data.readers.plain import check_readable, is_private

_DEEPEST, _MOST_ATTACHMENTS, _MOST_ROWS_SHOWN = 5, 100, 100
ReadFile = Callable[[Path, Overrides], Reading]


def read_mail(path: Path, reading: Reading, overrides: Overrides, read_file: ReadFile, depth: int = 0) -> Reading:
    message = open_message(path, overrides.encoding)
    attachments = _Attachments(own_text(message), overrides, read_file)
    for attachment in message.attachments:
        with saved(attachment) as file:
            attachments.add(one_line(well_formed(attachment.name), 200), file, depth + 1)
    reading = attachments.document.reading(reading, overrides)
    if not reading.text:
        raise UsageError(f"{path} holds no text.")
    tables = [*reading.tables, *attachments.tables]
    return replace(reading, tables=[replace(table, position=place) for place, table in enumerate(tables)])


def own_text(message: Message) -> Document:
    """The headers and the body."""
    document = Document()
    for name, text in message.headers.items():
        document.add(f"{name}: {well_formed(text)}", "header", is_item=True)
    for body in message.bodies:
        if body.is_html:
            walker.walk(walker.parse(body.text), document)
        else:
            for paragraph in re.split(r"\n\s*\n", body.text):
                document.add(paragraph.strip("\n"))
        document.notes += doubts_about_text(body.text, body.encoding)
    return document


@contextmanager
def saved(attachment: Attachment) -> Iterator[Path | None]:
    """The attachment as a temporary file, if it has content."""
    if attachment.content is None:
        yield None
        return
    with temporary.folder() as folder:
        path = folder / (re.sub(r"[^\w.-]|^\.+$", "_", attachment.name)[-50:] or "_")
        path.write_bytes(attachment.content)
        yield path


@dataclass
class _Attachments:
    document: Document
    overrides: Overrides
    read_file: ReadFile
    tables: list[Table] = field(default_factory=list)
    names: list[str] = field(default_factory=list)

    def add(self, name: str, path: Path | None, depth: int) -> None:
        self.names.append(name)
        if self.names.count(name) > 1 or name.isdecimal():
            name = f"{name} ({self.names.count(name)})"
        try:
            if path is None:
                raise UsageError("it is no file, but a link or an item of Outlook's")
            self._add(name, path, depth)
        except (UsageError, csv.Error) as error:
            reason = str(error).replace(str(path), "it").rstrip(".")
            self.document.add(f"Attachment {name}: not read, because {reason}.", "title")
            self.document.leave_out(name, reason)
            self.document.notes.append(Note(f"The attachment {name} is not read, because {reason}.", is_doubt=True))

    def _add(self, name: str, path: Path, depth: int) -> None:
        if depth > _DEEPEST or len(self.names) > _MOST_ATTACHMENTS:
            raise UsageError(f"the limit is {_MOST_ATTACHMENTS} attachments, {_DEEPEST} deep")
        if is_private(Path(path.name)):
            raise UsageError("it is named like a hidden file or a key")
        check_readable(path)
        kind = format_of(path)
        if kind == "image":
            self.document.add_picture(name)
        elif kind == "archive":
            for member, file in archives.members(path, self.overrides.cache).items():
                self.add(f"{name}/{member}", file, depth + 1)
        else:
            self._add_reading(name, self._read(path, Reading(kind, path.stat().st_size), depth))

    def _read(self, path: Path, reading: Reading, depth: int) -> Reading:
        """Scripts get only the mail, so each table has to carry its cells."""
        if reading.format == "mail":
            return read_mail(path, reading, self.overrides, self.read_file, depth)
        if reading.format in ("csv", "workbook"):
            read_tables = _delimited if reading.format == "csv" else _sheets
            return replace(reading, tables=read_tables(path, self.overrides))
        reading = self.read_file(path, self.overrides)
        if reading.text is None or reading.is_cut:
            raise UsageError("it is too large" if reading.is_cut else "it is neither a document nor a sheet")
        return replace(reading, tables=[table for table in reading.tables if table.cells is not None])

    def _add_reading(self, name: str, reading: Reading) -> None:
        self.document.add(f"Attachment: {name}", "title", prefix="# ")
        self.document.add((reading.text or "").replace(PAGE_BREAK, ""))
        self.document.notes += [replace(note, text=f"{name}: {note.text}") for note in reading.notes]
        for row in reading.ledger.rows if reading.ledger else ():
            self.document.account.add(row.place, f"{name}: {row.text}", row.reason)
        for table in reading.tables:
            sheet = f"{name}:{table.sheet}" if len(reading.tables) > 1 else name
            self.tables.append(replace(table, sheet=sheet, remark=f"In the attachment {name}. {table.remark}".strip()))
            if reading.text is None:
                self.document.add(_first_rows(table, sheet))


def _delimited(path: Path, overrides: Overrides) -> list[Table]:
    encoding = encoding_of(path, overrides.encoding, in_full=True)
    grid, origin = grid_in(encoding.decode(path.read_bytes()))
    return [with_doubts(table, encoding) for table in numbered(tabulate(grid, overrides, origin))]


def _sheets(path: Path, overrides: Overrides) -> list[Table]:
    from chatbot.data.readers.sheets import read_sheets

    return read_sheets(path, overrides, is_temporary=True)


def _first_rows(table: Table, sheet: str) -> str:
    rows = [row for row in csv.reader(io.StringIO(table.raw)) if any(row)]
    more = len(rows) - _MOST_ROWS_SHOWN
    rest = f"\n({count(more, 'more row')} in the table {sheet!r}.)" if more > 0 else ""
    return as_markdown(rows[:_MOST_ROWS_SHOWN]) + rest
