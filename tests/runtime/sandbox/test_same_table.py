"""`load` and `sql` see the same table: the same days, names and types."""

import csv
import io
import random
from datetime import datetime, timedelta

import pandas as pd
import pytest

from chatbot.data.readers import views
from chatbot.runtime.sandbox.child.queries import run_query, tables_named
from chatbot.runtime.sandbox.child.tables import loader
from chatbot.tools.python.loading import loadable
from tests.support.files import files_of, saved, workbook

NAMES = ["Total", "total", "TOTAL", "day", "Day", "order", "unit price", 'a "b"', "t", "é", "É", "2024", "a.b", "sum"]


def moment(chance):
    return datetime(2025, chance.randint(1, 12), 1) + timedelta(minutes=chance.choice([-30, 30, 0, 700]))


def column(chance, rows):
    zone = chance.choice(["+01:00", "-05:00", "+05:30", "-03:30", "+13:00", "Z"])
    cell = chance.choice(
        [
            lambda: str(chance.randint(-99, 99)),
            lambda: f"{chance.uniform(0, 9000):,.2f}",
            lambda: chance.choice(["north", "South", "it's", "x y"]),
            lambda: f"{chance.randint(0, 99):04}",
            lambda: chance.choice(["true", "false"]),
            lambda: f"{moment(chance):%Y-%m-%d}",
            lambda: f"{moment(chance):%d/%m/%Y %H:%M}",
            lambda: moment(chance).isoformat() + zone,
            lambda: moment(chance).isoformat() + zone,
            lambda: moment(chance).isoformat() + chance.choice(["+01:00", "+02:00"]),
        ]
    )
    gaps = chance.choice([0, 0.3])
    return [cell(), *("" if chance.random() < gaps else cell() for _ in range(rows - 1))]


def saved_table(seed, kind):
    chance = random.Random(seed)
    columns = {"id": list(range(8))} | {name: column(chance, 8) for name in chance.sample(NAMES, 5)}
    rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
    if kind == "xlsx":
        return saved("t.xlsx", workbook(Sheet=rows))
    csv.writer(text := io.StringIO()).writerows(rows)
    saved("t.csv", text.getvalue())
    if kind == "parquet":
        helpers("t.csv")[0]("t.csv").to_parquet("t.parquet")
    return f"t.{kind}"


def helpers(*names):
    known = loadable("\n".join(f"load({name!r})" for name in names), files_of(*names))
    attached = [table for entry in known.values() for table in entry["tables"]]
    return loader(known), lambda query, **frames: run_query(query, tables_named(query, attached, frames))


@pytest.fixture(autouse=True)
def as_in_a_sandbox(monkeypatch):
    monkeypatch.setattr("chatbot.runtime.sandbox.child.tables._key_of", lambda name, known: name)


def plain(cells):
    return [None if pd.isna(cell) else cell for cell in cells]


def kind_of(cells):
    return "number" if pd.api.types.is_any_real_numeric_dtype(cells) else pd.api.types.infer_dtype(cells)


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_any_table_is_the_same_in_both(kind, is_streamed, monkeypatch):
    monkeypatch.setattr(views, "LARGEST_LOADED", 1 if is_streamed else 10**8)
    for seed in range(4 * is_streamed, 4 * is_streamed + 4):
        name = saved_table(seed, kind)
        load, sql = helpers(name)
        loaded, queried = load(name), sql("select * from t order by id")
        assert list(queried.columns) == list(loaded.columns), seed
        for column_name, cells in loaded.items():
            quoted = views.quoted(column_name)
            if cells.dtype.kind == "M":
                days = sql(f"select strftime({quoted}, '%Y-%m-%d %H:%M') from t order by id").iloc[:, 0]
                assert plain(days) == plain(cells.dt.strftime("%Y-%m-%d %H:%M")), (seed, column_name)
                cells = cells.dt.tz_localize(None) if queried[column_name].dt.tz is None and is_streamed else cells
            alone = sql(f"select {quoted} from t order by id")[column_name]
            assert plain(alone) == plain(queried[column_name]) == plain(cells), (seed, column_name)
            assert kind_of(alone.dropna()) == kind_of(cells.dropna()), (seed, column_name)


def test_names_that_differ_by_case_are_told_apart_with_or_without_quotes():
    _, sql = helpers(saved("t.csv", "Total,total,k\n1,10,total\n2,20,Total\n"))
    found = sql("""select sum("total") as total, sum(t.Total) as Total from t where k != 'Total' -- total""")
    assert found.to_dict("records") == [{"total": 10, "Total": 1}]


def test_times_in_two_zones_keep_their_days_and_their_distance():
    _, sql = helpers(saved("t.csv", "a,b\n2025-02-28T23:00:00-05:00,2025-03-01T06:30:00+02:00\n"))
    assert sql("select day(a), hour(b) from t").to_numpy().tolist() == [[28, 6]]
    assert sql("select date_diff('minute', a, b) from t").squeeze() == 30


def test_of_two_tables_with_one_name_neither_is_picked_in_silence():
    _, sql = helpers(saved("t.csv", "n\n1\n"), saved("t.xlsx", workbook(Sheet=[["n"], [2]])))
    with pytest.raises(ValueError, match=r"t\.csv and t\.xlsx each have a table t"):
        sql("select n from t")


def test_a_time_that_is_written_with_its_zone_is_a_moment_and_a_type_is_no_column():
    _, sql = helpers(saved("t.csv", "Date,date\n2025-03-01T00:30:00+05:30,1\n2025-03-01T08:30:00+05:30,2\n"))
    assert sql("select sum(date) from t where Date >= '2025-03-01T00:00:00Z'").squeeze() == 2
    assert sql("select sum(date) from t where cast(Date as date) = date '2025-03-01'").squeeze() == 3


def test_a_query_takes_periods_and_bins_as_text_and_keeps_their_order():
    table = pd.DataFrame({"n": [20, 7, 8], "day": pd.to_datetime(["2024-11-02", "2024-01-05", None])})
    table = table.assign(month=table.day.dt.to_period("M"), band=pd.cut(table.n, [5, 10, 100]), wave=1j)
    table = table.assign(span=table.band.astype("interval"), rare=pd.arrays.SparseArray([0, 0, 1]))
    kinds = list(table.dtypes)

    def rows(query, given=table):
        return run_query(query, tables_named(query, [], {"t": given})).to_numpy().tolist()

    for name in ("band", "span"):
        assert rows(f"SELECT {name}, sum(n) FROM t GROUP BY 1 ORDER BY 1") == [["(5, 10]", 15], ["(10, 100]", 20]]
    assert rows("SELECT count(month), sum(rare), sum(n) FILTER (month = '2024-11') FROM t") == [[2, 1, 20]]
    assert rows("SELECT * FROM t ORDER BY 1", table.groupby("month").n.sum()) == [["2024-01", 7], ["2024-11", 20]]
    assert list(table.dtypes) == kinds
