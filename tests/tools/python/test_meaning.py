"""Scripts that would run, and yet not answer what was asked."""

from pathlib import Path
from typing import get_args

import pytest

from chatbot import Chatbot
from chatbot.llm.client import OpenAIClient
from chatbot.source import extract_code
from chatbot.tools.python.adjusting import adjusted
from chatbot.tools.python.examples import Subject, _examples, _turns
from chatbot.tools.python.tracing import fields_written_in, ignores_its_table
from tests.support.model_server import fenced, in_turn, script, task

LOAD = "df = load('t.csv')\n"
MEAN = {"type": "object", "properties": {"mean": {"type": "number"}}, "required": ["mean"]}


@pytest.fixture
def ask_small(model):
    Path("t.csv").write_text("pay,note\n1,\n2,x\n6,\n")

    def ask(question, *codes, schema=None):
        model.on("code", in_turn(*(fenced(LOAD + code) for code in codes)))
        with Chatbot(model="tiny-1b") as bot:
            return bot.ask(question, ["t.csv"], schema=schema)

    return ask


@pytest.mark.parametrize(
    ("goal", "code", "right"),
    [
        ("The population standard deviation", "df['pay'].std()", "df['pay'].std(ddof=0)"),
        ("The sample variance", "np.var(df['pay'])", "np.var(df['pay'], ddof=1)"),
        ("The population variance", "df['pay'].var(ddof=1)", None),
        ("The standard deviation of the population", "df['pay'].std()", None),
        ("The sample variance and the population variance", "df['pay'].var()", None),
        ("Mean pay", "df = df.dropna()\ndf['pay'].mean()", "df = df.dropna(subset=['pay'])\ndf['pay'].mean()"),
        ("Mean pay", "df.dropna(inplace=True)\ndf['pay']", "df.dropna(inplace=True, subset=['pay'])\ndf['pay']"),
        ("Drop the rows with missing values, and give the mean pay", "df = df.dropna()\ndf['pay'].mean()", None),
        (
            "Skip rows with null values in pay",
            "df = df.dropna()\ndf['pay']",
            "df = df.dropna(subset=['pay'])\ndf['pay']",
        ),
        ("Mean pay", "df = df.dropna(subset=['pay', 'note'])\ndf['pay']", "df = df.dropna(subset=['pay'])\ndf['pay']"),
        ("Mean pay of those with a note", "df = df.dropna(subset=['pay', 'note'])\ndf['pay']", None),
        ("Mean pay", "df = df.dropna(how='all')\ndf['pay']", None),
        ("Drop rows with missing values, and give the mean pay in May", "df = df.dropna()\ndf['pay']", None),
        ("Mean pay of the complete rows", "df = df.dropna()\ndf['pay'].mean()", None),
        ("Clean it", "df = df.dropna()\ndf.to_csv('clean.csv')\ndf['pay'].mean()", None),
        ("Mean pay", "df = df[['pay']]\ndf = df.dropna()\ndf['pay'].mean()", None),
        ("Mean pay", "df.dropna(", None),
        ("Fill it", "df['pay'].fillna(0, inplace=True)", "df['pay'] = df['pay'].fillna(0)"),
        ("Fill it", "df.fillna(0, inplace=True)", None),
        ("The root mean squared error (RMSE)", "mean_squared_error(y, p)", "(mean_squared_error(y, p) ** 0.5)"),
        ("The RMSE", "np.sqrt(mean_squared_error(y, p))", None),
        ("The MSE and the RMSE", "mean_squared_error(y, p)", None),
        ("The mean squared error", "mean_squared_error(y, p)", None),
    ],
)
def test_a_silent_slip_is_corrected_only_where_the_goal_leaves_no_doubt(goal, code, right):
    assert adjusted(LOAD + code, goal, ["pay", "note"]) == LOAD + (right or code)


def test_the_corrected_script_is_the_one_that_runs_and_a_users_own_is_left_alone(ask_small, run_code):
    code = "df = df.dropna()\nresult = df['pay'].mean()"
    run = ask_small("What is the mean pay?", code, schema=MEAN)
    assert run.answer == {"mean": 3} and "subset=['pay']" in run.tasks[0].final_code
    assert run_code(LOAD + code, files=["t.csv"]).result == 2


