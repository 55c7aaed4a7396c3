import pytest

from chatbot.common.source import extract_code
from chatbot.tools.python.hiding import doubt_about_repair
from tests.support.model_server import fenced, in_turn, task


@pytest.mark.parametrize(
    "reply",
    [
        "result = 1",
        "Here is the code:\n\nresult = 1\n\nThat is all.",
        "Sure: ```python\nresult = 1\n```",
        "```python\nresult = 1",
        "```Python\nresult = 1```",
        f"It will look like:\n{fenced('result = ...  # the answer')}\nSo:\n{fenced('result = 1')}",
        f"{fenced('result = 0')}\nThat was an example. The real code:\n{fenced('result = 1')}",
        f"```bash\npip install x\n```\n{fenced('result = 1')}\nIt prints:\n```\nthe answer is one\n```",
    ],
)
def test_the_real_code_is_found_in_a_reply(reply):
    assert extract_code(reply) == "result = 1"


def test_failing_code_goes_back_to_the_model_with_its_line_and_values(run_code, model):
    model.on("code", fenced("result = 42"))
    done = run_code("size = 0\nresult = 84 / size", retries=3)
    assert (done.result, done.retry_count, done.was_fixed_by_llm, done.error) == (42, 1, True, None)
    assert (done.original_code, done.final_code) == ("size = 0\nresult = 84 / size", "result = 42")
    assert [(f.type, f.code) for f in done.error_history] == [("ZeroDivisionError", done.original_code)]
    assert "Line 2: result = 84 / size" in model.asked[0].text and "size is the int 0" in model.asked[0].text


def test_a_repair_that_repeats_itself_changes_approach_and_then_stops(run_tasks, model):
    model.on("code", fenced("result = 1 / 0"))
    (done,) = run_tasks(task("a", text="Divide"), retries=3).tasks
    assert (done.status, done.retry_count, done.was_fixed_by_llm, len(model.asked)) == ("dead", 3, False, 4)
    assert ["different approach" in asked.text for asked in model.asked] == [False, False, True, True]


@pytest.mark.parametrize(("third", "status", "calls"), [("2 / 0", "dead", 3), ("int('x')", "succeeded", 4)])
def test_a_small_models_repairs_end_when_they_come_back_to_an_error(run_tasks, model, third, status, calls):
    model.on("code", in_turn(*(fenced(f"result = {code}") for code in ("2 / 0", "[][1]", third, "42"))))
    (done,) = run_tasks(task("a", text="Divide"), retries=3, model_size="small").tasks
    assert (done.status, len(model.asked)) == (status, calls)


def test_a_models_script_that_gives_nothing_is_repaired(run_tasks, model):
    model.on("code", in_turn(fenced("for n in [42]:\n    total = n"), fenced("result = 42")))
    (done,) = run_tasks(task("a", text="Add"), retries=1, max_steps=1).tasks
    assert (done.result, done.error_history[0].type) == (42, "NoResult")


@pytest.mark.parametrize(
    ("code", "facts"),
    [
        (
            "import pandas as pd\ndf = pd.DataFrame({'annual_pay': [1], 'age': [2]})\ndf['pay']",
            ["There is no column 'pay'; the nearest: 'annual_pay'", "1 rows", "'age' (int64)"],
        ),
        ("import pandas as pd\ndf = pd.DataFrame({'n': ['1', '2', '$3']})\ndf['n'].astype(int)", ["['1', '$3']"]),
        ("import numpy as np\na, b = np.ones((2, 3)), np.ones(2)\na + b", ["shape (2, 3)", "shape (2,)"]),
        ("def f(rows, i):\n    return rows[i]\nf([1, 2], 2)", ["rows is the list of 2 items", "i is the int 2"]),
        ("def f(a, b=1): pass\nf()", ["f takes (a, b=1)"]),
        ("d = {'x': {'host_name': 1}}\nd['x']['host']", ["the nearest: 'host_name'"]),
    ],
    ids=["column", "odd value", "shapes", "locals", "signature", "nested key"],
)
def test_the_model_gets_the_facts_that_the_line_lacked(run_code, model, code, facts):
    model.on("code", fenced("result = 1"))
    run_code(code, retries=1)
    assert [fact for fact in facts if fact not in model.asked[0].text] == []


