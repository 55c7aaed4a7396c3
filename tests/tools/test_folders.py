"""Questions about more files than a prompt describes."""

import re
from pathlib import Path

import pytest
from PIL import Image

from chatbot import Chatbot
from chatbot.data.readers import files
from tests.support.model_server import error, in_turn, plan, task

FACT = "The boiler warranty lasts 84 months."
FILLER = "We talked about the garden, and agreed to meet again soon. "
QUESTION = "How long is the boiler warranty?"


def notes(repeats=1):
    Path("notes").mkdir()
    for number in range(1, 41):
        Path(f"notes/n{number:02}.txt").write_text(FILLER * repeats + (FACT if number == 37 else f"Mark{number}."))


@pytest.fixture
def lake():
    Path("lake").mkdir()
    for number in range(1, 61):
        column = "rotor_speed" if number == 52 else f"measure{number}"
        Path(f"lake/t{number:02}.csv").write_text(f"id,{column}\n1,{number}\n2,700\n")


def think(question=QUESTION, **settings):
    return Chatbot(**settings).run({"question": question, "tasks": [task("a", "think", question)]}, ["notes"])


def test_a_script_over_more_files_than_the_readers_keep_reads_each_once(run_code, monkeypatch):
    Path("days").mkdir()
    for number in range(40):
        Path(f"days/{number}.csv").write_text(f"day,n\n{number},2\n")
    read, original = [], files._read
    monkeypatch.setattr(files, "_read", lambda path, *rest: read.append(path.name) or original(path, *rest))
    monkeypatch.setattr(files, "_MOST_KEPT", 4)
    assert run_code("int(load('*.csv').n.sum())", files=["days"]).result == 80
    assert len(read) == len(set(read)) == 40


def test_short_notes_are_all_read_and_any_can_be_quoted(model):
    notes()
    model.on("think", "The boiler warranty lasts 84 months [n37.txt].")
    run = think("Summarise these notes")
    assert run.answer == "The boiler warranty lasts 84 months [n37.txt]."
    assert {(claim.source, claim.support) for claim in run.claims} == {("n37.txt", "quoted")}
    assert model.asked[0].text.count(FILLER) == len(run.tasks[0].evidence.files) == 40


def test_of_long_notes_the_best_are_shown_and_the_rest_are_named(model):
    notes(200)
    model.on("think", "The boiler warranty lasts 84 months [n37.txt].")
    answer = think(context_tokens=60_000).answer
    assert FACT in model.asked[0].text and "Not shown: 32 more files" in model.asked[0].text
    assert "8 of the 40 attached files (n37.txt, " in answer and "and 29 more" in answer and "Doubt" not in answer


def test_the_rest_can_be_listed_searched_read_and_quoted_after_a_resume(model):
    notes(200)
    Path("notes/z.csv").write_text("part,price\n" + "nut,1\n" * 300 + "valve,4175\n")
    answer = "The boiler warranty lasts 84 months [n37.txt]. The price of a valve is 4175 [z.csv]."
    looks = ["LIST", "LIST: n3, 9\nSEARCH: boiler\nSEARCH: valve", "READ: n40.txt, 4\nREAD: n21.txt\nREAD: ../x"]
    model.on("think", in_turn(*looks, error(402), answer))
    assert think("What should I know?", context_tokens=60_000).resumable
    run = Chatbot(context_tokens=60_000).resume()
    first, listed, searched, read, _ = (asked.text for asked in model.asked)
    assert FACT not in first and len(re.findall(r"n\d\d.txt \(11,8", listed)) == 40
    assert "n38.txt (" in searched.partition("LIST: n3, 9")[2] and FACT in searched and "valve,4175" in searched
    assert "Mark40." in read and "reply READ: n21.txt, 2" in read and "No one file is named ../x" in read
    assert run.answer.startswith(answer) and "Doubt" not in run.answer and "12 of the 41" in run.answer
    assert {claim.source for claim in run.claims if claim.support == "quoted"} == {"n37.txt", "z.csv"}


