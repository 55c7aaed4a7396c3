"""A model looks at its data before it commits to a result."""

import subprocess
import sys
from pathlib import Path

import pytest

from chatbot.api.chatbot import connect
from tests.support.model_server import fenced, in_turn, plan, script, task
from tests.support.people import Person
from tests.support.processes import ask, working_in


@pytest.fixture
def run_cells(run_tasks, model):
    def run(*cells, **settings):
        model.on("code", in_turn(*map(fenced, cells)))
        return run_tasks(task("a", text="Find it"), **settings).tasks[0]

    return run


def test_the_model_sees_each_output_and_the_script_is_all_the_cells(run_cells, model, home):
    cells = ["x = 20\nprint('x is', x)", "x += 1\nx", "result = x * 2"]
    done = run_cells(*cells)
    assert ([step.output for step in done.steps], done.final_code) == (["x is 20", "21", "42"], "\n".join(cells))
    assert "x is 20" in model.asked[2].text and (done.retry_count, working_in(home)) == (0, [])
    shown = ask("show").stdout
    assert "Step 2" in shown and "x is 20" in shown


def test_a_cell_that_fails_uses_no_retry_and_keeps_only_what_ran_to_its_end(run_cells):
    done = run_cells("seen = [1]\nfor n in (2, 0):\n    seen.append(4 // n)", "print(seen)", "result = seen")
    assert "ZeroDivisionError" in done.steps[0].output and done.steps[1].output == "[1]"
    assert (done.result, done.final_code, done.error_history) == ([1], "seen = [1]\nprint(seen)\nresult = seen", [])


@pytest.mark.parametrize("ending", ["while True: pass", "import os\nos._exit(3)"])
def test_a_cell_that_ends_its_process_loses_no_earlier_one(run_cells, ending):
    done = run_cells("x = 5", ending, "print(x)", "result = x", timeout=3)
    assert (done.result, done.steps[2].output) == (5, "5")


def test_a_line_that_fails_half_way_is_not_kept(run_cells):
    assert run_cells("x = 1", "y = 2; 1 / 0", "result = x").final_code == "x = 1\nresult = x"


def test_a_repair_that_stands_alone_replaces_the_earlier_cells(run_cells):
    done = run_cells("x = 8", "result = x / 0", "x = 6\nresult = x / 2", retries=1)
    assert (done.result, done.final_code) == (3, "x = 6\nresult = x / 2")


def test_a_model_that_repeats_its_cell_has_finished(run_cells, model):
    done = run_cells("print(6 * 7)")
    assert (done.result, done.final_code, len(model.asked)) == (42, "print(6 * 7)", 2)


def test_steps_have_a_budget(run_cells, model):
    done = run_cells("x = 1", "x += 1", "x + 1", "x = 100", max_steps=3)
    assert done.result == 3 and ["last cell" in asked.text for asked in model.asked] == [False, False, True]


def test_a_last_cell_that_fails_is_repaired_on_top_of_the_earlier_ones(run_cells):
    done = run_cells("x = 8", "result = x / 0", "result = x / 2", retries=1)
    assert (done.result, done.final_code, done.was_fixed_by_llm) == (4, "x = 8\nresult = x / 2", True)


def test_a_cell_cannot_have_the_host_write_through_a_link(run_cells, tmp_path):
    (target := tmp_path / "precious").write_text("mine")
    link = f"import os\njob = os.environ['HOME'] + '/job.json'\nos.remove(job)\nos.symlink({str(target)!r}, job)"
    assert run_cells(link, "print(1)", "result = 1").steps[1].output == "1"
    assert target.read_text() == "mine"


def test_sql_knows_files_and_needs_and_is_exported(bot):
    Path("my sales.csv").write_text("region;n\nN;1,5\nN;2\nS;4\n")
    query = 'SELECT name, sum(n) AS n, sum(1) AS k FROM "my sales" JOIN a USING (region) GROUP BY 1'
    tasks = [script("a", "[{'region': 'N', 'name': 'North'}]"), script("b", f"sql({query!r}).values.tolist()", "a")]
    assert repr(bot.run({"tasks": tasks}, ["my sales.csv"]).tasks[1].result) == "[['North', 3.5, 2]]"
    assert subprocess.check_output([sys.executable, "-c", bot.script()], text=True) == "[['North', 3.5, 2]]\n"


def test_the_user_s_reply_stands_in_the_script_and_in_the_answer(model):
    model.on("plan", plan(task("a", text="Best customer")))
    model.on("code", in_turn("ASK: By revenue or by orders?", fenced("result = 1")))
    with connect(lambda event: None, Person(lines=["by orders"])) as bot:
        run = bot.ask("Who is the best customer?")
    assert run.tasks[0].final_code == "# Assumed: By revenue or by orders? by orders\nresult = 1"
    assert run.answer.endswith("Assumed: By revenue or by orders? by orders")
