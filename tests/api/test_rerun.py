import shutil
from pathlib import Path

import pytest

from chatbot import Chatbot, UsageError
from tests.support.files import saved, workbook
from tests.support.http import html
from tests.support.model_server import fenced, plan, script, task
from tests.support.processes import ask
from tests.support.sales import JULY, JULY_PIVOT, JUNE, three_turns

TOTAL = "result = load('sales.csv').query('kind == \"sale\"').groupby('region').amount.sum()"


@pytest.fixture
def first(bot):
    return bot.run({"tasks": [script("a", TOTAL)]}, [saved("sales.csv", JUNE)])


def test_a_conversation_runs_again_on_a_new_file_with_no_model(bot, model):
    old = three_turns(bot, model)
    run = bot.rerun(files=[saved("july.csv", JULY)])
    assert (run.status, run.tasks[-1].result, run.rerun_of) == ("succeeded", JULY_PIVOT, old.run_id)
    assert (model.asked, run.usage.calls, "20005" in run.answer.replace(",", "")) == ([], 0, False)
    assert "| South | 1 | 12 | 13 |" in run.answer
    assert sorted(Path(path).name for path in run.tasks[-1].artifacts) == ["figure-1.png", "pivot.csv"]
    assert run.tasks[0].trail == ["Read july.csv: 5 rows"]
    assert run.answer.endswith("- july.csv was read in place of sales.csv.")
    again = bot.rerun()  # A rerun can itself be run again, on the file that it was given.
    assert (again.tasks[-1].result, [done.reused for done in again.tasks]) == (JULY_PIVOT, [True] * 3)
    assert all(Path(path).is_file() and again.run_id in path for path in again.tasks[-1].artifacts)


def test_a_file_that_an_earlier_turn_made_is_made_again(bot, model):
    chat = bot.conversation()
    codes = [
        "load('sales.csv').query('amount > 6').to_csv('big.csv')",
        "import pandas as pd\nresult = len(pd.read_csv('big.csv'))",
    ]
    for code in codes:
        model.on("plan", plan(task("a", "python", "Do it")))
        model.on("code", fenced(code))
        chat.ask("Do it", [saved("sales.csv", JUNE)])
    assert bot.rerun(files=[saved("july.csv", JULY + "North,sale,9\n")]).tasks[-1].result == 4


def test_steps_that_need_a_model_are_named_and_run_only_on_request(bot, model):
    tasks = [script("a", TOTAL), task("b", "think", "Comment on it", ["a"]), task("c", "write_file", "r.md", ["b"])]
    model.on("think", "June was good.")
    old = bot.run({"question": "How were sales?", "tasks": tasks}, [saved("sales.csv", JUNE)])
    model.asked.clear()
    run = bot.rerun(files=[saved("sales.csv", JULY)])
    assert (run.status, model.asked, bot.dead_letters()) == ("partial", [], [])
    assert all(part in run.answer for part in ("| North | 37 |", "Task b", "--with-model")) and "June" not in run.answer
    model.on("think", "July was worse.")
    assert (bot.rerun(old.run_id, with_model=True).status, Path("r.md").read_text()) == ("succeeded", "July was worse.")


def test_the_checks_run_again_too(model):
    model.on("plan", plan(task("a", "python", "Add up the amounts")))
    model.on("code", fenced("result = load('sales.csv').amount.sum()"))
    model.on("code", fenced("result = sql('select sum(amount) from sales').squeeze()"), when="independent check")
    with Chatbot(effort="normal") as bot:
        assert bot.ask("Add up the amounts", [saved("sales.csv", JUNE)]).checked == "agreed"
        run = bot.rerun(files=[saved("july.csv", JULY)])
    assert (run.checked, [done.result for done in run.tasks], run.usage.calls) == ("agreed", [50, 50], 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (JULY.replace("amount", "sum"), "july.csv has no column 'amount'. It has region, kind, sum"),
        (JULY.replace("30", "30k"), "'amount' was numbers and is now text, with values such as '30k'"),
        (JULY.replace("30", "thirty"), "'amount' has 'thirty' among its numbers"),
    ],
)
def test_a_missing_or_retyped_column_stops_it(bot, first, text, cause):
    with pytest.raises(UsageError, match=cause):
        bot.rerun(files=[saved("july.csv", text)])


