"""What a script's result is, and what becomes of what it prints and draws."""

import json
from pathlib import Path

import pytest

from tests.support.model_server import error, fenced, script, task
from tests.support.processes import wait_until, working_in

PLOT = "import matplotlib.pyplot as plt\nplt.plot([1, 4, 9])\n"
in_each_sandbox = pytest.mark.usefixtures("each_sandbox")
"""For what passes between the processes. How a value becomes a result is the same in any sandbox."""


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("result = 0\nprint('no')\n5", 0),
        ("print('no')\n5", 5),
        ("print('yes')", "yes"),
        ("x = 1", None),
        ("if __name__ == '__main__':\n    result = 1\n    raise SystemExit(0)", 1),
        ("(n * n for n in range(3))", [0, 1, 4]),
        ("{(1, 2): {10, 9}}", {"1, 2": [9, 10]}),
        ("{1: 'a', '1': 'b'}", [[1, "a"], ["1", "b"]]),
        ("'\\ud800é'", "?é"),
    ],
)
def test_the_result(run_code, code, result):
    done = run_code(code)
    assert (done.status, done.result) == ("succeeded", result)


@pytest.mark.parametrize(
    ("make", "as_json"),
    [
        (
            "pd.DataFrame({'n': [1, None], 'd': pd.to_datetime(['2024-01-02', None])})",
            [{"n": 1, "d": "2024-01-02T00:00:00"}, {"n": None, "d": None}],
        ),
        ("pd.DataFrame({'k': ['a', 'a'], 'n': [1, 2]}).groupby('k').sum()", [{"k": "a", "n": 3}]),
        ("pd.Series([3, 4], index=[2020, 2021])", {"2020": 3, "2021": 4}),
        ("[np.int64(3), np.arange(2), np.bool_(True)]", [3, [0, 1], True]),
        ("{3, 1}", [1, 3]),
        ("[float('nan'), float('inf')]", [None, "Infinity"]),
        ("10**4999", "1" + "0" * 4999),
        ("np.zeros(2_000_000)", {"truncated": True, "length": 2_000_000}),
    ],
    ids=["frame", "grouped", "series", "numpy", "set", "nan", "huge integer", "huge array"],
)
def test_an_awkward_result_is_stored_as_json_and_reaches_the_next_task_intact(run_tasks, bot, make, as_json):
    imports = "import numpy as np, pandas as pd\n"
    run_tasks(script("a", imports + make), script("b", f"{imports}repr(inputs['a']) == repr({make})", needs="a"))
    first, second = json.loads(bot.show().model_dump_json(), parse_constant=pytest.fail)["tasks"]
    if "truncated" in str(as_json):
        del first["result"]["preview"]
    assert (first["result"], second["result"]) == (as_json, True)


def test_a_result_that_holds_itself_is_cut_off(run_code):
    assert "…" in str(run_code("x = []\nx.append(x)\nx").result)


@in_each_sandbox
def test_bytes_that_are_not_utf8_are_kept_with_marks(run_code):
    assert run_code("import sys\n_ = sys.stdout.buffer.write(b'a\\xffb')").result == "a\ufffdb"


@in_each_sandbox
def test_a_flood_of_output_keeps_its_head_and_tail(run_code):
    done = run_code("print('head')\nfor _ in range(20): print('x' * 999_999)\nprint('tail')\nresult = 1")
    assert done.stdout.startswith("head") and done.stdout.endswith("tail\n") and len(done.stdout) < 101_000
    assert "19,900,010 bytes of output left out" in done.stdout


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("input('Name?')", "calls input()"),
        ("import sys; sys.exit(3)", "exited with 3"),
        ("import os; os.abort()", "SIGABRT"),
        ("def broken(:", "SyntaxError"),
    ],
)
@in_each_sandbox
def test_a_failure_says_why(run_code, code, words):
    assert words in run_code(code).error


@pytest.mark.parametrize(
    ("ending", "names"),
    [
        ("", ["figure-1.png"]),
        ("plt.show()\nplt.bar(['a'], [1])\nplt.show()", ["figure-1.png", "figure-2.png"]),
        ("plt.savefig('mine.png')\nplt.show()", ["mine.png"]),
        ("plt.show()\nplt.savefig('late.png')", ["figure-1.png", "late.png"]),
    ],
    ids=["forgotten", "shown", "saved", "saved late"],
)
def test_figures_become_png_files(run_code, ending, names):
    done = run_code(PLOT + ending)
    paths = list(map(Path, done.artifacts))
    assert (done.result, [path.name for path in paths]) == (None, names)
    assert all(path.read_bytes().startswith(b"\x89PNG") and path.stat().st_size > 5000 for path in paths)


@pytest.mark.parametrize(
    ("code", "result"),
    [
        (PLOT, [1, 4, 9]),
        ("import matplotlib.pyplot as plt\nplt.bar(['x', 'y'], [2, 3])", {"x": 2, "y": 3}),
        ("total = 12\nprint(f'The total is {total}.')", 12),
        ("print(6 * 2)", 12),
        ("share = 0.256\nprint(f'{share:.1%}')", "25.6%"),
    ],
    ids=["plotted", "bars", "sentence", "number", "formatted"],
)
def test_a_value_that_a_model_only_showed_is_its_result(run_tasks, model, code, result):
    model.on("code", fenced(code))
    assert run_tasks(task("a", text="Work it out")).tasks[0].result == result


@in_each_sandbox
def test_files_reach_the_next_task_and_the_user_without_replacing_anything(run_tasks):
    Path("out").mkdir()
    Path("out/n.txt").write_text("mine")
    write = "open('n.txt', 'w').write({!r})".format
    tasks = (
        script("a", write("A")),
        script("b", write("B")),
        script("c", "open('a-n.txt').read() + open('b-n.txt').read()", "ab"),
    )
    a, b, c = run_tasks(*tasks, out="out").tasks
    assert [Path(path).read_text() for path in ("out/n.txt", *a.artifacts, *b.artifacts)] == ["mine", "A", "B"]
    assert (c.result, c.artifacts) == ("AB", [])


@in_each_sandbox
def test_an_attached_table_is_loaded_and_the_original_is_never_changed(run_code):
    Path("t.csv").write_text("k,n\na,1\nb,2\n")
    assert run_code("result = load('t.csv').n.sum()\nopen('t.csv', 'w')", files=["t.csv"]).result == 3
    assert Path("t.csv").read_text() == "k,n\na,1\nb,2\n"


def test_pandas_is_loaded_while_the_model_writes_and_nothing_is_left(run_tasks, model, each_sandbox, home):
    Path("t.csv").write_text("n\n4\n")
    run_tasks(script("a", "import pandas"))
    code = "import sys\n['pandas' in sys.modules, load('t.csv').n.sum()]"
    model.on("code", lambda asked: wait_until(lambda: working_in(home)) and fenced(code))
    assert run_tasks(task("a", text="Sum"), files=["t.csv"]).tasks[0].result == [True, 4]
    model.on("code", error(400))
    assert run_tasks(task("a", text="Sum"), files=["t.csv"]).status == "failed"
    assert not working_in(home) and not list(home.glob("runs/*/tasks/running-*"))
