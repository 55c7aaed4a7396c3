"""A small model's queries about tables."""

import random
import re
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from chatbot import Chatbot
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Column
from chatbot.llm import prompts
from chatbot.runtime.sandbox.child.queries import run_query
from chatbot.tools.python.query.catalog import Catalog
from chatbot.tools.python.query.days import by_whole_days_in_pandas
from chatbot.tools.python.query.grammar import query_rules
from chatbot.tools.python.query.sql import as_script, completed
from tests.support.model_server import fenced, in_turn

FILES = {
    "orders": "id,firm,unit price,day,order\n1,a1,2.5,2030-01-05,3rd\n2,A1,4,2030-02-05,10th\n3,B2,1,2030-02-06,DNF\n"
    "4,B2,8,2030-03-01,1st\n4,B2,8,2030-03-01,1st\n",
    "firms": "firm,name,land\nA1,O'Hara,IE\nB2,Birch,NO\nC3,Cole,NO\n",
}


@pytest.fixture
def catalog():
    for name, text in FILES.items():
        Path(f"{name}.csv").write_text(text)
    file_set = FileSet({name: Path(f"{name}.csv") for name in FILES})
    return Catalog.of(
        {name: file_set.read(name).tables[0] for name in FILES}, {name: f"load({name!r})" for name in FILES}
    )


def result_of(query, catalog):
    scope = {
        "load": lambda name: pd.read_csv(f"{name}.csv", parse_dates=["day"] if name == "orders" else None),
        "sql": lambda query, **tables: run_query(query, tables),
    }
    exec(as_script(query, catalog), scope)
    return scope["result"]


@pytest.mark.parametrize(
    ("query", "right"),
    [
        ("SELECT SUM(unit_price) FROM orders WHERE name = 'O''Hara'", 6.5),
        ("SELECT land FROM orders GROUP BY land ORDER BY COUNT(*) ASC LIMIT 1", "IE"),
        ("SELECT SUM(\"unit price\") FROM orders_without_repeats WHERE land = 'NO'", 9),
        ("SELECT COUNT(*) FROM orders WHERE firm IN (SELECT firm FROM firms WHERE land = 'IE')", 2),
        ("SELECT COUNT(*) FROM firms WHERE unit_price > 2", 2),
        ("SELECT name FROM firms WHERE unit_price > 5 ORDER BY name LIMIT 3", "Birch"),
        ("SELECT COUNT(*) FROM firms WHERE firm NOT IN (SELECT firm FROM orders)", 1),
        ('SELECT id FROM orders ORDER BY "order" DESC LIMIT 1', 2),
        ("SELECT COUNT(*) FROM orders WHERE \"order\" = 'DNF'", 1),
        ("SELECT name FROM firms WHERE row_number = (SELECT row_number FROM firms WHERE name = 'Birch') + 1", "Cole"),
        ("SELECT ABS((SELECT id FROM orders WHERE unit_price = 4) - (SELECT MAX(id) FROM orders)) FROM orders", 2),
        ("SELECT 100 * COUNT(*) / (SELECT COUNT(*) FROM orders) FROM orders WHERE unit_price > 5", 40),
    ],
)
def test_a_query_gets_its_joins_spellings_and_casts(catalog, query, right):
    assert result_of(query, catalog) == right


@pytest.mark.parametrize(
    ("values", "is_numeric"),
    [
        (["1st", "2nd", "DNF"], True),
        (["5 km", "12 km[a]"], True),
        (["5 km", "800 m"], False),
        (["1,2,3", "10,20,30"], False),
        (["1,5 km", "2 km"], False),
    ],
)
def test_text_counts_as_a_number_only_in_one_unit(values, is_numeric):
    assert Catalog.of({}, {}).holds_numbers(Column("c", "text", dict.fromkeys(values, 1))) is is_numeric


@pytest.mark.parametrize(
    ("code", "right"),
    [
        ("orders['order'].sum()", 15),
        ("len(orders.sort_values('order').query(\"order != 'DNF'\"))", 4),
        ("(orders['order'] + '!')[0]", "3rd!"),
        ("orders.sort_values('order', ascending=False)['id'].iloc[0]", 2),
        ("len(orders[(orders['order'] != 'DNF') & (orders['order'] > '2')])", 1),
    ],
)
def test_a_script_gets_numbers_where_it_uses_a_text_column_as_numbers(catalog, code, right):
    scope = {"load": lambda name: pd.read_csv(f"{name}.csv")}
    exec(f"{catalog.loading(code)}result = {code}", scope)
    assert scope["result"] == right


