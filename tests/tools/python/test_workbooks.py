from pathlib import Path

import openpyxl
import pytest

from chatbot import Chatbot
from chatbot.api.chatbot import connect
from tests.support.files import saved, workbook
from tests.support.model_server import fenced, in_turn, plan, script, task
from tests.support.people import Person
from tests.support.workbooks import assert_is_sound, sales_workbook

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:openpyxl")
OPEN = "import openpyxl\nbook = openpyxl.load_workbook('sales.xlsx')\nsheet = book['Sales']\n"
SAVE = "\nresult = int((load('sales.xlsx', sheet='Targets').Target > 50).sum())\nbook.save('sales.xlsx')"
MARGIN = "sheet['F3'] = 'Margin'\nfor row in range(4, 8):\n    sheet.cell(row, 6, f'=E{row}/C{row}')"
CHANGES = "Sales: new values in F3; new formulas in F4:F7"
REBUILT = "frame = load('sales.xlsx', sheet='Sales')\nframe.to_excel('marked.xlsx', index=False)\nresult = len(frame)"


@pytest.fixture
def asked(model):
    """Asks for an edit, which the model tries with each of these scripts in turn."""

    def ask(*scripts, **settings):
        model.on("plan", plan(task("a", "python", "Edit sales.xlsx")))
        model.on("code", in_turn(*map(fenced, scripts)))
        model.on("answer", "Done.")
        with Chatbot(**{"effort": "quick"} | settings) as bot:
            return bot.ask("Edit it", files=[sales_workbook()])

    return ask


def test_a_rebuilt_workbook_goes_back_to_the_model_and_the_answer_names_the_changes(asked, model):
    run = asked(REBUILT, OPEN + MARGIN + SAVE)
    first, second = model.calls("code")
    assert "edit it with openpyxl" in first.text and "one python task with all" in model.calls("plan")[0].text
    assert "marked.xlsx lacks parts of the original sales.xlsx. Sales: the whole sheet" in second.text
    assert "# Removes: " in second.text
    assert run.answer.split("\n\n")[:3] == ["Done.", "**Changes in sales.xlsx:**", f"- {CHANGES}"]
    (copy,) = run.tasks[0].artifacts
    assert openpyxl.load_workbook(copy, data_only=True)["Sales"]["F4"].value == 0.25
    assert openpyxl.load_workbook("sales.xlsx")["Sales"]["F4"].value is None


@pytest.mark.parametrize("is_meant", [True, False])
def test_a_loss_stays_a_doubt_unless_the_model_has_seen_it_and_says_why(asked, model, is_meant):
    code = OPEN + "# Removes: as asked\n" * is_meant + "sheet['D5'].comment = None" + SAVE
    run = asked(code, code)
    assert len(model.calls("code")) == 2
    assert "Sales: removed the comment at D5" in run.answer
    assert run.tasks[0].doubts == (
        [] if is_meant else ["the saved sales.xlsx lacks parts of the original sales.xlsx. Sales: the comment at D5"]
    )


def test_a_rerun_edits_the_new_file_with_no_model_and_no_doubt_about_what_was_meant(asked, model, bot):
    code = OPEN + "# Removes: as asked\nsheet['D5'].comment = None\nsheet['F4'] = '=LEN(CELL(\"row\"))'" + SAVE
    first = asked(code, code, code)
    calls, book = len(model.asked), openpyxl.load_workbook("sales.xlsx")
    book["Sales"]["C4"] = 1
    book.save("july.xlsx")
    run = bot.rerun(first.run_id, files=["july.xlsx"])
    assert (run.status, "lacks parts" in run.answer, len(model.asked)) == ("succeeded", False, calls)
    assert "removed the comment at D5" in run.answer and "could not be calculated here" in run.answer
    assert openpyxl.load_workbook(run.tasks[0].artifacts[0], data_only=True)["Sales"]["C8"].value == 801


def test_an_exported_script_does_not_write_over_the_original(asked, bot, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["edit.py"])
    run = asked(OPEN + MARGIN + SAVE)
    original = Path("sales.xlsx").read_bytes()
    exec(bot.script(run.run_id), {})
    assert (Path("sales.xlsx").read_bytes(), "it edits a workbook" in capsys.readouterr().err) == (original, True)