@pytest.mark.slow
def test_a_script_that_runs_out_of_time_is_repaired_knowing_where_it_was(run_code, model):
    model.on("code", fenced("result = 1"))
    assert run_code("import time\nn = 1\nwhile n < 5:\n    time.sleep(1)", retries=1, timeout=4).result == 1
    assert "Line 4: time.sleep(1)" in model.asked[0].text and "n is the int 1" in model.asked[0].text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "is_one_number", "is_past_the_end"),
    [
        ("import numpy as np\ntotal = np.ones(2).sum()\nresult = total['n']", True, False),
        ("total = 2\nresult = {'n': total[0]}", True, False),
        ("total = [2]\nresult = total[1]", False, True),
        ("import numpy as np\ntotal = np.ones(2)\nresult = total['n']", False, False),
    ],
)
def test_the_hint_for_a_wrong_index_fits_its_cause(run_code, model, code, is_one_number, is_past_the_end):
    model.on("code", fenced("result = 1"))
    run_code(code, retries=1)
    told = model.asked[0].text
    assert ("total is one number already" in told, "past the end" in told) == (is_one_number, is_past_the_end)


READS = "df = load('a.csv')\nresult = df['pay'].sum()"


@pytest.mark.parametrize(
    ("repair", "reason"),
    [
        ("df = load('a.csv')\ntry:\n    result = df['pay'].sum()\nexcept Exception:\n    result = 0", "catches"),
        ("df = load('a.csv')\ntry:\n    result = df['pay']\nexcept KeyError as e:\n    print(f'{e}')", "catches"),
        ("df = load('a.csv')\nwith contextlib.suppress(KeyError):\n    result = df['pay']", "catches"),
        ("df = load('a.csv')\nresult = df.get('pay', 0)", "default"),
        ("df = load('a.csv')\nresult = df['pay'].sum() if 'pay' in df else 0", "default"),
        ("df = load('a.csv')\ndf['pay'] = 0\nresult = df['pay'].sum()", "default"),
        ("df = pd.DataFrame({'pay': [1, 2]})\nresult = df['pay'].sum()", "no longer reads"),
        ("df = load('a.csv')\ndf['pay'] = np.random.rand(len(df))\nresult = df['pay'].sum()", "random"),
        ("open('a.csv', 'w').write('pay\\n10\\n20\\n30')\n" + READS, "makes up data"),
        ("df = load('a.csv')\ntry:\n    result = df['pay']\nexcept KeyError:\n    result = round(0.0, 2)", "catches"),
        ("df = load('a.csv')\nresult = df['annual_pay'].quantile([0.25, 0.5, 0.75])", None),
        ("df = load('a.csv')\ndf['pay'] = df['rate'] * 12\nresult = df['pay'].sum()", None),
        ("try:\n    df = load('a.csv')\nexcept OSError as e:\n    raise SystemExit(e)\nresult = df['wage']", None),
    ],
)
def test_which_repairs_are_suspect(repair, reason):
    said = doubt_about_repair(READS, repair, "KeyError", "KeyError: 'pay'", "")
    assert said is None if reason is None else reason in said


@pytest.mark.parametrize(
    "old",
    [
        "result = df[df['state'] == 'open']['n'].sum()[0]",
        'result = df[df.state != "open"].n.sum()[0]',
        "result = sql(\"SELECT SUM(n) FROM df WHERE state = 'open'\", df=df)[0]",
    ],
)
@pytest.mark.parametrize(
    ("repair", "goal", "error", "is_suspect"),
    [
        ("result = df['n'].sum()", "Add up the open ones", "invalid index", True),
        ("result = df['n'].sum()", "Add them up", "invalid index", False),
        ("result = df['n'].sum()", "Add up the open ones", "There is no column 'state'", False),
        ("result = df[df['state'] == 1]['n'].sum()", "Add up the open ones", "invalid index", False),
        ("result = df[df['is_open']]['n'].sum()", "Add up the open ones", "invalid index", False),
    ],
)
def test_a_repair_keeps_the_conditions_that_were_asked_for(old, repair, goal, error, is_suspect):
    said = doubt_about_repair(f"df = load('a')\n{old}", f"df = load('a')\n{repair}", "IndexError", error, "", goal=goal)
    assert said == ("it no longer has the condition on 'open'" if is_suspect else None)


def test_a_read_that_the_model_made_up_may_go(run_tasks, model):
    model.on("code", in_turn(fenced("result = inputs['n'] ** 2"), fenced("result = 17**2")))
    assert run_tasks(task("a", text="Square 17"), retries=1).tasks[0].result == 289


def test_a_suspect_repair_runs_and_the_user_is_told(run_code, model):
    model.on("code", fenced("try:\n    result = 1 / 0\nexcept Exception:\n    result = 0"))
    done = run_code("result = 1 / 0", retries=2)
    assert (done.result, done.doubts) == (0, ["since its repair, it catches the error and carries on"])


@pytest.mark.parametrize("empty", ["result = float('nan')", "result = {'mean': float('nan')}"])
def test_a_models_nan_gets_one_repair_and_is_then_believed(run_tasks, model, empty):
    model.on("code", fenced(empty))
    done = run_tasks(task("a", text="The mean"), retries=3).tasks[0]
    assert (done.status, [failure.type for failure in done.error_history]) == ("succeeded", ["EmptyResult"])
    assert "dropna" in model.asked[1].text
