"""A step's request begins with the one before it, which is what lets a server cache it."""

import itertools
from pathlib import Path

from chatbot import Chatbot
from tests.support.model_server import fenced, in_turn, task


def continuations(calls):
    """For each request but the first, whether it begins with all of the one before."""
    prompts = ["\n".join(message["content"] for message in asked.body["messages"]) for asked in calls]
    return [after.startswith(before) for before, after in itertools.pairwise(prompts)]


def test_each_cells_request_starts_with_the_one_before_up_to_the_last(model):
    Path("sales.csv").write_text("region,amount\nWest,1\nEast,2\n")
    Path("ASK.md").write_text("- Amounts are in euros.")
    model.on(
        "code",
        in_turn(
            *(fenced(f"print('{n} ' * 2000)") for n in range(3)), fenced("result = load('sales.csv').amount.sum()")
        ),
    )
    run = Chatbot(max_steps=4).run({"tasks": [task("a", text="Total the amounts")]}, ["sales.csv"])
    assert run.tasks[0].result == 3 and continuations(model.calls("code")) == [True] * 3


def test_so_does_each_request_of_a_search_through_a_document(model):
    Path("book.txt").write_text("\n\n".join(f"Clause {n} is about topic{n}. " * 20 for n in range(100)))
    model.on("think", in_turn("SEARCH: topic7", "SEARCH: topic8", "It is clause 8."))
    Chatbot(max_steps=3, context_tokens=8000).run(
        {"tasks": [task("a", "think", "Which clause is about topic8?")]}, ["book.txt"]
    )
    assert continuations(model.calls("think")) == [True] * 2


def test_old_outputs_are_cut_together_so_that_the_cache_is_seldom_lost(model):
    model.on("code", in_turn(*(fenced(f"print('{n}' * 1400)") for n in range(7)), fenced("result = 3")))
    Chatbot(context_tokens=8000).run({"tasks": [task("a", text="Look around")]})
    calls = model.calls("code")
    assert continuations(calls) == [True, True, True, True, False, True, True]
    assert "6" * 1400 in calls[-1].text and "0" * 1400 not in calls[-1].text
