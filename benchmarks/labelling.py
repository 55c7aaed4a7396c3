"""Labels reviews in batches, and with a call for each row, on the model that the settings name.

Usage: python -m benchmarks.labelling [ROWS] [SEED]

The reviews are put together from model-written phrases, so each one's right label is known.
"""

import csv
import itertools
import random
import re
import sys
import tempfile
import time
from pathlib import Path

from chatbot import Chatbot

GOAL = "Is the review positive or negative?"
THINGS = ["kettle", "backpack", "desk lamp", "blender", "keyboard", "tent", "toaster", "phone case", "drill", "rug"]
OPENINGS = ["Bought this {} in spring.", "This {} was a gift.", "My second {} from them.", "Ordered the {} online."]
VERDICTS = {
    "positive": [
        *("Works perfectly and looks great.", "I cannot fault it.", "Better than I dared hope."),
        *("Delivery was slow, but it was worth the wait.", "Not one problem in a year.", "I would buy it again."),
        *("I expected junk and was proved wrong.", "Pricey, yet it earns every cent."),
    ],
    "negative": [
        *("It broke within a week.", "I cannot recommend it.", "Nothing like the photos, sadly."),
        *("Delivery was fast, but it went straight back.", "Not one day without trouble.", "Save your money."),
        *("I expected quality and was proved wrong.", "Cheap, and it shows in every way."),
    ],
}


def reviews(number, seed):
    every = [
        (f"{opening.format(thing)} {verdict}", label)
        for thing, opening in itertools.product(THINGS, OPENINGS)
        for label, verdicts in VERDICTS.items()
        for verdict in verdicts
    ]
    return dict(random.Random(seed).sample(every, number))


def in_batches(bot, path):
    run = bot.run({"tasks": [{"id": "a", "tool": "label", "input": GOAL}]}, [path])
    return run, [list(row.values())[-1] for row in run.tasks[0].result]


def row_by_row(bot, path, goal=GOAL):
    rows = {"id": "rows", "tool": "python", "code": f"list(load({path.name!r})['review'])"}
    run = bot.run({"tasks": [rows, {"id": "a", "tool": "think", "input": goal, "for_each": "rows"}]}, [path])
    return run, run.tasks[1].result


def main(number=60, seed=0):
    truth = reviews(number, seed)
    arms = {
        "in batches": in_batches,
        "a call for each row": row_by_row,
        "the same, told to give one word": lambda *given: row_by_row(*given, f"{GOAL} Reply with one word."),
    }
    with tempfile.TemporaryDirectory() as folder, Chatbot(yes=True, out=folder) as bot:
        with (path := Path(folder, "reviews.csv")).open("w", newline="") as file:
            csv.writer(file).writerows([["id", "review"], *enumerate(truth)])
        for name, arm in arms.items():
            began = time.monotonic()
            run, labels = arm(bot, path)
            said = [re.findall("positive|negative", str(label).lower())[:1] for label in labels]
            right = sum(one == [label] for one, label in zip(said, truth.values(), strict=True))
            print(
                f"{name}: {right} of {number} right, {run.usage.calls} calls, {time.monotonic() - began:.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