def test_a_new_category_and_more_gaps_get_a_note(bot, first):
    run = bot.rerun(files=[saved("sales.csv", JULY + "West,sale,\nWest,sale,\n")])
    assert run.notes == [
        "In sales.csv, 'region' has new values: 'West'.",
        "In sales.csv, 29% of 'amount' is missing; it was 0%.",
    ]


def test_the_new_file_may_be_saved_in_another_way(bot, first):
    rows = [["July"], [], *(line.split(",") for line in JULY.splitlines())]
    for name, content in {"a.xlsx": workbook(July=rows), "b.csv": JULY.replace(",", ";").encode("utf-16")}.items():
        assert bot.rerun(first.run_id, [saved(name, content)]).tasks[0].result == {"North": 37, "South": 12}


def test_the_old_copy_is_never_used_for_a_file_that_is_gone(bot, first):
    Path("sales.csv").unlink()
    with pytest.raises(UsageError, match="no longer there"):
        bot.rerun()


def test_a_script_that_fails_is_not_repaired(bot, model):
    bot.run({"tasks": [script("a", "1 / (len(load('sales.csv')) - 5)")]}, [saved("sales.csv", JUNE)])
    run = bot.rerun(files=[saved("july.csv", JULY)])
    assert (run.status, "ZeroDivisionError" in run.tasks[0].error, model.asked) == ("failed", True, [])


def test_a_folder_is_read_as_it_is_now(bot):
    Path("days").mkdir()
    for day in range(5):
        saved(f"days/{day}.txt", str(day))
    bot.run({"tasks": [script("a", "int(open(item).read())") | {"for_each": "*.txt"}]}, ["days"])
    saved("days/1.txt", "10"), saved("days/9.txt", "9"), Path("days/0.txt").unlink()
    done = bot.rerun().tasks[0]
    assert (done.result, done.items.reused, done.reused) == ([10, 2, 3, 4, 9], 3, False)
    shutil.copytree("days", "other", ignore=shutil.ignore_patterns("[23]*"))
    assert bot.rerun(files=["other"]).tasks[0].result == [10, 4, 9]


def test_of_several_files_the_one_to_replace_is_found_or_asked_for(bot):
    files = [saved("a.csv", "n\n1\n"), saved("b.csv", "n\n2\n"), saved("c.csv", "m\n3\n")]
    old = bot.run({"tasks": [script("t", "[load('a.csv').n[0], load('b.csv').n[0], load('c.csv').m[0]]")]}, files)
    assert bot.rerun(old.run_id, [saved("x.csv", "m\n7\n")]).tasks[0].result == [1, 2, 7]
    with pytest.raises(UsageError, match=r"-f NAME=y\.csv, with one of: a\.csv, b\.csv"):
        bot.rerun(old.run_id, [saved("y.csv", "n\n8\n")])
    assert bot.rerun(old.run_id, ["b.csv=y.csv"]).tasks[0].result == [1, 8, 3]


def test_a_page_is_always_read_again(bot, site):
    site.pages["/p"] = html("<p>The price is 5.</p>")
    bot.run({"tasks": [task("a", "scrape", f"{site.url}/p"), script("b", "inputs['a']['text']", ["a"])]})
    site.pages["/p"] = html("<p>The price is 6.</p>")
    assert bot.rerun().tasks[1].result == "The price is 6."


def test_a_named_run_is_rerun_from_cron_month_after_month(bot, no_model_set):
    saved("plan.json", plan(script("a", TOTAL), task("b", "write_file", "out.csv", ["a"])))
    options = "--name", "monthly", "-m", "local", "--retries", 0  # A repair would download the model.
    assert ask("run", "plan.json", "-f", saved("sales.csv", JUNE), *options).returncode == 0
    for text, north in ((JULY, 37), (JULY + "North,sale,1\n", 38)):
        done = ask("rerun", "monthly", "-f", saved("new.csv", text))
        assert (done.returncode, f"North,{north}" in Path("out.csv").read_text()) == (0, True), done.stderr
    assert ask("rerun", "monthly", "-f", saved("new.csv", "a,b\n1,2\n")).returncode == 2
    assert ask("name-run", "latest").returncode == 0
    bot.prune(0)
    assert sorted(run.name for run in bot.history()) == ["latest", "monthly"]


def test_a_printed_run_is_a_plan(bot, first):
    saved("run.json", first.model_dump_json()), saved("sales.csv", JULY)
    assert bot.run("run.json").tasks[0].result == {"North": 37, "South": 12}
