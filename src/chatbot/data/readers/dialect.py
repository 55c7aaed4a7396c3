"""Detects the delimiter and quoting of a CSV file, by parsing it with each candidate.

CleverCSV and DuckDB's sniffer misread files with one column or with stray quotes, which this reads correctly.
"""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

_DELIMITERS = "\t;|,"  # Where two fit alike, the earlier is less likely to be a part of the values.
_ROWS = 300
_LONGEST_CELL = 2**26
_NUMBER = re.compile(r"[^\w,;|]*\d[\d.,\s']*[^\w,;|]*")
_FOREIGN = re.compile(r'[\t;|]|,(?! )|^"|^[^"]*"$')
_COMMENT = re.compile(r"(?m)^#(?: [^,;|\t\r\n]*)?\r?\n")
_SEP_LINE = re.compile(r'"?sep=(.)"?\s*[\r\n]', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """How a file is split into cells. `share` is the fraction of rows that split into the usual number."""

    delimiter: str
    quote: str = '"'
    escape: str | None = None
    skips_spaces: bool = False
    is_quoted: bool = True
    share: float = 0.0

    def rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        csv.field_size_limit(_LONGEST_CELL)
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=self.skips_spaces,
            quoting=csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE,
        )

    @property
    def origin(self) -> Literal["csv", "european csv"]:
        """A European file has semicolons, as spreadsheets write where the comma is the decimal mark."""
        return "european csv" if self.delimiter == ";" and self.share > 0 else "csv"

    @property
    def options(self) -> dict[str, str]:
        """The arguments for `pd.read_csv`, as Python source."""
        ours = (self.delimiter, self.quote, self.escape, self.skips_spaces, 0 if self.is_quoted else csv.QUOTE_NONE)
        usual = {"sep": ",", "quotechar": '"', "escapechar": None, "skipinitialspace": False, "quoting": 0}
        return {
            name: repr(value) for (name, default), value in zip(usual.items(), ours, strict=True) if value != default
        }


def detect_dialect(text: str) -> Dialect:
    told = _SEP_LINE.match(text)
    uncommented = _COMMENT.sub("", text)
    text = uncommented if uncommented.count("\n") > 2 else text
    scored = [_scored(dialect, text) for dialect in _candidates(text, told[1] if told else _DELIMITERS)]
    best = max(scored, key=lambda pair: pair[0], default=(0, Dialect(",")))[1]
    if told or (best.share >= 0.3 and not _is_one_column(best, text)):
        return best
    spaced = _scored(Dialect(" ", skips_spaces=True), text)[1]
    rows = _sample(spaced, text)
    fewest = 1 if "  " in text else 2  # "Pixel 8" is one name.
    if (
        spaced.share >= 0.95
        and len(rows) > 2
        and all(sum(map(bool, map(_NUMBER.fullmatch, row))) >= fewest for row in rows[1:])
    ):
        return spaced
    return Dialect(next((mark for mark in ",;\t|" if mark not in text), "\x1f"))


def _candidates(text: str, delimiters: str) -> Iterator[Dialect]:
    for delimiter in filter(text.__contains__, delimiters):
        edge = re.escape(delimiter)
        plain = Dialect(
            delimiter, skips_spaces=f'{delimiter} "' in text or 2 * text.count(f"{delimiter} ") > text.count(delimiter)
        )
        if len(re.findall(rf"(?m)(?:^|{edge})'[^'\n]*'(?={edge}|\r?$)", text)) > max(1, text.count('"')):
            yield replace(plain, quote="'")
        if re.search(rf'\\"(?!{edge}|\r?\n|")', text):
            yield replace(plain, escape="\\")
        if '"' in text and _has_stray_quotes(plain, text):
            yield replace(plain, is_quoted=False)
        yield plain


def _has_stray_quotes(dialect: Dialect, text: str) -> bool:
    """Whether quotes would merge rows, though every line has the same number of cells if they are ignored."""
    counts = {line.count(dialect.delimiter) for line in text.splitlines()[:_ROWS] if line.strip()}
    swallows = any("\n" in cell and dialect.delimiter in cell for row in _sample(dialect, text) for cell in row)
    # A real cell of several lines may well hold commas.
    return swallows and len(counts) == 1 and (dialect.delimiter != "," or text.count('"') % 2 == 1)


def _sample(dialect: Dialect, text: str) -> list[list[str]]:
    rows = dialect.rows(io.StringIO(text, newline=""))
    return list(itertools.islice((row for row in rows if "".join(row).strip()), _ROWS))


def _scored(dialect: Dialect, text: str) -> tuple[float, Dialect]:
    rows = _sample(dialect, text)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0, dialect
    width, usual = widths.most_common(1)[0]
    cells = [cell for row in rows for cell in row if cell]
    foreign = sum(bool(_FOREIGN.search(cell)) and not _NUMBER.fullmatch(cell) for cell in cells) / len(cells)
    # Rows that only lack their last cells count half.
    share = (usual + sum(count for other, count in widths.items() if other < width) / 2) / len(rows)
    return share * (1 - foreign / 2) if dialect.is_quoted else share, replace(dialect, share=share)


def _is_one_column(dialect: Dialect, text: str) -> bool:
    """Whether the text is one heading above values such as 1,5, or above values of which only some would split."""
    heading, *lines = [line.strip() for line in text.splitlines()[:_ROWS] if line.strip()]
    if re.search(r"[\t;|,]", heading):
        return False
    # Below a title, a table is a run of rows that all split.
    splits = "".join("x" if len(row) > 1 else " " for row in _sample(dialect, text))
    is_scattered = "xx" not in splits or (len(splits.split()) > 1 and splits.count("x") <= len(splits) / 2)
    return is_scattered or all(re.fullmatch(r"-?[\d.]+(,\d+)?", line) for line in lines[:-1] or lines)