def test_reading_a_workbook_after_saving_over_it_is_a_doubt(asked, model):
    run = asked(OPEN + "book.save('sales.xlsx')\nresult = len(load('sales.xlsx', sheet='Targets'))", OPEN + SAVE)
    assert "it read sales.xlsx after saving over it" in model.calls("code")[1].text
    assert run.tasks[0].doubts == []


def test_the_verdict_says_that_a_check_did_not_cover_the_cells(asked):
    check = "result = sql('SELECT count(*) FROM Targets WHERE Target BETWEEN 51 AND 999').iloc[0, 0]"
    run = asked(OPEN + MARGIN + SAVE, check, effort="normal")
    assert run.verdict == "Checked: a second calculation agreed. It did not cover the workbook's cells."


def test_the_original_is_known_through_copies_buffers_and_pandas(run_tasks):
    code = """import io, os, shutil, openpyxl, pandas as pd
shutil.copy('sales.xlsx', 'first.tmp')
book = openpyxl.load_workbook(io.BytesIO(open('first.tmp', 'rb').read()))
book['Sales'].insert_rows(5)
book['Sales'].title = 'Q1'
book.save('second.xlsx')
with pd.ExcelWriter('second.xlsx', mode='a', engine='openpyxl') as writer:
    pd.DataFrame({'n': [1]}).to_excel(writer, sheet_name='More', index=False)
os.rename('second.xlsx', 'done.xlsx')
os.remove('first.tmp')"""
    done = run_tasks(script("a", code), files=[sales_workbook()]).tasks[0]
    assert (done.status, done.doubts) == ("succeeded", [])
    assert_is_sound(done.artifacts[0])
    assert openpyxl.load_workbook(done.artifacts[0])["Targets"]["E3"].value == "=E2*'Q1'!C9"


def test_a_formula_that_is_written_after_a_move_stands_even_if_its_text_is_the_old_one(run_tasks):
    edit = "sheet.delete_rows(6)\nsheet.insert_rows(7)\nsheet['C7'], sheet['C8'] = 1, '=SUM(C4:C7)'"
    done = run_tasks(script("a", f"{OPEN}{edit}\nbook.save('sales.xlsx')"), files=[sales_workbook()]).tasks[0]
    sheet = openpyxl.load_workbook(done.artifacts[0])["Sales"]
    assert (sheet["C8"].value, sheet["D8"].value) == ("=SUM(C4:C7)", "=SUM(D4:D6)")


def test_formulas_that_are_written_before_a_move_are_in_doubt(run_tasks):
    code = OPEN + MARGIN + "\nsheet.insert_rows(1)\nbook.save('sales.xlsx')"
    (doubt,) = run_tasks(script("a", code), files=[sales_workbook()]).tasks[0].doubts
    assert "before rows or columns were moved" in doubt


def test_a_summary_in_a_workbook_of_its_own_is_no_copy(asked, model):
    run = asked(REBUILT.replace("frame.to_excel", "frame[['Region']].drop_duplicates().to_excel"))
    assert (run.answer.partition("\n")[0], "Changes" in run.answer, len(model.calls("code"))) == ("Done.", False, 1)


def test_text_from_the_data_becomes_no_formula_and_the_user_s_formulas_stay(model, bot):
    def as_texts(sheet):
        sheet["A2"].data_type = sheet["A4"].data_type = "s"

    rows = [["Who", "n"], ["=cmd()", 1], ['x")+LEN("abc', 2], ["=B2+B3", "=B2+B3"]]
    code = """import openpyxl
book = openpyxl.load_workbook('a.xlsx')
sheet, new = book['S'], book.create_sheet('New')
new.append([sheet['A2'].value.upper(), f'=COUNTIF(S!A:A,"{sheet["A3"].value}")', '=SUM(S!B2:B3)'])
book.save('a.xlsx')
result = 1 + len(book.sheetnames)"""
    model.on("plan", plan(task("a", "python", "Edit a.xlsx")))
    model.on("code", fenced(code.replace('sheet["A3"].value', "sheet.cell(3, 1).value")))
    run = bot.ask("Edit it", files=[saved("a.xlsx", workbook(as_texts, S=rows))])
    book = openpyxl.load_workbook(run.tasks[0].artifacts[0])
    assert [cell.data_type for cell in (*book["New"][1], book["S"]["A2"], *book["S"][4])] == list("ssfssf")
    assert "marked as text" in run.answer


