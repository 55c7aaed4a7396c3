"""An edit, a retry or a resume in a conversation works on its files as they are now."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from chatbot import Chatbot, UsageError
from tests.support.http import html
from tests.support.model_server import fenced, plan, script, task

TOTAL = "result = load('sales.csv').amount.sum()"
DOUBLE = "result = inputs['{}'] * 2"


def write_sales(*amounts, name="sales.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("day,amount\n" + "".join(f"{day},{amount}\n" for day, amount in enumerate(amounts)))


def results(run):
    return {one.id: one.result for one in run.tasks}


@pytest.fixture
def chat(bot):
    write_sales(400, 600)
    return bot.conversation()


def test_only_what_rests_on_a_changed_file_runs_again(chat, model, site):
    site.pages["/p"] = html("<p>A page.</p>")
    write_sales(5, name="other.csv")
    other, page = script("c", TOTAL.replace("sales", "other")), task("d", "scrape", f"{site.url}/p")
    model.on("plan", plan(script("a", TOTAL), other, page, script("b", DOUBLE.format("a"), ["a"])))
    chat.ask(f"Totals, and {site.url}/p", ["sales.csv", "other.csv"])
    write_sales(3, 4)
    run = chat.edit("result = inputs['a'] * 3", "b")
    assert [(one.id, one.reused) for one in run.tasks] == [("a", False), ("c", True), ("d", True), ("b", False)]
    assert (results(run)["b"], site.paths().count("/p")) == (21, 1) and "sales.csv" in run.notes[0]
    again = chat.reset("b")
    assert (results(again)["b"], again.tasks[0].reused, again.notes) == (14, True, [])


def test_a_result_of_an_earlier_turn_is_worked_out_again_too(chat, model, bot):
    model.on("plan", plan(script("a", TOTAL)))
    chat.ask("Total?", ["sales.csv"])
    model.on("plan", plan(script("b", DOUBLE.format("turn1_a"), ["turn1_a"])))
    assert results(chat.ask("Double it"))["b"] == 2000
    write_sales(3, 4)
    assert results(chat.edit("result = inputs['turn1_a'] * 3"))["b"] == 21
    assert results(chat.edit("result = inputs['turn1_a'] * 4"))["b"] == 28
    write_sales(1, 1, 1)
    assert results(bot.rerun())["b"] == 12


def test_a_follow_up_on_a_result_from_before_a_change_gets_it_anew(chat, model, bot):
    model.on("plan", plan(script("a", TOTAL)))
    chat.ask("Total?", ["sales.csv"])
    model.on("plan", plan(script("b", DOUBLE.format("turn1_a"), ["turn1_a"])))
    assert "changed" not in chat.ask("Double it").answer
    write_sales(3, 4)
    model.on("plan", plan(script("c", DOUBLE.format("turn2_b"), ["turn2_b"])))
    run = chat.ask("Double it again")
    assert results(run)["c"] == 28 and "worked out before sales.csv changed" in run.answer
    told = model.calls("plan")[-1].text
    assert "before sales.csv changed" in told and "2000" not in told
    write_sales(1)
    assert results(bot.rerun())["c"] == 4


def test_items_follow_files_that_were_added_and_removed(bot, model):
    write_sales(1, name="x.csv"), write_sales(2, name="y.csv"), write_sales(40, name="z.csv")
    each = task("a", code="load(item).amount.sum()", for_each="*.csv")
    model.on("plan", plan(each, script("b", "sum(inputs['a'])", ["a"])))
    (chat := bot.conversation()).ask("Sum each", ["x.csv", "y.csv"])
    chat.detach("x.csv")
    chat.attach("z.csv")
    run = chat.edit("result = sum(inputs['a'])")
    assert (results(run), run.notes) == ({"a": [2, 40], "b": 42}, ["No longer attached: x.csv."])


@pytest.mark.parametrize("has_changed", [False, True])
def test_a_resume_never_mixes_two_versions_of_a_file(model, has_changed):
    write_sales(400, 600)
    model.on("plan", plan(script("a", TOTAL), script("b", f"{TOTAL} + inputs['a']", ["a"])))
    stopped = Chatbot(max_tasks=1).ask("Twice the total", ["sales.csv"])
    write_sales(*((3, 4) if has_changed else (400, 600)))
    run = Chatbot(max_tasks=5).conversation(stopped.run_id).resume()
    assert (results(run)["b"], run.run_id != stopped.run_id) == (14 if has_changed else 2000, has_changed)


def test_a_retry_reads_the_corrected_file_and_leaves_no_dead_letter(model):
    write_sales(0)
    model.on("plan", plan(script("a", TOTAL), script("b", "70 // int(inputs['a'])", ["a"])))
    chat = (bot := Chatbot(retries=0, replans=0)).conversation()
    assert chat.ask("Share?", ["sales.csv"]).has_dead_letters
    write_sales(3, 4)
    assert (results(chat.retry()), bot.dead_letters()) == ({"a": 7, "b": 10}, [])


def test_the_new_result_is_checked_again(model):
    write_sales(0)
    model.on("plan", plan(task("a", text="Total"), script("b", "70 // int(inputs['a'])", ["a"])))
    model.on("code", fenced(TOTAL))
    model.on("code", fenced("result = sql('select sum(amount) from sales').squeeze()"), when="independent check")
    chat = Chatbot(retries=0, replans=0, effort="normal").conversation()
    chat.ask("Share?", ["sales.csv"])
    write_sales(3, 4)
    assert results(chat.retry())["a.check"] == 7


def test_a_file_that_was_only_saved_again_has_not_changed(chat, model):
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
    model.on("plan", plan(script("a", TOTAL), script("b", "1")))
    chat.ask("Total?", ["sales.csv", "shop.db"])
    os.utime("sales.csv", (1, 1))
    run = chat.edit("2")
    assert run.tasks[0].reused_from and run.notes == []


def test_a_file_that_an_earlier_turn_made_is_made_again_or_withheld(chat, model):
    model.on("plan", plan(script("a", f"{TOTAL}\nopen('total.txt', 'w').write(str(result))")))
    chat.ask("Total?", ["sales.csv"])
    model.on("plan", plan(script("b", "1")))
    chat.ask("Something else")
    write_sales(3, 4)
    run = chat.edit(reading := "result = int(open('total.txt').read()) * 2")
    assert results(run)["b"] == 14 and "Doubt" not in run.answer
    write_sales(1, 1, 1)
    model.on("plan", plan(script("c", reading)))
    model.on("code", fenced(f"{TOTAL}\nresult *= 2"), when="uses an earlier turn's total.txt")
    assert results(chat.ask("Double the saved total"))["c"] == 6


def test_after_a_retry_the_turns_own_script_is_edited_and_repaired(model):
    write_sales(0)
    chat = Chatbot(retries=1, replans=0).conversation()
    model.on("plan", plan(script("a", TOTAL)))
    chat.ask("Total?", ["sales.csv"])
    model.on("plan", plan(script("b", share := "result = 70 // int(inputs['turn1_a'])", ["turn1_a"])))
    model.on("code", fenced(share))
    chat.ask("Share?")
    write_sales(3, 4)
    assert results(chat.retry())["b"] == 10
    assert results(chat.edit("result = 1 / 0")) == {"turn1.a": 7, "b": 10}
    assert "inputs['turn1_a']" in model.calls("code")[-1].text


def test_a_retry_covers_own_tools_written_files_and_dead_items(model):
    write_sales(0)
    bot, tried = Chatbot(retries=0, replans=0), []

    @bot.tool
    def length(path: str):
        return len(Path(path).read_text())

    @bot.tool
    def flaky(number: int):
        tried.append(number)
        return 1 // (tried != [1])

    @bot.tool
    def numbers():
        return [1]

    saved = task("w", "write_file", "total.txt", ["a"])
    each = task("f", "flaky", for_each="n", needs=["n"])
    model.on("plan", plan(script("a", TOTAL), saved, task("l", "length", "sales.csv"), task("n", "numbers"), each))
    chat = bot.conversation()
    assert chat.ask("Save total.txt", ["sales.csv"]).has_dead_letters
    write_sales(3, 4)
    run = chat.retry()
    assert (run.status, results(run)["l"], results(run)["f"]) == ("succeeded", 19, [1])
    assert Path("total.txt").read_text().strip() == "7"


def test_a_run_that_was_done_anew_is_not_resumed_again_and_an_added_file_restarts_nothing(model, bot):
    write_sales(1)
    model.on("plan", plan(script("a", TOTAL), script("b", "2", ["a"]), script("c", "3", ["b"])))
    stopped = Chatbot(max_tasks=1).ask("Go", ["sales.csv"])
    write_sales(5, name="other.csv")
    (chat := Chatbot(max_tasks=2).conversation(stopped.run_id)).attach("other.csv")
    assert chat.resume().run_id == stopped.run_id
    write_sales(3, 4)
    assert results(Chatbot(max_tasks=9).conversation(stopped.run_id).resume())["a"] == 7
    with pytest.raises(UsageError, match="no unfinished run"):
        bot.resume()


def test_a_database_that_is_open_elsewhere_has_changed_only_once_it_is_written(chat, model):
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        model.on("plan", plan(script("a", "1")))
        chat.ask("One", ["shop.db"])
        model.on("plan", plan(script("b", DOUBLE.format("turn1_a"), ["turn1_a"])))
        assert "changed" not in chat.ask("Double it").answer
        db.executescript("INSERT INTO t VALUES (2)")
        assert "before shop.db changed" in chat.ask("Again").answer
