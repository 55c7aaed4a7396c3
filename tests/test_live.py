"""Real questions for the default local model, which is downloaded if need be. `make live` runs them; CI does not."""

import os
import re
from pathlib import Path

import platformdirs
import pytest

from chatbot import Chatbot
from tests.support.http import html

pytestmark = pytest.mark.live
USERS_CACHE = os.environ.get("CHATBOT_CACHE") or platformdirs.user_cache_path("ask")


@pytest.fixture
def bot(no_model_set):
    with Chatbot(model="local", cache=USERS_CACHE, max_seconds=900) as chatbot:
        yield chatbot


def numbers_in(text):
    return [float(number.replace(",", "")) for number in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text or "")]


def test_a_sequence_and_its_plot(bot):
    run = bot.ask("Calculate the Fibonacci sequence up to 100 and plot the values.")
    assert {13, 21, 34, 55, 89} <= set(numbers_in(run.answer)) and 144 not in numbers_in(run.answer)
    assert [Path(path).suffix for task in run.tasks for path in task.artifacts] == [".png"]


def test_two_parts_at_once(bot):
    run = bot.ask("Count the primes below 10000 and find the number of digits in 100 factorial, then add the two")
    first, second, *_ = run.tasks
    assert 1387 in numbers_in(run.answer) and second.started_at < first.ended_at


def test_a_greeting(bot):
    run = bot.ask("Hello, how are you?")
    assert run.status == "succeeded" and run.usage.calls <= 2


def test_an_explanation(bot):
    run = bot.ask("Explain in one sentence what a prime number is.")
    assert "divis" in run.answer.lower() and run.usage.calls <= 2


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("How many days are there between 2020-03-01 and 2024-07-15?", 1597),
        ("A jacket costs 240 euros. What does it cost after a 15% discount?", 204),
    ],
    ids=["dates", "money"],
)
def test_a_calculation(bot, question, value):
    assert value in numbers_in(bot.ask(question).answer)


def test_a_table(bot):
    Path("sales.csv").write_text("region,units\nNorth,120\nSouth,75\nNorth,31\nEast,210\nSouth,14\nNorth,9\n")
    assert 160 in numbers_in(bot.ask("How many units did the North region sell in total?", ["sales.csv"]).answer)


def test_a_page(bot, site):
    site.pages["/lake"] = html("<title>Lake Verity</title><p>Lake Verity is 14 km long and 212 metres deep.</p>")
    assert 212 in numbers_in(bot.ask(f"According to {site.url}/lake, how deep is the lake?").answer)
