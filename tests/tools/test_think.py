"""Long documents: read whole, searched, cited and compared."""

import re
from pathlib import Path

import pytest

from chatbot import Chatbot
from chatbot.tools.think.alignment import differences
from tests.support.model_server import error, in_turn, task

FILLER = "The tenant keeps the garden tidy, and the landlord paints the fence. " * 40


@pytest.fixture
def lease():
    pages = [FILLER] * 300
    pages[211] += "The rent shall rise by 3.5% a year, except as the schedule says."
    pages[280] += "Schedule: nothing goes up before 2033."
    Path("lease.txt").write_text("\f".join(pages))


def ask(goal="How much does the rent rise every year?", **settings):
    return Chatbot(**settings).run({"question": goal, "tasks": [task("a", "think", goal)]}, ["lease.txt"])


def test_a_large_model_gets_the_whole_document_and_is_not_told_to_be_brief(lease, model):
    model.on("think", "By 3.5% [lease.txt, p. 212].")
    assert ask(context_tokens=1_000_000).answer == "By 3.5% [lease.txt, p. 212]."
    (asked,) = model.asked
    assert asked.text.count("garden") == 12_000 and "[page 300]" in asked.text and "brief" not in str(asked.body)


def test_a_document_that_turns_out_not_to_fit_is_searched_and_never_cut_in_silence(lease, model):
    model.on("think", lambda asked: error(400, code="context_length_exceeded") if len(asked.text) > 500_000 else "Seen")
    assert "too long to read whole" in ask(context_tokens=1_000_000).answer and "3.5%" in model.asked[-1].text


def test_the_model_searches_and_reads_on_and_a_resumed_run_does_not_ask_again(lease, model):
    replies = ["SEARCH: schedule\nSEARCH: zebra", "READ: lease.txt, 281-281", "Not before 2033 [lease.txt, p. 281]."]
    model.on("think", in_turn(*replies[:2], error(402), replies[2]))
    assert ask(context_tokens=60_000).resumable
    assert Chatbot(context_tokens=60_000).resume().answer.startswith("Not before 2033 [lease.txt, p. 281].\n")
    first, second, _, third = (asked.text for asked in model.asked)
    assert re.findall(r"\[page (\d+)\]", first.partition("3.5%")[0])[-1] == "212" and "2033" not in first
    assert "2033" in second and "SEARCH: zebra\nNothing was found." in second and f"[page 281]\n{FILLER}" in third


def test_a_model_that_only_searches_is_made_to_answer(lease, model):
    model.on("think", "SEARCH: rent")
    model.on("think", "It does not say.", when="Answer now")
    assert ask(max_steps=3).answer.startswith("It does not say.") and len(model.asked) == 3


@pytest.mark.parametrize(
    ("citation", "doubt"),
    [("p. 212", ""), ("pp. 210-213", ""), ("p. 7", "does not give 3.5%"), ("p. 900", "a page that was not read")],
)
def test_a_cited_page_is_checked(lease, model, citation, doubt):
    model.on("think", f"It is 2033 now. It rises by 3.5% [lease.txt, {citation}].")
    answer = ask().answer
    assert doubt in answer and ("3.5% (unverified)" in answer) == ("Doubt" in answer) == bool(doubt)


def test_a_small_models_pages_are_named_by_rule(lease, model):
    model.on("think", "By 3.5%.")
    assert re.search(r"the model read passages on page .*212", ask(model="tiny-1b").answer)


def test_two_versions_are_aligned_whatever_was_inserted_or_rewrapped(run_tasks, model):
    clauses = [f"Clause {n} binds party {n} to the usual terms." for n in range(3000)]
    added = [f"Annex {n} is new." for n in range(40)]
    Path("old.txt").write_text("\n".join([*clauses[:2000], "Notice is 30 days.", *clauses[2000:]]))
    Path("new.txt").write_text(" ".join([*added, *clauses[:2000], "Notice is\n90 days.", *clauses[2000:]]))
    model.on("think", "Seen")
    run_tasks(task("a", "think", "Was hat sich geändert?"), files=["old.txt", "new.txt"], context_tokens=8000)
    (asked,) = model.asked
    assert "old.txt: Notice is 30 days.\nnew.txt: Notice is 90 days." in asked.text and "Annex 39" in asked.text


def test_differences_name_their_pages_and_unrelated_texts_have_none():
    same = "One is here. Two is here.\f"
    assert "a, p. 2: Pay 5.\nb, p. 3: Pay 6." in differences({"a": f"{same}Pay 5.", "b": f"\f{same}Pay 6."})
    assert differences({"a": "Cats purr. They sleep.", "b": "Ships sail. Some sink."}) is None


def test_each_item_searches_its_own_document(lease, model):
    Path("copy.txt").write_text(Path("lease.txt").read_text().replace("2033", "2035"))
    model.on("think", "SEARCH: schedule")
    model.on("think", lambda asked: re.search(r"before (\d+)", asked.text)[1], when="It showed")
    each = task("a", "think", "How much does the rent rise?", for_each="*.txt")
    done = Chatbot(context_tokens=60_000).run({"tasks": [each]}, ["lease.txt", "copy.txt"]).tasks[0]
    assert (sorted(done.result), sorted(done.evidence.files)) == (["2033", "2035"], ["copy.txt", "lease.txt"])


def test_a_text_that_is_read_in_parts_is_read_whole_though_the_model_changes(model):
    Path("lease.txt").write_text("\n\n".join(f"Section {n}. {FILLER[:1000]}" for n in range(100)))
    model.on("think", "Seen")
    assert ask("Summarise", context_tokens=8000, max_calls=5).resumable
    assert Chatbot(context_tokens=128_000, max_calls=99).resume().status == "succeeded"
    assert len({number for asked in model.asked for number in re.findall(r"Section (\d+)", asked.text)}) == 100


def test_pages_that_do_not_fit_at_once_are_left_whole_for_the_next_reading(lease, model):
    model.on("think", in_turn("READ: lease.txt, 1-9", "Seen"))
    ask(context_tokens=60_000)
    shown = model.asked[1].text.partition("It showed:")[2]
    pages = re.findall(r"\[page (\d+)\]", shown)
    assert "left out" not in shown and f"reply READ: lease.txt, {len(pages) + 1}" in shown and pages[0] == "1"


def test_the_question_s_words_find_the_passage_that_the_goal_s_do_not(lease, model):
    model.on("think", "By 3.5%.")
    planned = {"question": "How does the rent rise?", "tasks": [task("a", "think", "Describe the increase of rent")]}
    Chatbot(model="tiny-1b").run(planned, ["lease.txt"])
    assert ["3.5%" in asked.text for asked in model.calls("think")] == [True]
