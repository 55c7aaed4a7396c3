"""Nothing that was computed is lost, however large, and the exit status is true."""

import csv
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from chatbot import Chatbot
from tests.support.files import saved
from tests.support.model_server import fenced, plan, script, task
from tests.support.processes import ask

LARGE = "import pandas as pd\nresult = pd.DataFrame({name: range(100_000) for name in 'abcdef'}).assign(f='=x')"


def rows_in(path):
    with Path(path).open(newline="") as file:
        return list(csv.reader(file))


@pytest.mark.slow
def test_a_result_too_large_to_store_is_shown_cut_and_saved_whole(model):
    model.on("plan", plan(script("a", f"{LARGE}\nopen('other.txt', 'w').write('x')")))
    done = ask("List them all")
    assert "| 19 | 19 |" in done.stdout and "And 99,980 more rows." in done.stdout
    (path,) = Path("outputs").glob("*/result-a.csv")
    rows = rows_in(path)
    assert (len(rows), rows[0], rows[-1]) == (100_001, list("abcdef"), [*["99999"] * 5, "'=x"])


@pytest.mark.slow
def test_it_can_be_written_to_a_file_and_a_larger_one_is_saved_as_parquet(run_tasks):
    huge = "import numpy as np, pandas as pd\nresult = pd.DataFrame(np.ones((600_000, 10), 'int8'))"
    run = run_tasks(script("a", LARGE), task("b", "write_file", "all.csv", ["a"]), script("c", huge))
    assert len(rows_in("all.csv")) == 100_001
    assert pd.read_parquet(run.tasks[2].artifacts[0]).shape == (600_000, 10)


@pytest.mark.parametrize(
    ("code", "name", "ending"),
    [
        ("list(range(1000))", "result-a.csv", "998\n999\n"),
        ("'word ' * 200 + 'end'", "result-a.txt", "word end"),
        ("{f't{n}': [{'n': n}, {'n': 0}] * (n + 1) for n in range(14)}", "result-a.json", '{"n": 13}, {"n": 0}]}'),
        ("for n in range(30_000): print(n, 'is a number')", "printed.txt", "\n29999 is a number\n"),
    ],
)
def test_whatever_else_is_shown_cut_is_saved_too(bot, model, code, name, ending):
    model.on("answer", "Here it is.")
    done = bot.run({"question": "What is it?", "tasks": [script("a", code)]}).tasks[0]
    text = next(Path(path) for path in done.artifacts if path.endswith(name)).read_text()
    assert text.endswith(ending) and (name != "printed.txt" or len(text.splitlines()) == 30_000)


def test_a_workbook_gets_every_table_and_no_cell_is_cut(run_tasks):
    many = script("a", "{f't{n}': [{'n': n}, {'n': 0}] * (n + 1) for n in range(14)}")
    tasks = [many, task("b", "write_file", "many.xlsx", ["a"])]
    tasks += [script("c", "[{'text': 'x' * 40_000}]"), task("d", "write_file", "long.xlsx", ["c"])]
    assert "holds 32,767 characters" in run_tasks(*tasks).tasks[3].error
    assert len(openpyxl.load_workbook("many.xlsx").sheetnames) == 14


def test_a_carriage_return_stays_in_its_cell(run_tasks):
    code = """import pandas as pd
result = pd.DataFrame({'a': ['x\\r=1+1'], 'n': [1]})
result.to_csv('own.csv', index=False)"""
    run = run_tasks(script("a", code), task("b", "write_file", "out.csv", ["a"]))
    assert rows_in("out.csv") == rows_in(run.tasks[0].artifacts[0]) == [["a", "n"], ["x\r=1+1", "1"]]


@pytest.mark.parametrize(
    ("tasks", "reply", "answered", "status"),
    [
        ([script("a", "7")], "It is 7.", "yes", 0),
        ([script("a", "7")], "MISSING: the costs", "no", 3),
        ([script("a", "7")], "MISSING: the costs\nSales were 7.", "partly", 3),
        ([script("a", "float('nan')")], "", "no", 3),
        ([task("a", "think", "Find the costs")], "MISSING: the costs", "no", 3),
        ([], "MISSING: the costs", "no", 1),
    ],
)
def test_an_answer_that_says_it_could_not_do_it_is_no_success(model, tasks, reply, answered, status):
    model.on("plan", plan(*tasks))
    model.on("answer", reply), model.on("think", reply)
    done = ask("--json", "What was the profit?")
    run = json.loads(done.stdout)
    assert (run["answered"], done.returncode, "MISSING" in run["answer"]) == (answered, status, False)
    assert ("- the costs" in run["answer"]) == ("costs" in reply)


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_text_from_the_data_stays_text_in_a_scripts_own_sheet(model, name):
    save = (
        f"to_csv({name!r}, index=False)"
        if name.endswith("csv")
        else f"to_excel({name!r}, index=False, engine='openpyxl')"
    )
    model.on("plan", plan(task("a", "python", "Save it")))
    model.on("code", fenced(f"import openpyxl\nload('t.csv').assign(own='=1+2').{save}\nresult = 'Saved'"))
    with Chatbot() as bot:
        run = bot.ask("Save it", [saved("t.csv", "who,phone\n=HYPERLINK(A1&B1),+1 (555) 0100\nBo,@bo\n")])
    assert f"{name} has text from the data" in run.answer
    if name.endswith("csv"):
        assert rows_in(run.tasks[0].artifacts[0])[1:] == [
            ["'=HYPERLINK(A1&B1)", "+1 (555) 0100", "=1+2"],
            ["Bo", "@bo", "=1+2"],
        ]
    else:
        row = openpyxl.load_workbook(run.tasks[0].artifacts[0]).active[2]
        assert [(cell.value, cell.data_type) for cell in row[::2]] == [("=HYPERLINK(A1&B1)", "s"), ("=1+2", "f")]


def test_a_wide_table_is_saved_with_no_question_and_beside_another_of_its_shape(run_code):
    code = "import pandas as pd\nt = pd.DataFrame([range(15)] * 2)\nt.to_csv('before.csv', index=False)\nresult = t * 2"
    assert rows_in(run_code(code).artifacts[-1])[-1][-1] == "28"
    assert run_code("{'truncated': True, 'n': 3}").result == {"truncated": True, "n": 3}


def test_a_table_beside_a_remark_is_still_written_as_rows(run_tasks):
    run_tasks(script("a", "{'note': 'x', 'totals': [{'k': 'a', 'n': 1}]}"), task("b", "write_file", "t.csv", ["a"]))
    assert rows_in("t.csv") == [["k", "n"], ["a", "1"], [], ["note", "x"]]