@pytest.mark.parametrize(
    ("code", "is_ignored"),
    [
        ("mean = df['pay'].mean()\np = 0.05\nresult = {'p': round(p, 3)}", True),
        ("import pandas as pd\ndf = pd.DataFrame({'pay': [1]})\nresult = df['pay'].sum()", True),
        ("result = len(df)", False),
        ("n = 0\nfor pay in df['pay']:\n    n += 1\nresult = n", False),
        ("if df.empty:\n    result = 'no'\nelse:\n    result = 'yes'", False),
        ("model = Model()\nmodel.fit(df)\nresult = model.slope", False),
        ("def count():\n    return len(other)\nother = df\nresult = count()", False),
        ("result = {}\nresult['n'] = len(df)\nresult['unit'] = 'rows'", False),
        ("print(len(df))", False),
    ],
)
def test_which_results_owe_nothing_to_the_table(code, is_ignored):
    assert ignores_its_table(LOAD + code) is is_ignored


@pytest.mark.parametrize(
    ("code", "doubt"),
    [
        ("result = {'mean': 2.5}", "DataUnused"),
        ("result = {'mean': df['pay']}", "WrongShape"),
        ("result = df['pay'].to_dict()", "WrongShape"),
        ("result = {'mean': df['pay'][:0]}", "EmptyResult"),
    ],
)
def test_a_doubtful_result_is_repaired(ask_small, code, doubt):
    run = ask_small("What is the mean pay?", code, "result = {'mean': df['pay'].mean()}", schema=MEAN)
    assert (run.answer, [failure.type for failure in run.tasks[0].error_history]) == ({"mean": 3}, [doubt])


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("p = 0.05\nresult = {'n': len(df), 'p': round(p, 3), 'r': 0.9}", ["p", "r"]),
        ("p = 0.05\nresult = {'p': p, 'is_sure': p < 0.01}", ["p"]),
        ("low = 1.5\nresult = {'low': low, 'n': (df['pay'] < low).sum()}", []),
        ("p = 0.0\nfor pay in df['pay']:\n    p += pay\nresult = {'p': p}", []),
        ("tax = 0.2\nresult = {'tax': tax, 'due': df['pay'].sum() * tax}", []),
        ("result = {'sum': 0.0}\nresult['sum'] = df['pay'].sum()", []),
        ("result = {'year': 2030, 'n': len(df), **other}", []),
    ],
)
def test_which_fields_are_merely_stated(code, names):
    assert list(fields_written_in(LOAD + code)) == names


def test_a_figure_that_is_merely_stated_is_told(ask_small):
    run = ask_small("Test the mean pay", "result = {'mean': df['pay'].mean(), 'alpha': 0.05, 'p': 0.03}", schema=MEAN)
    assert run.notes == ["Check the script of task a: p is written in, not worked out from the table."]


def test_a_doubt_that_stays_is_told(ask_small):
    run = ask_small("What is the mean pay?", "result = {'mean': 2.5}", schema=MEAN)
    assert run.notes == ["Check the script of task a: the result is not worked out from the table."]


def test_a_question_about_something_else_need_not_use_the_table(ask_small):
    run = ask_small("What is the mean of 2 and 4?", "result = {'mean': (2 + 4) / 2}", schema=MEAN)
    assert (run.answer, run.notes, run.usage.calls) == ({"mean": 3}, [], 1)


def test_a_column_that_was_asked_for_is_not_swapped_in_silence(ask_small):
    run = ask_small("What is the mean bonus?", "result = df['bonus'].mean()", "result = df['pay'].mean()", schema=MEAN)
    assert run.notes == ["There is no column 'bonus', so the script of task a does without it."]


def test_a_column_that_is_found_under_another_spelling_is_not_missed(ask_small):
    run = ask_small("What is the mean Pay?", "result = df['Pay'].mean()", schema=MEAN)
    assert (run.answer, run.tasks[0].error_history[0].strategy, run.notes) == ({"mean": 3}, "rule", [])


@pytest.mark.parametrize(("column", "is_offered"), [("payment", True), ("year", False)])
def test_only_a_like_column_is_offered_for_one_that_the_model_made_up(ask_small, model, column, is_offered):
    ask_small("What is the mean?", f"result = df[{column!r}].mean()", "result = df['pay'].mean()", schema=MEAN)
    assert ("nearest: 'pay'" in model.asked[1].text) is is_offered


