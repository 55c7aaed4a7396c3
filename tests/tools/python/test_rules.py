"""Fixes that need no model. The scripted model has no replies here, so any call to it would fail the task."""

from pathlib import Path

import pytest

from tests.support.model_server import fenced, script, task

TABLE = "import pandas as pd\ndf = pd.DataFrame({'Unit Price': [1.0, None, 5.0], 'Town': ['a', 'b', 'a']})\n"
FIXED = {
    "imports": ("from __future__ import annotations\nresult = math.floor(sqrt(17)) + Counter('aa')['a']", 6),
    "an alias": ("int(np.sum([1, 2]))", 3),
    "statistics": ("float(stats.skew([1, 2, 3]) + zscore([1, 3])[1])", 1.0),
    "another language": ("[true, null, list(xrange(1))]", [True, None, [0]]),
    "a variable": ("total_cost = 3\ntotalCost + 1", 4),
    "datetime": ("import datetime\ndatetime.strptime('2020', '%Y').year", 2020),
    "colons": ("def f(x)  # doubles\n    if x = 2:\n        return 4\n    else if x\n        return 0\nf(2)", 4),
    "print": ("print 'é', 1", "é 1"),
    "a bracket": ("n = max(1, 2\nn", 2),
    "quotes": ("len(\u201cabc\u201d) + len('it's')", 7),
    "a notebook": ("!pip install nothing\n%matplotlib inline\n1 && 2", 2),
    "a console": (">>> x = 2\n>>> x + 1\n3", 3),
    "an indent": ("    x = 2\n    x + 1", 3),
    "a key": ("d = {'é': 0, 'First Name': 'x'}\n[d['first_name'], 'first_name' == 'first_name']", ["x", True]),
    "a column": (TABLE + "f\"{df['unit_price'].sum()} {df['unit_price'].max()}\"", "6.0 5.0"),
    "a column in a chain": (TABLE + "df.dropna()['unit price'].sum()", 6.0),
    "a group": (TABLE + "df.groupby('town')['Unit Price'].sum()", {"a": 6.0, "b": 0.0}),
    "an attribute": (TABLE + "df.town.nunique()", 2),
    "a folder": ("open('/home/me/Notes.TXT').read()", "noted"),
    "numpy": ("import numpy as np\n[np.float(2), bool(np.isnan(np.NaN))]", [2.0, True]),
    "append": (TABLE + "len(df.append({'Town': 'c'}, ignore_index=True))", 4),
    "fillna": (TABLE + "df['Unit Price'].fillna(method='ffill').sum()", 7.0),
    "a lost letter": ("quantity_sold = 4\nquanity_sold * 2", 8),
    "a root": ("def mean_squared_error(a, b):\n    return (a - b) ** 2\nmean_squared_error(5, 2, squared=False)", 3.0),
    "text columns": (TABLE + "df.mean()", {"Unit Price": 3.0}),
    "masks": (TABLE + "len(df[df['Town'] == 'a' and df['Unit Price'] > 2])", 1),
    "the first match": (TABLE + "df[df['Unit Price'] > 2]['Town'][0]", "a"),
    "in place": (TABLE + "df = df.dropna(inplace=True)\nlen(df)", 2),
    "sort": ("values = [2, 1]\nordered = values.sort()\nordered[0]", 1),
    "a dash in quotes": ("len(\u201c1\u20132\u201d.replace('\\u2013', ''))", 2),
    "a frequency beside its namesake": (
        "import pandas as pd\ns = pd.Series(['M'], pd.to_datetime(['2020']))\ns[s == 'M'].resample('M').count().sum()",
        1,
    ),
    "a frequency": ("import pandas as pd\nlen(pd.date_range('2020-01-01', '2020-04-01', freq='M'))", 3),
}
NOT_FIXED = {
    "a bracket that could close in two places": "n = (1 + 2 * 3\nn",
    "a bracket that could be either call's": "round(sum([1.5], 2)",
    "a sign in a key": "{'A': 1, '1': 2}['-1']",
    "numbers as text": "import pandas as pd\ndf = pd.DataFrame({'a': [1], 'b': ['1,000']})\ndf.mean()",
    "a near miss": "total1 = 1\ntotal2",
    "two columns that fit": "{'a b': 1, 'A_B': 2}['ab']",
    "a variable named like a module": "time + 1",
    "text in a chosen column": TABLE + "df[['Town']].mean()",
}


@pytest.mark.parametrize(("code", "result"), FIXED.values(), ids=FIXED)
@pytest.mark.slow
def test_a_slip_with_one_meaning_is_fixed_by_rule(run_code, model, code, result):
    Path("notes.txt").write_text("noted")
    done = run_code(code, retries=3, files=["notes.txt"])
    assert (done.result, done.was_fixed_by_llm, done.original_code, model.asked) == (result, False, code, [])
    assert {failure.strategy for failure in done.error_history} == {"rule"} and done.error_history[0].fix


@pytest.mark.parametrize("code", NOT_FIXED.values(), ids=NOT_FIXED)
def test_no_rule_guesses(run_code, code):
    done = run_code(code, retries=1)
    assert (done.status, done.final_code) == ("dead", code)


@pytest.mark.parametrize("code", ["total = 6 * 7", "def main():\n    return 42"])
def test_a_value_that_the_models_script_kept_is_handed_over(run_tasks, model, code):
    model.on("code", fenced(code))
    (done,) = run_tasks(task("a", text="Multiply"), retries=1, max_steps=1).tasks
    assert (done.result, done.error_history[0].type, len(model.asked)) == (42, "NoResult", 1)


def test_all_that_it_kept_is_handed_over(run_tasks, model):
    model.on("code", fenced("xs = [1, 3]\nleast = min(xs)\nmost = max(xs)"))
    assert run_tasks(task("a", text="Range"), retries=1).tasks[0].result == {"least": 1, "most": 3}


def test_rules_use_up_none_of_the_models_repairs(run_tasks, model):
    model.on("code", fenced("result = math.floor(2.5)"))
    (done,) = run_tasks(script("a", "1 / 0"), retries=1).tasks
    assert (done.result, [failure.strategy for failure in done.error_history]) == (2, ["model", "rule"])


def test_with_no_retries_nothing_is_changed(run_code):
    assert run_code("math.pi").status == "dead"
