"""Where a file has two readings, the user hears of it only if the result depends on it."""

import pytest

from chatbot import Chatbot
from chatbot.api.chatbot import connect
from tests.support.files import saved, workbook
from tests.support.model_server import fenced, plan, task
from tests.support.people import Person

DAYS = "day,n\n03/04/2025,5\n04/04/2025,7\n05/03/2025,20\n"
APRIL = "t = load('t.csv')\nresult = int(t[t.day.dt.month == 4].n.sum())"


def test_nothing_is_said_if_both_readings_give_the_same(run_code):
    done = run_code("t = load('t.csv')\nresult = int(t[t.day.dt.year == 2025].n.sum())", files=[saved("t.csv", DAYS)])
    assert (done.result, done.notes) == (32, [])


def test_both_results_are_given_if_they_differ(run_code):
    (note,) = run_code(APRIL, files=[saved("t.csv", DAYS)]).notes
    assert "with the month first, the result is 7; with the day first, it is 12." in note
    assert note.endswith("pass --date-order dmy.")


def test_of_a_table_the_first_cell_that_differs_is_given(run_code):
    def hide(sheet):
        sheet.row_dimensions[3].hidden = True

    rows = [["town", "n"], *([f"Town number {number % 9}", 100 + 7 * number] for number in range(18))]
    code = "result = load('t.xlsx').groupby('town', as_index=False).n.sum()"
    (note,) = run_code(code, files=[saved("t.xlsx", workbook(hide, t=rows))]).notes
    assert all(words in note for words in ("hidden", "Town number 1", "is 277", "it is 170"))


def test_there_is_no_note_on_a_column_or_a_file_that_was_not_used(run_code):
    files = [saved("t.csv", "k,n,note_n\na,1,5\nb,5,late\nc,9,7\nd,2,8\n"), saved("u.csv", DAYS)]
    assert run_code("result = int(load('t.csv').n.sum())", files=files).notes == []


@pytest.fixture
def about_april(model):
    model.on("plan", plan(task("a", "python", "Add up n in April")))
    model.on("code", fenced(APRIL))
    query = "result = sql('select sum(n) from t where month(day) = 4').iloc[0, 0]"
    model.on("code", fenced(query), when="independent check")
    return "How much was there in April?", [saved("t.csv", DAYS)]


def test_two_scripts_that_share_a_reading_which_matters_do_not_confirm_each_other(about_april):
    with Chatbot(effort="normal") as bot:
        run = bot.ask(*about_april)
    assert (run.tasks[0].result, run.checked, "it is 12" in run.answer) == (7, "unchecked", True)


@pytest.mark.parametrize(("reply", "result"), [("1", 7), ("2", 12)])
def test_someone_who_is_there_is_asked_once(about_april, reply, result):
    person = Person(lines=[reply])
    conversation = connect(lambda event: None, person, effort="normal").conversation()
    run = conversation.ask(*about_april)
    assert (run.tasks[0].result, run.tasks[0].notes, run.checked) == (result, [], "agreed")
    assert conversation.ask("And once more?").tasks[0].result == result
    assert len(person.asked) == 1 and "2. Read with the day first, the result is 12." in person.asked[0]
