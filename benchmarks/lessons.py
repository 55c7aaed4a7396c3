"""Whether a lesson from one question helps with another question about the same table.

Usage: python -m benchmarks.lessons FOLDER [--held-out]

Each table has a column that is not read as it is meant. The first question is asked, and if its answer is wrong, its
script is corrected as a user would. The second is then asked in a new conversation, with lessons and without.
The tables, questions and corrections are model-written. FOLDER keeps the results, so the command can be continued.
"""

import csv
import os
import random
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.accuracy.scoring import words_are_right
from benchmarks.model import Journal
from chatbot import Chatbot

ROWS, GROUPS = 40, ("North", "South", "East")


@dataclass
class Pair:
    """`cell` gives a cell and what it means, from a whole number. `second` is a question, and how to answer it."""

    name: str
    column: str
    cell: Callable
    conversion: str
    second: tuple[str, Callable]


def mean_in(group):
    return lambda rows: statistics.mean(value for one, value in rows if one == group and value is not None)


def total_in(group):
    return lambda rows: sum(value for one, value in rows if one == group and value is not None)


def count_over(limit):
    return lambda rows: sum(value is not None and value > limit for _, value in rows)


def largest(rows):
    return max(value for _, value in rows if value is not None)


DEVELOPMENT = [
    Pair("videos", "views", lambda n: (f"{n / 10}k", n * 100) if n % 4 == 0 else (n, n),
         ".str.replace('k', 'e3').astype(float)", ("How many views were there in the North?", total_in("North"))),
    Pair("calls", "length", lambda n: (f"{n // 60}m {n % 60}s", n),
         ".map(lambda s: int(s.split('m')[0]) * 60 + int(s.split()[1][:-1]))",
         ("How many calls had a length of over 500 seconds?", count_over(500))),
    Pair("sensors", "humidity", lambda n: (-999, None) if n % 5 == 0 else (n % 90, n % 90),
         ".replace(-999, np.nan)", ("What is the mean humidity in the East?", mean_in("East"))),
    Pair("orders", "price", lambda n: (f"approx. {n}" if n % 2 else f"{n} net", n),
         ".str.extract(r'(\\d+)')[0].astype(float)", ("What is the highest price?", largest)),
]  # fmt: skip
HELD_OUT = [
    Pair("parcels", "weight", lambda n: (f"{n / 10} kg", n * 100) if n % 3 == 0 else (f"{n} g", n),
         ".str.replace(' kg', 'e3').str.replace(' g', '').astype(float)",
         ("What is the total weight of the parcels in the South, in grams?", total_in("South"))),
    Pair("deals", "value", lambda n: (f"{n / 100}M", n * 10_000) if n % 2 else (f"{n}K", n * 1000),
         ".str.replace('M', 'e6').str.replace('K', 'e3').astype(float)", ("What is the largest deal value?", largest)),
    Pair("players", "height", lambda n: (f"{5 + n % 2}ft {n % 12}in", (5 + n % 2) * 12 + n % 12),
         ".map(lambda s: int(s[0]) * 12 + int(s[4:-2]))",
         ("What is the mean height of players in the North, in inches?", mean_in("North"))),
    Pair("survey", "income", lambda n: (99999, None) if n % 6 == 0 else (n * 10, n * 10),
         ".replace(99999, np.nan)", ("How many people have an income over 5000?", count_over(5000))),
    Pair("tickets", "fee", lambda n: ("free", 0) if n % 3 == 0 else (n % 50, n % 50),
         ".replace('free', '0').astype(float)", ("What is the mean fee in the South?", mean_in("South"))),
    Pair("exams", "score", lambda n: (f"{n % 20}/20", n % 20),
         ".str.split('/').str[0].astype(float)", ("How many exams have a score over 12?", count_over(12))),
    Pair("stock", "units", lambda n: (f"{n % 9 + 1} x 12", (n % 9 + 1) * 12) if n % 4 == 0 else (n % 70, n % 70),
         ".map(lambda s: int(s.split()[0]) * (12 if 'x' in s else 1))",
         ("How many units are in stock in the East?", total_in("East"))),
    Pair("flats", "area", lambda n: (f"ca. {n % 120 + 20} m2" if n % 2 else f"{n % 120 + 20}m2", n % 120 + 20),
         ".str.extract(r'(\\d+)')[0].astype(float)", ("What is the mean area of flats in the East?", mean_in("East"))),
]  # fmt: skip


def write_table(pair):
    rng = random.Random(pair.name)
    rows = [(rng.choice(GROUPS), *pair.cell(rng.randrange(10, 990))) for _ in range(ROWS)]
    with Path(f"{pair.name}.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", "region", pair.column], *([n, *row[:2]] for n, row in enumerate(rows, 1))])
    return [(group, value) for group, _, value in rows]


def teach(pair, rows):
    """Returns whether the first answer had to be corrected."""
    question, file = f"What is the mean {pair.column}?", f"{pair.name}.csv"
    with Chatbot() as bot:
        run = (chat := bot.conversation()).ask(question, [file])
        if words_are_right(run.answer or "", [statistics.mean(v for _, v in rows if v is not None)], question):
            return False
        column = f"df[{pair.column!r}]"
        chat.edit(
            f"import numpy as np\ndf = load({file!r})\n{column} = {column}{pair.conversion}\nresult = {column}.mean()"
        )
        return True


def ask_second(pair, rows, learn):
    (question, expected), began = pair.second, time.monotonic()
    with Chatbot(learn=learn) as bot:
        run = bot.ask(question, [f"{pair.name}.csv"])
    is_flagged = run.status != "succeeded" or "**Doubt" in (run.answer or "")
    is_right = words_are_right(run.answer or "", [expected(rows)], question)
    return {"right": is_right, "flagged": is_flagged, "calls": run.usage.calls, "seconds": time.monotonic() - began}


def main():
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    os.environ.update(CHATBOT_HOME="home", CHATBOT_WEB="off")
    pairs, journal = HELD_OUT if "--held-out" in sys.argv else DEVELOPMENT, Journal("results.jsonl")
    for pair in (pair for pair in pairs if pair.name not in journal.results):
        was_corrected = teach(pair, rows := write_table(pair))
        journal.add(
            pair.name, corrected=was_corrected, **{learn: ask_second(pair, rows, learn) for learn in ("off", "on")}
        )
    results = [journal.results[pair.name] for pair in pairs]
    print(f"{sum(one['corrected'] for one in results)} of {len(results)} first answers were corrected")
    for learn in ("off", "on"):
        right, calls, seconds = (sum(one[learn][name] for one in results) for name in ("right", "calls", "seconds"))
        silent = sum(not (one[learn]["right"] or one[learn]["flagged"]) for one in results)
        print(f"lessons {learn}: {right} right, {silent} wrong and not flagged, {calls} calls, {seconds:.0f} s")


if __name__ == "__main__":
    main()