def test_a_named_document_is_read_through_though_it_is_one_of_many(model):
    notes()
    Path("notes/long.txt").write_text("\n\n".join(f"Section {n}. {FILLER * 15}" for n in range(100)))
    model.on("think", "Seen")
    assert "Not read" in think("Summarise long.txt", context_tokens=16_000).answer
    assert len({number for asked in model.asked for number in re.findall(r"Section (\d+)", asked.text)}) == 100


def test_a_small_model_gets_the_best_few_and_the_user_is_told(model):
    notes(200)
    model.on("think", "It lasts 84 months.")
    answer = think(model="tiny-1b").answer
    (asked,) = model.calls("think")
    assert FACT in asked.text and "SEARCH" not in asked.text
    assert answer.startswith("It lasts 84 months.\n") and "3 of the 40 attached files (n37.txt, " in answer


def test_a_damaged_file_and_a_logo_are_named_and_stop_nothing(model):
    notes()
    Path("notes/x.docx").write_bytes(b"PK\x03\x04broken")
    Image.new("RGB", (9, 9)).save("notes/y.png")
    model.on("think", "Seen")
    answer = think(install="off", model_images="off", cache=Path("../cache").resolve()).answer
    assert answer.startswith("Seen") and "x.docx (cannot be read), y.png (a picture or binary)" in answer


def test_an_answer_with_no_task_says_what_it_left_unread(model):
    notes()
    model.on("plan", plan())
    model.on("answer", "They are about a garden.")
    assert "8 of the 40 attached files" in Chatbot().ask("Summarise these notes", files=["notes"]).answer
    assert all("Not shown: 32 more files" in asked.text for asked in model.asked)


def test_the_table_with_the_column_comes_first_in_a_follow_up_too(lake, model):
    model.on("plan", in_turn(plan(task("a", "python", "Work it out")), plan(task("b", "python", "Take the least"))))
    model.on("code", "```python\nresult = int(load('t52.csv')['rotor_speed'].sum())\n```")
    model.on("answer", "It is 752.")
    conversation = Chatbot().conversation()
    assert "1 of the 60 attached files (t52.csv)" in conversation.ask("Total rotor speed?", files=["lake"]).answer
    conversation.ask("And again?")
    conversation.ask("Once more")
    for asked in [*model.calls("plan"), *model.calls("code")]:
        assert re.findall(r"- '(measure\d+|rotor_speed)'", asked.text)[0] == "rotor_speed"


def test_a_small_model_is_given_the_one_table_that_has_the_column(lake, model):
    model.on("code", "```sql\nSELECT SUM(rotor_speed) FROM t52\n```")
    run = Chatbot(model="tiny-1b").run({"tasks": [task("a", "python", "What is the total rotor speed?")]}, ["lake"])
    assert run.tasks[0].result == 752


def test_a_small_model_is_not_given_three_tables_for_a_question_about_many(model):
    for number in range(12):
        Path(f"t{number}.csv").write_text(f"amount,extra{number}\n1,2\n")
    model.on("code", "```python\nresult = sum(int(load(f't{n}.csv')['amount'].sum()) for n in range(12))\n```")
    run = Chatbot(model="tiny-1b").run({"tasks": [task("a", "python", "What is the total amount?")]}, ["*.csv"])
    assert run.tasks[0].result == 12 and "9 more files" in model.asked[0].text and not run.tasks[0].notes


def test_going_through_each_file_needs_no_index(model, tmp_path):
    notes()
    model.on("think", lambda asked: str(asked.text.count(FILLER)))
    run = Chatbot(cache=tmp_path / "cache").run({"tasks": [task("a", "think", "Sum up", for_each="*.txt")]}, ["notes"])
    assert run.tasks[0].result == ["1"] * 40 and not (tmp_path / "cache" / "index").exists()