def test_no_number_is_made_up_for_a_result_that_stays_nan(ask_small):
    run = ask_small("What is the mean pay?", "result = {'mean': df['pay'][:0].mean()}", schema=MEAN)
    assert (run.status, run.answer) == ("partial", None) and "NaN" in run.error


@pytest.mark.parametrize(
    ("required", "ending"),
    [(["p"], (None, "Task a gave NaN for p, which the schema does not allow.")), (["mean"], ({"mean": 3}, None))],
)
def test_nor_for_one_field_that_does(ask_small, required, ending):
    schema = MEAN | {"properties": {"mean": {"type": "number"}, "p": {"type": "number"}}, "required": required}
    run = ask_small("Test the pay", "result = {'mean': df['pay'].mean(), 'p': df['pay'][:0].mean()}", schema=schema)
    assert (run.answer, run.error) == ending
    assert [failure.message for failure in run.tasks[0].error_history] == ["EmptyResult: the field p is NaN."]


def test_a_text_field_that_is_named_as_a_list_may_hold_many(ask_small):
    schema = {"type": "object", "properties": {"note_list": {"type": "string"}}}
    run = ask_small("Which notes?", "result = {'note_list': list(df['note'].fillna('-')) * 7}", schema=schema)
    assert run.tasks[0].error_history == []


def test_habits_from_before_pandas_3_still_mean_what_they_did(ask_small):
    code = """df['note'].fillna('-', inplace=True)
result = [''.join(df['note']), [c for c in df if df[c].dtype == 'object'], list(df.columns[df.dtypes != object])]"""
    done = ask_small("Describe it", code).tasks[0]
    assert done.result == ["-x-", ["note"], ["pay"]] and adjusted(done.final_code, "", []) == done.final_code


def test_with_no_cure_to_tell_a_small_model_starts_afresh(ask_small, model):
    run = ask_small("What is the mean pay?", "result = len(df) / 0", "result = df['pay'].mean()", schema=MEAN)
    assert run.tasks[0].error_history[0].strategy == "afresh" and "df = " not in model.asked[1].text
    assert "The task names these columns: 'pay'" in model.asked[1].text


def test_a_small_model_sees_the_examples_that_bear_on_its_question_after_the_fixed_one(ask_small, model):
    for question in ("Is pay skewed?", "Are there outliers in pay?"):
        ask_small(question, "result = len(df)")
    skew, outliers = ([message["content"] for message in asked.body["messages"]] for asked in model.calls("code"))
    assert skew[:3] == outliers[:3] and ".skew()" in skew[-2] and ".quantile(" in outliers[-2]
    assert len(skew) == len(outliers) == 6


@pytest.mark.live  # It installs scipy and scikit-learn, and matters only when the prompts change.
def test_every_example_runs(run_tasks):
    rows = [
        f"{n},{n * n % 17},1,2,{('van', 'cab')[n % 2]},{n % 3},Lyon,Al,2030-{n % 12 + 1:02}-01" for n in range(1, 41)
    ]
    Path("trips.csv").write_text("\n".join(["Km,Paid,Tip,paid_per_km,Car,Stops,City,Driver,Day", *rows]))
    known = [example for subject in get_args(Subject) for example in _examples(subject)]
    codes = [extract_code(_turns(example, with_fields=False)[1]["content"]) for example in known]
    whole = "\n".join(
        [
            "import matplotlib, scipy, sklearn, statsmodels",
            "results = []",
            *(f"{code}\nresults.append(result)" for code in codes),
        ]
    )
    (done,) = run_tasks(script("a", f"{whole}\nresult = len(results)"), files=["trips.csv"]).tasks
    assert (done.error, done.result) == (None, len(known))


def test_a_bare_script_is_begun_with_its_goal_which_is_no_part_of_it(model, monkeypatch):
    openings, complete = [], OpenAIClient.complete

    def spy(client, request, on_text=None):
        openings.append(request.opening)
        return complete(client, request, on_text)

    monkeypatch.setattr(OpenAIClient, "complete", spy)
    model.on("code", fenced("# Double 4 and round it\n\nresult = 8"))
    (done,) = Chatbot(model="tiny-1b").run({"tasks": [task("a", text="Double 4\nand round it")]}).tasks
    assert (openings, done.final_code) == (["```python\n# Double 4 and round it\n"], "result = 8")
