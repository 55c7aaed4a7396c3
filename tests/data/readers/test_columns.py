"""A column's type comes from every row, and its conversion loses nothing."""

from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest

from chatbot.data.readers import delimited, views
from chatbot.data.readers.base import Overrides
from chatbot.data.readers.files import read_file
from chatbot.data.readers.grids import tally
from chatbot.data.result_file import write_parquet
from chatbot.runtime.sandbox.child.queries import run_query
from chatbot.tools.python.loading import loadable
from tests.support.files import files_of, load, saved, workbook
from tests.support.grids import as_csv, saved_as


@pytest.fixture(params=["csv", "xlsx"])
def column(request):
    """Gives the cells of a column as a script gets them, and the doubts about it."""

    def read(cells, name="value"):
        file = saved_as(request.param, [["who", name], *([f"p{number}", cell] for number, cell in enumerate(cells))])
        notes = read_file(Path(file), Overrides()).tables[0].notes
        return load(file)[name], " ".join(note.text for note in notes if note.is_doubt)

    return read


def test_a_word_among_numbers_is_missing_and_named_and_within_reach(column):
    cells, doubts = column([900, 1000, 85, "pending", 12000, 7])
    assert (cells.min(), cells.count(), "'pending'" in doubts) == (7, 5, True)
    assert load(next(Path().glob("t.*")).name, part="text").value[3] == "pending"


def test_a_flag_after_a_figure_is_not_part_of_it(column):
    cells, doubts = column(["12.5 p", "20.5", ": c", "33 e", "4[1]", "7*"])
    assert (cells.sum(), "'12.5 p'" in doubts) == (77, True)


@pytest.mark.parametrize("code", [-999, -9999, "-999.0", 9999])
def test_a_placeholder_enters_no_mean(column, code):
    cells, doubts = column([code if number % 10 == 0 else 10 + number % 3 for number in range(30)])
    assert (cells.mean(), str(code) in doubts) == (11, True)


def test_a_price_of_999_is_a_price(column):
    assert column([499, 999, 1299, 999, 799])[0].sum() == 4595


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("version", ["1.1", "1.10", "1.2", "1.20"]),
        ("x", ["1.8", "1.9", "1.10", "1.1"]),
        ("code", ["1E5", "2E3", "10E4"]),
    ],
)
def test_texts_that_differ_stay_different(column, name, written):
    assert list(column(written, name)[0]) == written


def test_no_digit_is_lost(column):
    written = ["12345678901234567.89", "0.1", "12345678901234567.88"]
    assert list(column(written)[0]) == list(map(Decimal, written))


def test_nor_by_a_query():
    query = "SELECT 123456789012345678901234567890::DECIMAL(30, 0) AS a, sum(x) AS b, 1.5::DECIMAL(20, 2) AS c FROM t"
    frame = run_query(query, {"t": pd.DataFrame({"x": [2**62, 2**62 + 1, 2**62]})})
    assert frame.to_dict("records") == [{"a": 123456789012345678901234567890, "b": 3 * 2**62 + 1, "c": 1.5}]


def test_nor_from_a_server(tmp_path):
    rows = [[Decimal(7), Decimal("0.1"), Decimal("0.5")]]
    more = [[Decimal(10**29 + 1), Decimal("0.12345678901234567891"), Decimal(1) / 3]]
    write_parquet(["id", "exact", "mean"], [rows, more], tmp_path / "a" / "t.parquet", exact=[1])
    frame = pd.read_parquet(tmp_path / "a" / "t.parquet")
    assert frame.to_numpy().tolist() == [[7, Decimal("0.1"), 0.5], [10**29 + 1, more[0][1], 1 / 3]]


def test_no_offset_is_lost(column):
    times, _ = column(["2025-03-03 09:00-05:00", "2025-03-03 15:30+01:00"])
    assert times[1] - times[0] == timedelta(minutes=30)


def test_the_firsts_of_months_are_not_days_of_january(column):
    days, doubts = column([f"01/{month:02}/{year}" for year in (2024, 2025) for month in range(1, 13)])
    assert (days.dt.month.nunique(), doubts) == (12, "")


@pytest.mark.parametrize(
    ("written", "minutes"),
    [(["9:30:00", "37:15:00"], [570, 2235]), (["1h 30m", "45m"], [90, 45]), (["PT2H", "PT15M"], [120, 15])],
)
def test_durations_are_durations(column, written, minutes):
    assert list(column(written)[0]) == [timedelta(minutes=one) for one in minutes]


def test_so_are_those_of_a_workbook():
    lengths = [timedelta(hours=7, minutes=30), timedelta(hours=41)]
    assert list(load(saved("t.xlsx", workbook(t=[["k", "x"], *(["a", one] for one in lengths)]))).x) == lengths


@pytest.mark.parametrize("way", ["in bulk", "sampled", "streamed", "past the tally"])
def test_odd_cells_in_the_middle_of_a_large_file_are_found(monkeypatch, way):
    limits = {
        "in bulk": [],
        "sampled": [(delimited, "LARGEST_COUNTED", 0), (delimited, "_PIECE", 2**10)],
        "streamed": [(delimited, "LARGEST_COUNTED", 0), (delimited, "_PIECE", 2**10), (views, "LARGEST_LOADED", 0)],
        "past the tally": [(delimited, "SMALLEST_IN_BULK", 10**9), (tally, "MOST_CELLS", 100)],
    }
    for limit in [(delimited, "SMALLEST_IN_BULK", 0), *limits[way]]:
        monkeypatch.setattr(*limit)
    rows = [[f"k{number}", number % 7, number + 0.5] for number in range(9000)]
    for row in rows[4700:4710]:
        row[1:] = "-", "late"
    name = saved("t.csv", as_csv([["k", "n", "x"], *rows]))
    table = loadable("sql('from t')", files_of(name))[name]["tables"][0]
    frame = run_query("FROM t", {"t": table}) if way == "streamed" else load(name)
    assert (int((frame.n == 5).sum()), int(frame.x.isna().sum())) == (sum(row[1] == 5 for row in rows), 10)
    assert files_of(name).read(name, in_full=True).tables[0].column("x").odd == {"late": 10}


def test_a_payment_of_999_is_a_payment(column):
    assert column([-4.5, -31, -999, -2.8, 12, -5])[0].min() == -999


def test_ten_or_more_is_not_read_as_ten_in_silence(column):
    assert "10+" in column([2, 3, "10+", 1])[1]
