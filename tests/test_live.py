"""Real questions for the default local model, which is downloaded if need be. `make live` runs them; CI does not."""

import json
import os
import re
from pathlib import Path

import platformdirs
import pytest

from chatbot import Chatbot
from tests.support.http import Response, html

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
    assert run.status == "succeeded" and run.usage.calls <= 3


def test_an_explanation(bot):
    run = bot.ask("Explain in one sentence what a prime number is.")
    assert "divis" in run.answer.lower() and run.usage.calls <= 3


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


def test_a_table_as_people_save_it(bot):
    rows = ["Umsätze 2025", "", "Region;Product;Revenue", "Süd;Tea;1.200,50", "Nord;Tea;310,00", "Süd;Café;99,25"]
    Path("sales.csv").write_bytes("\r\n".join([*rows, "Nord;Café;2.045,10"]).encode("cp1252"))
    assert 1299.75 in numbers_in(bot.ask("What is the total revenue of the region Süd?", ["sales.csv"]).answer)


def test_a_long_document(bot):
    filler = [f"Clause {n}. The parties shall keep their records in good order." for n in range(1, 400)]
    Path("terms.md").write_text("\n\n".join([*filler[:250], "The warranty lasts for 26 months.", *filler[250:]]))
    assert 26 in numbers_in(bot.ask("How long does the warranty in terms.md last?").answer)


def test_two_steps_on_the_web(no_model_set, site):
    pages = {
        "/firm": ("Quillworks Ltd", "Quillworks Ltd makes pens. The company was founded by Marta Ellingsen in 1987."),
        "/person": ("Marta Ellingsen", "Marta Ellingsen is an engineer. She was born in Tromsvik, and has two dogs."),
        "/other": ("Pens", "A short history of the fountain pen, from the reed to the present day."),
    }
    site.pages |= {path: html(f"<title>{title}</title><p>{text}</p>") for path, (title, text) in pages.items()}

    def search(request):
        found = [path for path, (title, _) in pages.items() if title.split()[0].lower() in request.path.lower()]
        hits = [
            {"url": site.url + path, "title": pages[path][0], "content": "Read more..."} for path in [*found, "/other"]
        ]
        return Response(200, json.dumps({"results": hits}))

    site.pages["/search"] = search
    run = Chatbot(model="local", cache=USERS_CACHE, searxng_url=site.url).ask(
        "Where was the founder of Quillworks born?"
    )
    assert "Tromsvik" in run.answer and f"{site.url}/person" in [source.url for source in run.sources]


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("How many units were sold in total?", "1600"),
        ("Add up the units in each file. Which file has the most?", "shop17.csv"),
        ("Sum the units in every file, then give the grand total", "1600"),
    ],
    ids=["together", "which", "each"],
)
def test_a_folder_of_50_tables(bot, question, wanted):
    Path("shops").mkdir()
    for n in range(50):
        Path(f"shops/shop{n:02}.csv").write_text(f"product,units\nTea,{n}\nCocoa,{375 - 49 * 5 if n == 17 else 5}\n")
    run = bot.ask(question, ["shops"])
    assert wanted in run.answer.replace(",", "") and run.usage.calls < 12


def test_the_readmes_question(bot):
    table = Path(__file__).parent.parent / "examples/june.csv"
    run = bot.ask("Which region has the highest total amount of paid orders?", [table])
    assert run.tasks[0].result == {"region": "North", "total_amount": pytest.approx(3413.6)}
