"""What really happened as a script ran goes back to the model, and then to the user."""

from pathlib import Path

import pandas as pd
import pytest

from chatbot import Chatbot
from chatbot.runtime.sandbox.child.evidence import of_equality, of_join
from tests.support.model_server import fenced, in_turn, plan, task

LOAD = "import pandas as pd\ndf = load('t.csv')\n"
RIGHT = "result = {'mean': df['pay'].mean()}"
MEAN = {"type": "object", "properties": {"mean": {"type": "number"}}, "required": ["mean"]}


@pytest.fixture
def ask(model):
    Path("t.csv").write_text("pay,city,note\n1,Rome,\n2,rome,x\n6,Oslo,\n")
    Path("c.csv").write_text("city,land\nRome,IT\nOslo,NO\n")
    Path("e.csv").write_text("item;price\nA;1,5\nB;2,5\n")

    def ask(*codes, question="What is the mean pay?", schema=None, files=("t.csv",), opening=LOAD):
        model.on("plan", plan(task("a", text=question)))
        model.on("code", in_turn(*(fenced(opening + code) for code in codes)))
        with Chatbot() as bot:
            return bot.ask(question, files, schema=schema)

    return ask


@pytest.mark.parametrize(
    ("code", "label", "evidence"),
    [
        ("result = df[df['city'] == 'Olso']['pay'].sum()", "EmptyFilter", "no row has 'Olso' in 'city'"),
        ("result = len(df.loc[df['pay'] > 9])", "EmptyFilter", "matched none of 3 rows"),
        ("result = (df['city'] == 'Rome').sum()", "Spellings", "leaves out the rows that have 'rome'"),
        ("result = sql(\"SELECT count(*) FROM t WHERE city = 'Rome'\")", "Spellings", "'rome'"),
        ("result = df.merge(load('c.csv'))['pay'].sum()", "JoinLostRows", "differ only by case or spaces"),
        ("result = sql('SELECT sum(pay) FROM t JOIN c USING (city)')", "JoinLostRows", "misses 1"),
        ("result = pd.read_csv('e.csv', sep=';')['price'].sum()", "Misread", "'1,5' where load gives 1.5"),
        ("df['note'].fillna('-', inplace=True)\nresult = df['note'].count()", "NoEffect", "only a copy"),
        ("result = {'mean': 2.5}", "DataUnused", "written in"),
        ("result = {'mean': df['pay']}", "WrongShape", "mean must be one value, not 3"),
        ("result = {'mean': df['pay'][:0].mean()}", "EmptyResult", "NaN"),
    ],
)
@pytest.mark.slow
def test_evidence_is_handed_back(ask, model, code, label, evidence):
    run = ask(code, RIGHT, schema=MEAN, files=["*.csv"])
    assert (run.answer, [failure.type for failure in run.tasks[0].error_history]) == ({"mean": 3}, [label])
    assert evidence in model.calls("code")[1].text and run.tasks[0].doubts == []


def test_sound_work_raises_no_doubt(ask):
    code = """df['city'] = df['city'].str.title()
lands = load('c.csv')
italian = df.merge(lands[lands['land'] == 'IT'], on='city')
result = [len(italian), [len(df[df['pay'] > least]) for least in (9, 0)], len(pd.read_csv('e.csv', sep=';'))]"""
    (done,) = ask(code, files=["*.csv"]).tasks
    assert (done.result, done.error_history) == ([2, [0, 3], 2], [])


def test_a_result_that_the_model_stands_by_is_given_with_its_doubt(ask, model):
    run = ask("result = 2 + 0.5", opening="")
    assert (run.status, run.tasks[0].result, len(model.calls("code"))) == ("succeeded", 2.5, 2)
    assert run.answer.endswith("**Doubt:**\n\n- In task a, it never read the attached data.")


def test_a_doubted_result_is_not_lost_to_repairs_that_crash(ask):
    (done,) = ask("result = len(df[df['pay'] > 9])", "result = 1 / 0").tasks
    assert (done.status, done.result, len(done.doubts)) == ("succeeded", 0, 1)


def test_a_look_that_finds_no_row_is_no_doubt(ask):
    (done,) = ask(LOAD + "print(df[df['pay'] < 0])", "result = df['pay'].sum()", opening="").tasks
    assert (done.result, done.error_history, "matched none" in done.steps[0].output) == (9, [], True)


def test_a_list_where_the_author_said_one_value(ask):
    run = ask("# Gives: one value\nresult = df['pay']", "result = df['pay'].sum()")
    assert (run.tasks[0].result, run.tasks[0].error_history[0].type) == (9, "WrongShape")


@pytest.mark.parametrize(
    "schema", [None, MEAN, {"type": "object", "properties": {"mean": {"anyOf": [{"type": "number"}]}}}]
)
def test_a_result_that_stays_nan_reaches_no_model(ask, model, schema):
    run = ask("result = {'mean': df['pay'][:0].mean()}", schema=schema)
    assert {asked.kind for asked in model.asked} == {"plan", "code"}
    assert "NaN" in run.error if schema else run.answer.startswith("There is no value")


@pytest.mark.parametrize(
    ("required", "ending"),
    [(["p"], (None, "Task a gave NaN for p, which the schema does not allow.")), (["mean"], ({"mean": 3}, None))],
)
def test_nor_does_one_field_that_does(ask, required, ending):
    schema = MEAN | {"properties": {"mean": {"type": "number"}, "p": {"type": "number"}}, "required": required}
    run = ask("result = {'mean': df['pay'].mean(), 'p': df['pay'][:0].mean()}", schema=schema)
    assert (run.answer, run.error) == ending


def test_a_repair_that_drops_a_column_of_the_question_is_a_failure(ask):
    run = ask("result = (df['pay'] + df['bonus']).sum()", "result = df['pay'].sum()", question="Total pay with bonus?")
    assert run.status == "failed" and "nothing on “bonus”" in run.answer


def test_one_that_takes_another_in_its_place_says_so_first(ask):
    run = ask("result = df['bonus'].mean()", "result = df['pay'].mean()", question="What is the mean bonus?")
    assert run.answer.startswith("**Assumed:** There is no column 'bonus', so this uses 'pay'.")


def test_a_column_that_is_found_under_another_spelling_is_not_missed(ask):
    run = ask("result = df['Pay'].mean()", question="What is the mean Pay?", schema=MEAN)
    assert (run.answer, run.tasks[0].error_history[0].strategy, run.notes) == ({"mean": 3}, "rule", [])


@pytest.mark.parametrize(
    ("left", "right", "is_inner", "label"),
    [
        ("aabc", "abc", True, None),
        ("aabc", "aab", False, "JoinMultipliedRows"),
        ("aabc", "ab", True, "JoinLostRows"),
        ("aabc", "ab", False, None),
        ("abb", "abcde", True, None),
        ("aAbc", "abc", False, "JoinLostRows"),
    ],
)
def test_which_joins_are_suspect(left, right, is_inner, label):
    rows = pd.DataFrame({"k": list(left), "n": range(len(left))})
    finding = of_join(rows, ["k"], pd.DataFrame({"k": list(right)}), ["k"], {len(right)} if is_inner else set())
    assert (finding and finding[0]) == label


def test_a_name_that_matches_nothing_is_shown_those_that_contain_it():
    assert "'ACME Ltd.'" in of_equality(pd.Series(["Birch", "ACME Ltd."], name="firm"), "acme")[1]
