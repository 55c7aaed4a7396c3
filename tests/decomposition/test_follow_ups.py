"""A small model's follow-up is written in full before it is worked out."""

from pathlib import Path

import pytest

from chatbot import Chatbot

TOP = "```sql\nSELECT region FROM sales GROUP BY region ORDER BY SUM(amount) DESC LIMIT 1\n```"


@pytest.mark.parametrize(
    ("question", "reply", "goal"),
    [
        ("What did it sell in 2031?", "what did North sell in 2031", "What did North sell in 2031?"),
        ("sorry, I meant by count", "which region sold most by count", "Which region sold most by count"),
        ("What did it sell in 2031?", "what did North sell", None),
        ("And the year before?", "which region sold most", None),
        ("And if not online?", "which region sold most if online", None),
        ("How many rows are there?", "how many rows are there", None),
    ],
)
def test_a_follow_up_is_written_in_full_unless_that_loses_its_point(model, question, reply, goal):
    Path("sales.csv").write_text("region,year,amount\nNorth,2030,10\nSouth,2030,4\nNorth,2031,7\n")
    model.on("code", TOP)
    model.on("restate", reply)
    with Chatbot(model="tiny-1b", effort="normal") as bot:
        chat = bot.conversation()
        chat.ask("Which region sold most?", ["sales.csv"])
        run = chat.ask(question)
    assert "Answer: North" in model.calls("restate")[0].text
    assert next(task.input for task in run.tasks if task.id == "a") == (goal or question)
