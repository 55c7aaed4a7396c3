"""Each form that a small model's grammar can write gives the same values on a real server as in DuckDB."""

import math
import random
import re
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import pytest
from pyarrow import parquet
from sqlalchemy import text

from chatbot.common.cancellation import Cancellation
from chatbot.common.errors import TaskError
from chatbot.data import relations
from chatbot.data.server import DatabaseServer
from chatbot.tools.python.query.catalog import Catalog
from chatbot.tools.python.query.grammar import query_rules
from chatbot.tools.python.query.sql import completed

pytestmark = pytest.mark.slow
TYPES = {
    "duckdb": {"small": "BIGINT", "cash": "DOUBLE", "time": "TIMESTAMP", "state": "TEXT"},
    "postgresql": {"small": "SMALLINT", "cash": "MONEY", "time": "TIMESTAMP", "state": "sale_state"},
    "mysql": {
        "small": "SMALLINT UNSIGNED",
        "cash": "DECIMAL(9, 2)",
        "time": "DATETIME",
        "state": "ENUM('open', 'done')",
    },
}
TABLES = [
    "CREATE TABLE shops (shop_id INTEGER PRIMARY KEY, town VARCHAR(20))",
    "INSERT INTO shops VALUES (1, 'Bath'), (2, 'York'), (3, 'Hull')",
    'CREATE TABLE sales (id INTEGER, shop_id INTEGER, region VARCHAR(9), units {small}, "Price" DOUBLE PRECISION, '
    'fee {cash}, weight VARCHAR(12), due DATE, sold {time}, paid BOOLEAN, state {state}, "user" INTEGER, '
    "FOREIGN KEY (shop_id) REFERENCES shops (shop_id))",
]
KEYS = ["region", "state", "paid", "town", "shop_id"]
KEYS += [f"{part}({day})" for part in ("YEAR", "QUARTER", "MONTH", "DAY", "HOUR") for day in ("due", "sold")]
KEYS += ["DAYNAME(due)", "DAYNAME(sold)", "MONTHNAME(sold)", "STRFTIME(due, '%Y-%m')", "STRFTIME(sold, '%Y-%m')"]
AMOUNTS = ["units", "Price", "fee", "weight", "user", "units * units", "units - 400", "units / 7", "id / (units - 300)"]
AMOUNTS += ["(Price + fee) * -1.5", "HOUR(sold) - 30", "YEAR(due) / 7", "DATE_DIFF('day', due, sold)"]
AGGREGATES = [f"{name}({one})" for name in ("SUM", "AVG", "MEDIAN", "STDDEV", "MIN", "MAX") for one in AMOUNTS]
AGGREGATES += ["COUNT(*)", "COUNT(units)", "COUNT(DISTINCT region)", "MIN(due)", "MAX(sold)", "MIN(region)"]
AGGREGATES += ["MIN(state)", "MAX(paid)", "CORR(units, Price)", "CORR(fee, weight)", "CORR(user, id)"]
CONDITIONS = [f"units {sign} 300" for sign in ("=", "!=", ">", ">=", "<", "<=")]
CONDITIONS += [
    *("units IS NULL", "region IS NOT NULL", "Price > fee", "fee BETWEEN 2 AND 5.5", "units IN (300, 301)"),
    *("region = 'North'", "region > 'North'", "region IN ('North', 'East')", "region NOT IN ('North')"),
    *("region ILIKE '%TH'", "region NOT ILIKE 'n%'", "state ILIKE 'OP%'", "state = 'Lost'", "state < 'open'"),
    *("paid = TRUE", "paid IN (FALSE)", "town = 'York'", "weight > 1100", "QUARTER(due) = 2", "HOUR(sold) >= 12"),
    *("sold <= '2024-03-31'", "sold BETWEEN '2024-01-01' AND '2024-03-31'", "due = '2024-03-31'", "sold > due"),
    *("id IN (SELECT user FROM sales)", "shop_id NOT IN (SELECT shop_id FROM shops WHERE town = 'York')"),
    *("Price > (SELECT MEDIAN(Price) FROM sales WHERE paid = TRUE)", "units < (SELECT AVG(units) FROM sales) - 2"),
    *("due > (SELECT MAX(due) FROM sales) - 100", "(units < 300 OR region = 'East') AND id > 3 OR id = 1"),
]
GROWTH = "GROWTH({}, YEAR(sold) = 2023, YEAR(sold) = 2024)"
TOTALS = ["100 * COUNT(*) FILTER (WHERE paid = TRUE) / COUNT(*)", "ABS(MIN(fee) - MAX(fee))", "SUM(units) / 0"]
TOTALS += ["ROUND(AVG(Price), 2)", "ROUND(MIN(Price), 0)", "ROUND(MEDIAN(units) / 7, 3)", "(SUM(id) + 1) / 3"]
TOTALS += ["SUM(fee) / (SELECT SUM(fee) FROM sales)", "MEDIAN(fee) - MEDIAN(units)", "CORR(id, id)"]
TOTALS += [kind + GROWTH.format(one) for kind in ("", "PERCENT_") for one in ("SUM(fee)", "MEDIAN(Price)", "COUNT(*)")]
MEASURES = [*AGGREGATES, *TOTALS, *(f"{one} FILTER (WHERE region = 'North')" for one in AGGREGATES)]
MEASURES += [f"SUM(id) FILTER (WHERE {one})" for one in CONDITIONS]
QUERIES = [
    *(f"SELECT {', '.join(MEASURES[start : start + 12])} FROM sales" for start in range(0, len(MEASURES), 12)),
    f"SELECT region, {', '.join(TOTALS)} FROM sales GROUP BY region ORDER BY region DESC",
    *(f"SELECT {key}, SUM(id), MEDIAN(Price) FROM sales GROUP BY {key}" for key in KEYS),
    "SELECT DAYNAME(sold), COUNT(*) FROM sales GROUP BY DAYNAME(sold) ORDER BY DAYNAME(sold) DESC LIMIT 3",
    "SELECT MONTHNAME(due) FROM sales GROUP BY MONTHNAME(due) ORDER BY MONTHNAME(due) ASC LIMIT 3",
    "SELECT COUNT(*) FROM shops WHERE QUARTER(due) = 2 AND weight > 1100 AND state ILIKE 'OP%'",
    "SELECT (SELECT MEDIAN(fee) FROM sales) - (SELECT MAX(units) FROM sales) FROM sales",
    "SELECT MEDIAN(units), CORR(units, fee), STDDEV(fee) FROM sales WHERE id > 999",
    "SELECT region, paid, MEDIAN(fee) AS figure FROM sales GROUP BY region, paid ORDER BY figure ASC LIMIT 4",
    "SELECT region FROM sales GROUP BY region HAVING MEDIAN(units) > (SELECT MEDIAN(units) FROM sales)",
    "SELECT town FROM sales GROUP BY town HAVING COUNT(*) > 2 ORDER BY CORR(units, Price) DESC LIMIT 1",
    "SELECT region FROM sales GROUP BY region ORDER BY SUM(id) FILTER (WHERE id > 38) LIMIT 1",
    f"SELECT region FROM sales GROUP BY region ORDER BY {GROWTH.format('AVG(fee)')} DESC LIMIT 2",
    "SELECT Price * units FROM sales ORDER BY Price LIMIT 5",
    "SELECT id, weight FROM sales ORDER BY weight DESC LIMIT 5",
    "SELECT * FROM sales ORDER BY id DESC LIMIT 3",
    "SELECT MONTHNAME(due), * FROM shops WHERE id = 3",
    "SELECT DISTINCT region FROM sales ORDER BY region",
    "SELECT DISTINCT * FROM shops ORDER BY shop_id * -1",
]


