"""What code prepares for a small model's query, writes into it, and takes out of it."""

from pathlib import Path

import pandas as pd
import pytest

from chatbot.common.source import method_of
from chatbot.data.file_set import FileSet
from chatbot.llm.base import Reply
from chatbot.runtime.sandbox.child.queries import run_query
from chatbot.tools.python.query.asked import Asked
from chatbot.tools.python.query.catalog import Catalog
from chatbot.tools.python.query.sql import as_script

FILES = {
    "rides": "shop_id,start,end,paid\n1,2030-01-05 10:00,2030-01-05 10:30,10.25\n"
    "1,2030-02-04 23:50,2030-02-05 00:50,30.75\n2,2030-04-06 08:00,2030-04-06 08:15,-4.15\n",
    "shops": "shop_id,name\n1,Dock\n2,Mill\n",
    "months": "town,Jan,Feb,Mar,Q1\nAsh,1,1,1,3\nElm,0,1,2,3\n",
    "visits": "town,2029,2030,2031\nAsh,10,20,15\nElm,5,4,25\n",
}


def catalog_of(*names):
    for name in names:
        Path(f"{name}.csv").write_text(FILES[name])
    files = FileSet({name: Path(f"{name}.csv") for name in names})
    tables = {name: files.read(name).tables[0] for name in names}
    return Catalog.of(tables, {name: f"load({name!r})" for name in names}).with_prepared()


def result_of(script):
    scope = {
        "load": lambda name: pd.read_csv(f"{name}.csv", parse_dates=["start", "end"] if name == "rides" else None),
        "sql": lambda query, **tables: run_query(query, tables),
    }
    exec(script, scope)
    result = scope["result"]
    return result.to_dict("list") if isinstance(result, pd.DataFrame) else getattr(result, "to_dict", lambda: result)()


def asked(question, verdict="not mentioned"):
    return Asked(question, lambda request: Reply(verdict, "m", 1, 1, 0))


@pytest.mark.parametrize(
    ("query", "right"),
    [
        ("SELECT AVG(minutes_from_start_to_end) FROM rides", 35),
        ("SELECT COUNT(*) FROM rides WHERE start_weekday IN ('Saturday', 'Sunday')", 2),
        ("SELECT SUM(paid_in), SUM(paid_out) FROM rides", {"total_paid_in": 41, "total_paid_out": 4.15}),
        (
            "SELECT start_month, COUNT(*) FROM rides GROUP BY start_month",
            {"start_month": ["January", "February", "April"], "count": [1, 1, 1]},
        ),
        ("SELECT COUNT(*) FROM rides WHERE start_month >= 'February'", 2),
        ("SELECT COUNT(*) AS figure FROM rides GROUP BY shop_id ORDER BY figure", {"shop_id": [2, 1], "count": [1, 2]}),
        ("SELECT SUM(value) FROM months_long", 6),
        ("SELECT PERCENT_GROWTH(SUM(paid), MONTH(start) = 1, MONTH(start) = 2) FROM rides", 200),
        ('SELECT "2030" - "2029" FROM visits_long WHERE town = \'Ash\'', 10),
        ("SELECT year FROM visits GROUP BY year ORDER BY SUM(value) DESC LIMIT 1", 2031),
        (
            "SELECT town FROM visits GROUP BY town ORDER BY GROWTH(SUM(value), year = 2029, year = 2031) DESC LIMIT 1",
            "Elm",
        ),
    ],
)
def test_a_query_may_use_what_code_derives(query, right):
    script = as_script(query, catalog_of(next(name for name in FILES if f"FROM {name}" in query)))
    assert result_of(script) == right and method_of(script).startswith("SELECT")


@pytest.mark.parametrize(
    ("asked_for", "shown", "order", "town"),
    [
        ("which town", "SUM(value) FILTER (WHERE year = 2031)", "SUM(value) DESC", "Elm"),
        ("which town", "MIN(value) FILTER (WHERE year = 2031) AS figure", "MIN(value)", "Ash"),
        ("which town", "MAX(value) FILTER (WHERE year = 2031)", "SUM(value) DESC", "Ash"),
        ("which town", "SUM(value), SUM(value) FILTER (WHERE year = 2031)", "SUM(value) DESC", "Ash"),
        ("how much", "SUM(value) FILTER (WHERE year = 2031)", "SUM(value) DESC", "Ash"),
    ],
)
def test_a_name_is_ranked_by_the_filtered_figure_beside_it(asked_for, shown, order, town):
    query = f"-- {asked_for}\nSELECT town, {shown} FROM visits GROUP BY town ORDER BY {order} LIMIT 1"
    assert result_of(as_script(query, catalog_of("visits")))["town"] == town


def test_whole_rows_have_only_the_users_columns():
    script = as_script("SELECT * FROM rides WHERE minutes_from_start_to_end > 20", catalog_of("rides"))
    assert list(result_of(script)) == ["shop_id", "start", "end", "paid"]


@pytest.mark.parametrize(
    ("shown", "question", "right"),
    [("shop_id", "Which shop took most?", "Dock"), ("shop_id", "Which shop id took most?", 1)],
)
def test_what_a_key_refers_to_is_shown_by_its_name(shown, question, right):
    query = f"SELECT {shown} FROM rides GROUP BY {shown} ORDER BY SUM(paid) DESC LIMIT 1"
    assert result_of(as_script(query, catalog_of("rides", "shops"), asked(question))) == right


@pytest.mark.parametrize(
    ("question", "condition", "verdict", "rows"),
    [
        ("How many rides?", "MONTH(start) = 2", "not mentioned", 3),
        ("How many rides at the dock?", "MONTH(start) = 4 AND name = 'Dock'", "not mentioned", 2),
        ("How many rides in february?", "MONTH(start) = 2", "not mentioned", 1),
        ("How many in the year before 2030?", "YEAR(start) = 2029", "not mentioned", 0),
        ("Wie viele im Februar?", "start_month = 'February'", "not mentioned", 1),
        ("How many paid over ten?", "paid > 10", "not mentioned", 2),
        ("How many at weekends?", "start_weekday = 'Saturday'", "asked", 2),
        ("How many at weekends?", "start_weekday = 'Saturday'", "I cannot tell.", 2),
    ],
)
def test_a_filter_stays_only_if_something_asks_for_it(question, condition, verdict, rows):
    query = f"SELECT COUNT(*) FROM rides WHERE {condition}"
    script = as_script(query, catalog_of("rides", "shops"), asked(question, verdict))
    assert result_of(script) == rows and ("does not ask for" in script) == question.startswith(
        ("How many rides?", "How many rides at")
    )


def test_months_of_two_years_stay_apart_when_a_script_is_run_on_a_newer_file():
    script = as_script("SELECT start_month FROM rides GROUP BY start_month", catalog_of("rides"))
    Path("rides.csv").write_text(FILES["rides"] + "1,2031-01-05 10:00,2031-01-05 10:30,1.25\n")
    assert list(result_of(script).values()) == ["2030-01", "2030-02", "2030-04", "2031-01"]


@pytest.mark.parametrize(("text", "right"), [("Docks", 41), ("mill", -4.15), ("Quay", None)])
def test_a_text_is_compared_with_the_column_that_has_it(text, right):
    script = as_script(f"SELECT SUM(paid) FROM rides WHERE start_weekday = '{text}'", catalog_of("rides", "shops"))
    assert (None if pd.isna(result := result_of(script)) else result) == right
