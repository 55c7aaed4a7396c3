"""In older releases of Python, `csv` does not quote a carriage return if lines end in "\\n", as pandas' do.

The rest of such a cell then begins a new row, and may begin with "=".
"""

import csv
import io
from typing import Any

_writer = csv.writer


def mend() -> None:
    text = io.StringIO()
    _writer(text, lineterminator="\n").writerow(["a\rb"])
    if '"' not in text.getvalue():
        csv.writer = _quoting_writer


def _quoting_writer(file: Any, /, *arguments: Any, **options: Any) -> Any:
    if options.get("lineterminator") != "\n":
        return _writer(file, *arguments, **options)
    options["lineterminator"] = "\r\n"
    return _writer(_WithLineFeeds(file), *arguments, **options)


class _WithLineFeeds:
    """A file for a writer that writes each row with one call."""

    def __init__(self, file: Any) -> None:
        self._write = file.write

    def write(self, row: str) -> Any:
        return self._write(f"{row[:-2]}\n")
