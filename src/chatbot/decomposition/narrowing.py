"""A small model picks tools that cannot apply, so it is offered only those that its files and links give work to."""

import re
from pathlib import Path

from chatbot.readers.shelf import Shelf
from chatbot.text import find_urls

_FILE_NAME = re.compile(r"[\w-]+\.[A-Za-z]\w{1,7}\b|\b[A-Z]\w+file\b|\b(?:README|LICENSE)\b")


def applies(tool: str, question: str, files: Shelf, *, is_replan: bool) -> bool:
    for url in (urls := find_urls(question)):
        question = question.replace(url, "")
    readings = files.readings(question).values()
    only_tables = bool(readings) and all(reading.is_table for reading in readings)
    # A column may be named like a file, as `Sepal.Width` is.
    known = {Path(name).name for name in files.paths} | {c.name for r in readings for t in r.tables for c in t.columns}
    names_a_file = any(not any(name in other for other in known) for name in _FILE_NAME.findall(question))
    match tool:
        case "search":
            return is_replan or not (urls or only_tables)
        case "scrape":
            return bool(urls) or "www." in question
        case "read_file":
            return bool(readings or names_a_file) and not only_tables
        case "think":
            has_prose = any(c.is_prose for reading in readings for table in reading.tables for c in table.columns)
            return not only_tables or has_prose or bool(urls)
        case "write_file":
            return names_a_file
    return True
