"""A small model picks tools that cannot apply, so it is offered only those that its files and links give work to."""

import re
from pathlib import Path

from chatbot.readers.base import Table
from chatbot.readers.shelf import Shelf
from chatbot.text import find_urls

_FILE_NAME = re.compile(r"[\w-]+\.[A-Za-z]\w{1,7}\b|\b[A-Z]\w+file\b|\b(?:README|LICENSE)\b")
_WRITABLE = re.compile(r"\.(txt|md|csv|tsv|json|html|py|log|xml|ya?ml|xlsx|png|pdf)$", re.IGNORECASE)


def applies(tool: str, question: str, files: Shelf, *, is_replan: bool) -> bool:
    for url in (urls := find_urls(question)):
        question = question.replace(url, "")
    readings = files.readings(question).values()
    only_tables = bool(readings) and all(reading.is_table for reading in readings)
    # A column may be named like a file, as `Sepal.Width` is.
    known = {Path(name).name for name in files.paths} | {c.name for r in readings for t in r.tables for c in t.columns}
    others = [name for name in _FILE_NAME.findall(question) if not any(name in other for other in known)]
    match tool:
        case "search":
            return is_replan or not (urls or only_tables)
        case "scrape":
            return bool(urls) or "www." in question
        case "read_file":
            return bool(readings or others) and not only_tables
        case "think":
            return not only_tables or bool(urls) or any(_is_for_reading(t) for one in readings for t in one.tables)
        case "write_file":
            return any(_WRITABLE.search(name) for name in others)
    return True


def _is_for_reading(table: Table) -> bool:
    """Whether most of it is prose, in most rows: reviews, say, rather than figures with a few remarks."""
    lengths = {c.name: sum(len(str(value)) * times for value, times in c.counts.items()) for c in table.columns}
    prose = sum(lengths[c.name] for c in table.columns if c.is_prose and c.missing < table.rows / 2)
    return prose > sum(lengths.values()) / 2