def test_a_small_model_gets_no_second_check_after_one_that_failed(catalog, model):
    model.on("code", "```sql\n-- how many\nSELECT COUNT(*) FROM firms\n```")
    model.on("code", fenced("result = len(firms) / 0"), when="Use Python")
    run = Chatbot(model="tiny-1b", effort="normal").ask("How many firms?", ["firms.csv"])
    assert ([task.status for task in run.tasks], run.checked) == (["succeeded", "dead"], "unchecked")


@pytest.mark.parametrize(("statistic", "checked"), [("median", "agreed"), ("skew", "unchecked")])
def test_with_a_schema_a_query_checks_the_script_where_it_can(catalog, model, statistic, checked):
    model.on("code", "```sql\n-- how much\nSELECT MEDIAN(id) FROM orders\n```")
    model.on("code", fenced(f"result = {{'n': orders['id'].{statistic}()}}"), when="Use Python")
    schema = {"type": "object", "properties": {"n": {"type": "number"}}}
    run = Chatbot(model="tiny-1b", effort="normal").ask("How are ids spread?", ["orders.csv"], schema=schema)
    assert (run.checked, len(model.calls("code"))) == (checked, 1 + (checked == "agreed"))


def test_dropping_repeated_rows_is_stated(catalog):
    assert "# Assumed: rows of orders that are exact repeats" in catalog.loading("len(orders_without_repeats)")


def test_what_no_query_can_say_becomes_a_script(catalog, model):
    model.on("code", "```sql\n-- needs Python\n```")
    model.on("code", fenced("result = round(orders['unit price'].skew(), 2)"), when="Use Python")
    run = Chatbot(model="tiny-1b", effort="normal").ask("Are prices skewed?", ["orders.csv"])
    assert ([task.result for task in run.tasks], run.checked) == (
        [round(pd.Series([2.5, 4, 1, 8, 8]).skew(), 2)],
        "unchecked",
    )


def as_tree(rules, name):
    """A grammar's rule as a list of choices, each a list of parts with how often they may occur."""
    tokens = iter(re.findall(r'"(?:\\.|[^"\\])*"|\[(?:\\.|[^\]])*\]|\{\d+,?\d*\}|[\w-]+|\S', rules[name]))

    def choices():
        found = [[]]
        for token in tokens:
            if token == ")":
                break
            if token == "|":
                found.append([])
            elif token == "?" or token[0] == "{":
                found[-1][-1][1] = [0, 1] if token == "?" else [*map(int, re.findall(r"\d+", token))]
            else:
                found[-1].append([choices() if token == "(" else token, [1]])
        return found

    return choices()


def sentence(rules, part, chance, depth=0):
    if isinstance(part, list):
        sequence = part[0] if depth > 12 else chance.choice(part)
        repeats = (min(times[0] + (depth < 12 and chance.random() < 0.3), times[-1]) for _, times in sequence)
        return "".join(
            sentence(rules, one, chance, depth + 1)
            for (one, _), n in zip(sequence, repeats, strict=True)
            for _ in range(n)
        )
    if part[0] in '"[':
        return eval(part) if part[0] == '"' else "x" if part.startswith("[a-z") else "1"
    return sentence(rules, as_tree(rules, part), chance, depth)


def test_whatever_the_grammar_allows_parses_and_names_only_what_exists(catalog):
    rules = dict(line.split(" ::= ") for line in query_rules(catalog, "And in Peru?").strip().splitlines())
    assert "'Peru'" in "".join(rules.values()) and "'a1'" not in "".join(rules.values())
    chance, ran = random.Random(0), 0
    for _ in range(60):
        try:
            result_of(query := sentence(rules, "query", chance), catalog)
            ran += 1
        except duckdb.Error as error:  # It may still mix types, or group by too little.
            assert not isinstance(error, duckdb.ParserException | duckdb.CatalogException), query
            assert "not found" not in str(error), query
    assert ran > 20


@pytest.mark.parametrize("content", ["n\n1\n2\n", "name\nAl\nBo\n", "day,empty\n2030-01-05,\n2030-01-06,\n"])
def test_no_rule_is_a_dead_end_whatever_types_a_table_lacks(content):
    Path("t.csv").write_text(content)
    catalog = Catalog.of({"t": FileSet({"t": Path("t.csv")}).read("t").tables[0]}, {"t": "load('t')"})
    rules = dict(line.split(" ::= ") for line in query_rules(catalog, "").strip().splitlines())
    chance = random.Random(0)
    assert all(sentence(rules, name, chance) for name in rules for _ in range(10))


