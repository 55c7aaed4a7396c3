"""Each export is run in a clean folder, without ask, on data that has changed."""

import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.files import saved, workbook
from tests.support.model_server import script, task
from tests.support.sales import JULY, JUNE, three_turns

pytestmark = pytest.mark.slow


@pytest.fixture
def clean(tmp_path):
    (folder := tmp_path / "clean").mkdir()
    return folder


def run_in(folder, code, *arguments, **files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        saved(folder / name, content)
    saved(folder / "saved.py", code)
    return subprocess.run(
        [sys.executable, "-I", "saved.py", *arguments], cwd=folder, capture_output=True, text=True, check=False
    )


def test_a_script_follows_every_turn_back_to_the_file(bot, model, clean, tmp_path):
    three_turns(bot, model)
    code = bot.script()
    assert str(tmp_path) not in code and "20005" not in code
    assert "sales.csv is not in" in run_in(clean, code).stderr
    for done in (run_in(clean, code, "july.csv", **{"july.csv": JULY}), run_in(clean, code, **{"sales.csv": JULY})):
        assert done.stdout.split()[-8:] == ["North", "0.0", "37.0", "37.0", "South", "1.0", "12.0", "13.0"], done.stderr
    assert (clean / "figure-1.png").is_file() and "South,1.0,12.0" in (clean / "pivot.csv").read_text()


def test_a_notebook_has_its_questions_and_outputs_and_runs(bot, model, clean):
    three_turns(bot, model)
    nbformat.validate(notebook := nbformat.reads(bot.notebook(), 4))
    assert [cell.source for cell in notebook.cells if cell.source.startswith("## ")][1] == "## Pivot it"
    last = [cell for cell in notebook.cells if cell.cell_type == "code"][-1]
    assert "image/png" in last.outputs[0].data and "20,005.50" in last.outputs[1].data["text/html"]
    saved(clean / "sales.csv", JULY)
    NotebookClient(notebook, resources={"metadata": {"path": clean}}).execute()
    assert "image/png" in last.outputs[0].data and "37.0" in last.outputs[-1].data["text/plain"]


def dressed(text, total):
    header, *rows = text.replace(",", ";").replace(".", ",").splitlines()
    return "\n".join(["Sales of 2025;;", ";;", header, *rows[:2], ";;", *rows[2:], f"Total;;{total}", "Source: us;;"])


def sheet(text, total):
    header, *rows = (line.split(",") for line in text.splitlines())
    return workbook(S=[["Sales"], [], header, *([a, b, float(n)] for a, b, n in rows), ["Total", None, total]])


@pytest.mark.parametrize("code", ["load('{}').amount.sum()", "sql('select sum(amount) from s').squeeze()"])
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("s.csv", dressed(JUNE, "20115,5"), dressed(JULY, 50)), ("s.xlsx", sheet(JUNE, 20115.5), sheet(JULY, 50))],
    ids=["csv", "xlsx"],
)
def test_titles_and_totals_are_skipped_in_a_longer_file(bot, clean, code, name, old, new):
    assert bot.run({"tasks": [script("a", code.format(name))]}, [saved(name, old)]).tasks[0].result == 20115.5
    done = run_in(clean, bot.script(), **{name: new})
    assert done.stdout.strip() in ("50", "50.0"), done.stderr


def test_a_file_that_no_longer_fits_stops_it(bot, clean):
    merged = workbook(lambda sheet: sheet.merge_cells("A2:A3"), S=[["r", "n"], ["N", 1], [None, 2]])
    code = "[load('s.csv').amount.sum(), len(load('m.xlsx'))]"
    bot.run({"tasks": [script("a", f"print(*{code})")]}, [saved("s.csv", JUNE), saved("m.xlsx", merged)])
    assert run_in(clean, bot.script(), **{"s.csv": JULY, "m.xlsx": merged}).stdout == "50 2\n"
    assert "'amount' no longer holds numbers" in run_in(clean, bot.script(), **{"s.csv": JULY + "N,sale,x\n"}).stderr
    assert "Use: ask rerun" in run_in(clean, bot.script(), **{"s.csv": JULY, "m.xlsx": workbook(S=[["r"], [1]])}).stderr


def test_a_loop_goes_through_the_files_that_are_there_now(bot, clean):
    Path("days").mkdir()
    saved("days/a.csv", "n\n1\n"), saved("days/b.csv", "n\n2\n")
    tasks = [script("a", "import pandas as pd\nload(item).n.sum() + len(pd.read_csv(item))") | {"for_each": "*.csv"}]
    bot.run({"tasks": [*tasks, script("b", "print(sum(inputs['a']), len(load('*.csv')))", ["a"])]}, ["days"])
    done = run_in(clean, bot.script(), "week", **{f"week/{name}.csv": "n\n10\n" for name in "xyz"})
    assert done.stdout == "33 3\n", done.stderr


def test_a_model_s_step_is_marked_as_old(bot, model, clean):
    model.on("think", "Good")
    bot.run({"tasks": [task("a", "think", "Judge it"), script("b", "inputs['a'].upper()", ["a"])]})
    done = run_in(clean, bot.script())
    assert (done.stdout, "task a (think) is not worked out again" in done.stderr) == ("GOOD\n", True)