def sales():
    pick, rows = random.Random(1), []
    for number in range(1, 42):
        sold = datetime(2024, 3, 31, 18) + timedelta(hours=pick.randrange(-9000, 5000) * (number > 1))
        cells = [pick.randrange(1, 4), pick.choice(["North", "South", "East"]), pick.randrange(295, 305)]
        cells += [2.5 + number * 0.37 * (number > 1), pick.randrange(900) / 100, f"1,{number * 7:03}.5 kg"]
        cells += [str(sold.date() - timedelta(number // 2)), str(sold), pick.random() < 0.5]
        cells += [pick.choice(["open", "done"]), pick.randrange(30)]
        written = ["NULL" if number > 1 and pick.random() < 0.1 else repr(cell) for cell in cells]
        rows.append(f"({number}, {', '.join(written)})")
    return f"INSERT INTO sales VALUES {', '.join(rows)}"


@pytest.fixture(scope="module")
def reference():
    with duckdb.connect() as connection:
        for statement in [*TABLES, sales()]:
            connection.execute(statement.format(**TYPES["duckdb"]))
        yield connection


@pytest.fixture(scope="module", params=["postgresql", "mysql"])
def server(request):
    url, engine = request.getfixturevalue(request.param)
    first = {"postgresql": "CREATE TYPE sale_state AS ENUM ('open', 'done')", "mysql": "SET sql_mode = ANSI_QUOTES"}
    with engine.connect() as connection:
        for statement in [first[request.param], *TABLES, sales()]:
            connection.execute(text(statement.format(**TYPES[request.param])))
    return DatabaseServer(url, Cancellation())


@pytest.fixture(scope="module")
def catalog(server):
    tables = {table.sheet: server.sampled(table) for table in server.ranked("") if table.sheet in ("sales", "shops")}
    return Catalog(tables, {}, {}, relations.joins(tables))


def comparable(value):
    """DuckDB divides by zero, where a server gives a missing value."""
    if isinstance(value, int | float | Decimal):
        return pytest.approx(float(value), rel=1e-9, abs=1e-9) if math.isfinite(value) else None
    return str(value) if isinstance(value, date) else value


def fetched(server, query, folder):
    server.fetch(server.translated(query), folder / "task/rows.parquet", 1000, 30)
    rows = parquet.read_table(folder / "task/rows.parquet").to_pylist()
    return [[float(cell) if isinstance(cell, int | Decimal) else cell for cell in row.values()] for row in rows]


def test_every_form_gives_duckdb_s_values(server, catalog, reference, tmp_path):
    wrong = []
    for written in QUERIES:
        query = completed(written, catalog)
        # A row that is divided by zero is missing, as in pandas' statistics of finite values.
        rows = reference.execute(query.replace("/ (units - 300)", "/ NULLIF(units - 300, 0)")).fetchall()
        try:
            got = [[str(c) if isinstance(c, date) else c for c in row] for row in fetched(server, query, tmp_path)]
        except TaskError as error:
            got = str(error)
        if got != [list(map(comparable, row)) for row in rows]:
            wrong.append(f"{server.translated(query)}\n  gave {got}\n  and not {rows}")
    assert not wrong, "\n".join(wrong)


def test_those_forms_have_every_word_of_the_grammar(catalog):
    words = set(re.findall(r"[A-Z][A-Z_]+[A-Z]", query_rules(catalog, "")))
    assert len(words) > 30 and [word for word in words if word not in " ".join(QUERIES)] == []


def test_distinct_values_are_ordered_by_the_first_row_of_each(server, reference, tmp_path):
    expected = reference.execute("SELECT region FROM sales GROUP BY 1 ORDER BY max(id) DESC").fetchall()
    assert fetched(server, "SELECT DISTINCT region FROM sales ORDER BY id DESC", tmp_path) == list(map(list, expected))


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT id FROM sales ORDER BY row_number LIMIT 1", "no order"),
        ("SELECT id FROM sales WHERE id = (SELECT MAX(row_number) FROM sales)", "no order"),
        ("SELECT region, SUM(id) FROM sales GROUP BY paid", "GROUP BY"),
        ("SELECT region FROM sales GROUP BY region ORDER BY due", "GROUP BY"),
    ],
)
def test_a_query_with_no_one_answer_is_refused(server, tmp_path, query, cause):
    with pytest.raises(TaskError, match=cause):
        fetched(server, query, tmp_path)