def replacing(user, edit=MARGIN, folder="."):
    Path(folder).mkdir(exist_ok=True)
    original = sales_workbook(f"{folder}/sales.xlsx")
    tasks = [script("a", OPEN + edit + "\nbook.save('sales.xlsx')"), task("b", "write_file", "sales.xlsx", ["a"])]
    before = original.read_bytes()
    with connect(print, user) as bot:
        return bot.run({"tasks": tasks}, [original]), original.read_bytes() != before


@pytest.mark.parametrize("agrees", [True, False])
def test_the_original_is_replaced_only_with_a_yes_to_its_changes(agrees):
    person = Person(agrees)
    run, was_replaced = replacing(person, "sheet.insert_rows(1)", "data")
    assert (person.asked, was_replaced, Path("sales.xlsx").exists()) == (["Sales: inserted row 1"], agrees, False)
    assert run.tasks[1].error == (None if agrees else "You chose not to replace sales.xlsx, so it is as it was.")


def test_the_user_sees_a_loss_before_saying_no_and_no_new_plan_is_made(model):
    model.on("plan", plan(task("a", "python", "Edit it"), task("b", "write_file", "sales.xlsx", ["a"])))
    model.on("code", fenced(OPEN + "sheet['E4'] = 1" + SAVE))
    person = Person(False)
    connect(print, person, effort="quick").ask("Edit it", files=[sales_workbook()])
    assert "Doubt: the saved sales.xlsx lacks" in person.asked[0]
    assert len(model.calls("plan")) == 1


def test_a_follow_up_edits_the_copy_and_the_user_sees_the_changes_of_both_turns(model):
    person = Person()
    chat = connect(print, person, effort="quick").conversation()
    model.on("code", in_turn(fenced(OPEN + MARGIN + SAVE), fenced(OPEN + "sheet.insert_rows(1)" + SAVE)))
    model.on("plan", plan(task("a", "python", "Add a margin")))
    chat.ask("Add a margin", files=[sales_workbook()])
    model.on("plan", plan(task("a", "python", "Add a row"), task("b", "write_file", "sales.xlsx", ["a"])))
    chat.ask("Add a row, and overwrite it")
    assert person.asked == [f"{CHANGES}\nAnd then:\nSales: inserted row 1"]
    assert openpyxl.load_workbook("sales.xlsx")["Sales"]["F5"].value == "=E5/C5"


def test_an_original_that_changes_while_the_user_is_asked_is_kept():
    run, _ = replacing(Person(lambda changes: Path("sales.xlsx").write_bytes(b"newer")))
    assert (Path("sales.xlsx").read_bytes(), "changed while" in run.tasks[1].error) == (b"newer", True)


def test_a_rerun_asks_again_before_it_replaces_its_own_input(bot):
    run, _ = replacing(Person(), "sheet.insert_rows(1)")
    edited = Path("sales.xlsx").read_bytes()
    assert "--yes" in bot.rerun(run.run_id).tasks[1].error
    assert Path("sales.xlsx").read_bytes() == edited


def test_a_table_that_would_replace_a_workbook_shows_what_would_go():
    person = Person(False)
    sales_workbook()
    connect(print, person).run({"tasks": [script("a", "[{'n': 1}]"), task("b", "write_file", "sales.xlsx", ["a"])]})
    assert "Targets: removed the whole sheet" in person.asked[0]


def test_a_workbook_of_results_opens_on_its_table(run_tasks):
    code = "{'total': 3, 'best': 'b', 'rows': [{'k': 'a', 'n': 1}, {'k': 'b', 'n': 2}]}"
    run_tasks(script("a", code), task("b", "write_file", "t.xlsx", ["a"]))
    book = openpyxl.load_workbook("t.xlsx")
    assert (book.active.title, len(book.sheetnames)) == ("rows", 2)