def test_the_query_is_checked_by_a_script_from_the_same_start(catalog, model):
    model.on("code", "```sql\n-- how much\nSELECT SUM(unit_price) FROM orders WHERE land = 'IE'\n```")
    code = "df = orders.merge(firms, on='firm')\nresult = df[df['land'] == 'IE']['unit price'].sum()"
    model.on("code", fenced(code), when="Use Python")
    run = Chatbot(model="tiny-1b", effort="normal").ask("What did the Irish pay?", ["orders.csv", "firms.csv"])
    assert (run.verdict, len(model.calls("code"))) == ("Checked: a second calculation agreed.", 2)
    assert run.answer.startswith('What did the Irish pay? **6.5**\n\n**Worked out as:** `SELECT SUM("unit price") FROM')
    assert "spellings that differ only by case or spaces mean the same" in run.answer
    query, script = model.calls("code")
    assert script.text.startswith(query.text) and len(query.body["messages"]) == len(prompts.load("tables").turns) + 2


@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        ("firms['land'].min()", "agreed. Only the name was compared, not the amount."),
        ("{'land': min(firms['land']), 'n': sum(firms['land'] == min(firms['land']))}", "agreed."),
        ("firms['land'].max()", "disagreed."),
    ],
)
def test_the_check_of_a_top_row_may_give_only_its_name(catalog, model, check, verdict):
    query = "SELECT land, COUNT(*) FROM firms GROUP BY land ORDER BY land LIMIT 1"
    model.on("code", f"```sql\n-- which land\n{query}\n```")
    model.on("code", fenced(f"result = {check}"), when="Use Python")
    run = Chatbot(model="tiny-1b", effort="normal").ask("Which land comes first?", ["firms.csv"])
    assert run.verdict == f"Checked: a second calculation {verdict}"


def test_a_check_that_gave_only_a_name_is_not_credited_with_an_amount(catalog, model):
    query = "SELECT land, COUNT(*) FROM firms GROUP BY land ORDER BY land LIMIT 1"
    model.on("code", f"```sql\n-- which land\n{query}\n```")
    checks = ["{'land': min(firms['land']), 'count': len(firms)}", "firms['land'].max()"]
    model.on("code", in_turn(*(fenced(f"result = {check}") for check in checks)), when="Use Python")
    run = Chatbot(model="tiny-1b", effort="normal").ask("Which land comes first?", ["firms.csv"])
    assert "| count | 1 | 3 | (not given) |\n| land | IE | IE | NO |" in run.answer


def test_a_follow_up_is_shown_the_query_before_it(catalog, model):
    model.on("code", "```sql\n-- how many\nSELECT COUNT(*) FROM firms WHERE land = 'IE'\n```")
    model.on("code", "```sql\n-- how many\nSELECT COUNT(*) FROM firms WHERE land = 'NO'\n```", when="land = 'IE'")
    conversation = Chatbot(model="tiny-1b").conversation()
    conversation.ask("How many firms are Irish?", ["firms.csv"])
    assert conversation.ask("And Norwegian?").tasks[-1].result == 2


@pytest.mark.parametrize(
    ("in_sql", "in_pandas", "rows"),
    [
        ("at BETWEEN '2024-01-01' AND '2024-03-31'", "t['at'].between('2024-01-01', '2024-03-31')", 2),
        ("at <= DATE '2024-03-31'", "t['at'] <= pd.Timestamp('2024-03-31')", 2),
        ("at = '2024-03-31'", "'2024-03-31' == t['at']", 1),
        ("at > '2024-03-31'", "pd.to_datetime(t['at']) > '2024-03-31'", 1),
        ("at <= TIMESTAMP '2024-03-31'", "t['at'] <= pd.Timestamp(2024, 3, 31)", 2),
        ("at IN ('2024-03-31')", "t.query(\"at > '2024-03-31'\").n", 1),
        ("at > '2024-03-31 08:00'", "t['at'] > '2024-03-31 08:00'", 2),
    ],
)
def test_a_day_counts_whole_in_a_column_with_times(in_sql, in_pandas, rows):
    Path("t.csv").write_text("at,n\n2024-01-01 00:00,1\n2024-03-31 15:30,1\n2024-04-01 00:00,1\n")
    catalog = Catalog.of({"t": FileSet({"t": Path("t.csv")}).read("t").tables[0]}, {"t": "load()"})
    table = pd.read_csv("t.csv", parse_dates=["at"])
    query = completed(f"SELECT COUNT(*) FROM t WHERE {in_sql.replace('at ', 't.at ')}", catalog)
    assert run_query(query, {"t": table}).squeeze() == rows
    assert eval(by_whole_days_in_pandas(in_pandas, catalog), {"t": table, "pd": pd}).sum() == rows
