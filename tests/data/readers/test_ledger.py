"""Seeded reports with titles, totals, notes and gaps give the same tables in every format, and lose no cell."""

import random
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from chatbot.data.readers.base import Overrides
from chatbot.data.readers.files import read_file
from tests.support.files import rows_of, tables_in
from tests.support.grids import FORMATS, saved_as
from tests.support.processes import ask, ask_json

REGIONS = ["North", "South", "East", "West"]
ITEMS = ["Bolts", "Nuts", "Screws", "Rivets", "Washers", "Hinges"]
WORDS = ["Total", "Summe", "Yhteensä", "Iomlán"]  # The last is in no list of ours.


@dataclass
class Report:
    rows: list = field(default_factory=list)
    tables: list = field(default_factory=list)
    cells: Counter = field(default_factory=Counter)

    def add(self, place, *cells):
        self.rows.append(list(cells))
        self.cells[place] += sum(cell is not None for cell in cells)


def sums(records):
    return sum(record[2] for record in records), round(sum(record[3] for record in records), 2)


def add_table(report, rng, names, *, has_gaps):
    """Its groups are named in each row, or once, or by a heading, or by a total above them."""
    naming, word = rng.choice(["each", "once", "heading", "parent"]), rng.choice(WORDS)
    has_subtotals = naming == "once" or (naming != "parent" and rng.random() < 0.6)
    report.add("header", *names)
    records = []
    for region in rng.sample(REGIONS, rng.randint(2, 4)):
        items = rng.sample(ITEMS, rng.randint(2, 5))
        group = [[region, item, rng.randint(11, 990), rng.randint(1000, 99_999) / 100] for item in items]
        if naming == "heading":
            report.add("title", region, None, None, None)
        if naming == "parent":
            report.add("total", region, None, *sums(group))
        for number, record in enumerate(group):
            report.add("data", region if naming == "each" or (naming == "once" and not number) else None, *record[1:])
        if has_subtotals:
            report.add("total", f"{region} {word}", None, *sums(group))
        report.rows += [[]] * (has_gaps and rng.random() < 0.3)
        records += group
    if rng.random() < 0.7:
        report.add("total", word, None, *sums(records))
    report.tables.append([names, *records])


def report_of(seed, *, is_printed):
    """On a printed page, titles and notes stand outside a table's lines."""
    rng, report = random.Random(seed), Report()
    for names in [["Region", "Item", "Units", "Sales"], ["Depot", "Part", "Stock", "Value"]][
        : 1 if is_printed else rng.randint(1, 2)
    ]:
        report.rows += [[]] * bool(report.tables)
        if not is_printed and rng.random() < 0.6:
            report.add("title", f"{names[3]} by {names[0].lower()}")
            report.rows += [[]] * rng.randint(0, 1)
        add_table(report, rng, names, has_gaps=not is_printed)
    if not is_printed and rng.random() < 0.6:
        report.rows.append([])
        report.add("footnote", "Source: our own books")
    return report


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_gives_the_same_tables_and_a_ledger_that_adds_up(suffix):
    for seed in range(12 if suffix in ("docx", "pdf") else 40):
        report = report_of(seed, is_printed=suffix == "pdf")
        name = saved_as(suffix, report.rows)
        assert [rows_of(frame) for frame in tables_in(name).values()] == report.tables, (seed, report.rows)
        tables = read_file(Path(name), Overrides()).tables
        assert sum((Counter(table.ledger.cells) for table in tables), Counter()) == report.cells, (seed, report.rows)
        assert not [note.text for table in tables for note in table.notes if note.is_doubt], (seed, report.rows)


def test_no_grid_loses_a_cell_or_crashes_the_reader():
    rng = random.Random(5)
    cells = [None, None, " ", "a", "b", "Total", "1", "2", "3", "6", "2.5", "-", "2024-01-31", "# x", "-999", "1:30"]
    for _ in range(300):
        width = rng.randint(2, 5)
        rows = [[rng.choice(cells) for _ in range(width)] * (rng.random() < 0.85) for _ in range(rng.randint(2, 12))]
        rows.append(["z"] * width)
        name = saved_as("tsv", rows)
        tables, frames = read_file(Path(name), Overrides()).tables, tables_in(name).values()
        filled = sum(bool(cell and cell.strip()) for row in rows for cell in row)
        assert sum(sum(table.ledger.cells.values()) for table in tables) == filled, rows
        assert sorted(map(len, frames)) == sorted(table.rows for table in tables), rows


def test_the_preview_shows_the_ledger():
    rows = [["Costs"], [], ["item", "cost"], ["Tea", 40], ["Milk", 25], ["Total", 65], [], ["Source: the till"]]
    ledger = ask_json("preview", saved_as("csv", rows))["ledger"]
    assert ledger["cells"] == {"header": 2, "title": 1, "footnote": 1, "total": 2, "data": 4}
    assert [(row["row"], row["place"]) for row in ledger["rows"]] == [(1, "title"), (6, "total"), (8, "footnote")]
    assert "it is the total of rows 4 to 5" in ask("preview", "t.csv").stdout
