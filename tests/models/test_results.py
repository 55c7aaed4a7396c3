from pathlib import Path

import pytest

from chatbot.common.tabular import as_tabular, readable, tables_in
from chatbot.models.results import account
from tests.support.files import saved
from tests.support.model_server import fenced, plan, task
from tests.support.processes import ask
from tests.support.sales import JULY

READ = ["Read sales.csv: 5 rows", "Read regions.csv: 1 row"]


@pytest.mark.parametrize(
    ("name", "values", "shown"),
    [
        ("sales", [271215.0, 5.0, None], ["271,215", "5", ""]),
        ("sales", [63839.70999999999, 2], ["63,839.71", "2.00"]),
        ("share", [0.012345, 0.5], ["0.0123", "0.5000"]),
        ("p", [1e-9, 0.5], ["1e-09", "0.5"]),
        ("n", [2023, 2024], ["2023", "2024"]),
        ("order_id", [100234, 100235], ["100234", "100235"]),
        ("big", [10**20 + 1], ["100,000,000,000,000,000,001"]),
        ("day", ["2024-03-05T00:00:00"], ["2024-03-05"]),
    ],
)
def test_numbers_are_readable(name, values, shown):
    assert as_tabular({name: values}).texts() == [[text] for text in shown]


def test_one_value_keeps_its_digits():
    assert list(map(readable, [271215.0, 0.123456789, 2024.0, 1234567])) == [
        "271,215",
        "0.123456789",
        "2024",
        "1234567",
    ]


def test_a_result_may_hold_several_tables():
    found = tables_in(
        {"best": "North", "by_month": [{"m": 1}], "pivot": {"N": {"a": 1, "b": 2}, "S": {"a": 3, "b": 4}}}
    )
    assert [(one.title, one.names) for one in found] == [
        ("", ["", "Value"]),
        ("by_month", ["m"]),
        ("pivot", ["", "a", "b"]),
    ]


@pytest.fixture
def answer_with(bot, model):
    def answer(code):
        model.on("plan", plan(task("a", "python", "Work it out")))
        model.on("code", fenced(code))
        model.on("answer", "Here it is.")
        return bot.ask("Work it out", [saved("sales.csv", JULY), saved("regions.csv", "region,boss\nNorth,Ann\n")])

    return answer


def test_the_account_has_the_rows_that_pandas_really_left(answer_with):
    code = """sales, regions = load('sales.csv'), load('regions.csv')
sales.drop_duplicates('amount', inplace=True)
result = len(sales[sales.kind == 'sale'].query('amount > 5').merge(regions, on='region', how='left'))"""
    assert account(answer_with(code)) == [
        *READ,
        "Step drop_duplicates('amount', inplace=True): 5 of 5 rows left",
        "Filter sales.kind == 'sale': 4 of 5 rows left",
        "Filter query('amount > 5'): 3 of 4 rows left",
        "Joined 3 rows with 1 on region: 3 rows",
        "Not checked by a second calculation.",
    ]


def test_the_account_has_the_rows_that_a_query_really_left(answer_with):
    query = "with s as (from sales where amount > 5) "
    query += "select 2 * count(*) filter (amount > 9) from s left join regions using (region) where boss = 'Ann'"
    assert account(answer_with(f"result = sql({query!r}).squeeze()"))[:-1] == [
        *READ,
        "Filter (amount > 5): 3 of 5 rows left",
        "Joined 3 rows with 1 on region: 3 rows",
        "Filter (boss = 'Ann'): 2 of 3 rows left",
        "Filter (amount > 9): 1 of 2 rows left",
    ]


def test_a_table_is_shown_by_code_and_a_long_one_is_saved_whole(answer_with):
    run = answer_with("result = [{'n': n, 'sales': 271215.0 * n} for n in range(len(load('sales.csv')) * 6)]")
    assert (run.answer, len(Path(run.tasks[0].artifacts[0]).read_text().splitlines())) == ("Here it is.", 31)
    printed = ask("Work it out", "-f", "sales.csv").stdout
    assert all(part in printed for part in ("| n | sales |", "| 1 | 271,215 |", "And 10 more rows.", f"- {READ[0]}"))
    assert "7,865,235" in ask("show").stdout
