"""The jobs that are killed. Each scripts its model, and knows its command and its right result.

Every reply of the model is different, so one that is written twice shows a call that was paid for twice.
"""

import json
import re
import time
from pathlib import Path

from tests.support.model_server import fenced, plan, task
from tests.support.processes import SHARED_CACHE


def slowly(text, pause):
    for place in range(0, len(text), 40):
        time.sleep(pause)
        yield text[place : place + 40]


class Job:
    stride = 4
    """The most tasks, items, cells and model calls that may finish before the next kill is due."""

    def __init__(self, model, witness_url=None, pause=0.0):
        self.model, self.witness_url, self.pause = model, witness_url, pause
        self.replies = []
        self.script_model()

    def script_model(self):
        """Says what the model replies, if the job uses one."""

    def on(self, kind, write):
        def reply(asked):
            self.replies.append(text := write(asked))
            return slowly(text, self.pause)

        self.model.on(kind, reply)

    def report(self, name):
        """Code that tells the witness that a script has started. `name` is an expression for its task's id."""
        return f"import urllib.request\nurllib.request.urlopen('{self.witness_url}/' + {name})\n" * bool(
            self.witness_url
        )


class Graph(Job):
    """Six tasks, each of which adds its number to its needs' results. The fifth needs a repair."""

    NEEDS = ((1, []), (2, []), (3, []), (4, [1, 2]), (5, [3]), (6, [4, 5]))

    def script_model(self):
        def write(asked):
            number = int(re.findall(r"^Step (\d)", asked.text, re.MULTILINE)[-1])
            is_faulty = number == 5 and "ZeroDivisionError" not in asked.text
            value = "1 / 0" if is_faulty else number
            return fenced(f"{self.report(repr(str(number)))}result = {value} + sum(inputs.values())")

        self.on("plan", lambda asked: plan(*(task(n, text=f"Step {n}", needs=needs) for n, needs in self.NEEDS)))
        self.on("code", write)
        self.on("answer", lambda asked: f"The total is {re.search(r'Step 6.: (.+)', asked.text)[1]}." + " " * 200)

    def command(self, bot, folder):
        return ["Add it all up", "--allow-network"]

    def is_right(self, run):
        results = {one.id: one.result for one in run.tasks}
        return results == {"1": 1, "2": 2, "3": 3, "4": 7, "5": 8, "6": 21} and run.answer == "The total is 21."


class Cells(Job):
    """One task of six cells. A cell that was lost, or ran twice, would change the list that they build."""

    def script_model(self):
        def write(asked):
            number = len(set(re.findall(r"cell \d done", asked.text)))
            look = f"seen.append({number})\ntime.sleep(0.1)\nprint('cell', {number}, 'done')"
            return fenced("result = seen" if number == 5 else "import time\nseen = []\n" * (not number) + look)

        self.on("code", write)

    def command(self, bot, folder):
        return ["run", _saved(folder, task("a", text="Build the list"))]

    def is_right(self, run):
        return run.tasks[0].result == [0, 1, 2, 3, 4] and len(run.tasks[0].steps) == 6


class Items(Job):
    """A script for each of 60 items, forked from shared sandboxes, and their sum."""

    stride = 15

    def command(self, bot, folder):
        each = self.report("f'each.{item}'") + "import time\ntime.sleep(0.03)\nresult = item * 2"
        tasks = [task("list", code="list(range(60))"), task("each", code=each, for_each="list")]
        return [
            "run",
            _saved(folder, *tasks, task("sum", code="sum(inputs['each'])", needs=["each"])),
            "--allow-network",
        ]

    def is_right(self, run):
        return [one.result for one in run.tasks[1:]] == [list(range(0, 120, 2)), 3540]


class Batches(Job):
    """600 rows that the model labels in batches, two batches at a time."""

    def script_model(self):
        def label(asked):
            rows = re.findall(r'(?m)^(\d+): "(\w+) .* (\d+)"$', asked.text)
            entries = [{"id": int(name), "mood": mood} for name, mood, _ in rows]
            return json.dumps({"first": rows[0][2], "rows": entries})

        column = {"name": "mood", "type": "choice", "choices": ["good", "bad"]}
        self.pause /= 5
        self.on("label_design", lambda asked: json.dumps({"table": "reviews.csv", "read": ["text"], "add": [column]}))
        self.on("label", label)

    def command(self, bot, folder):
        rows = "".join(f"{n},{'bad' if n % 4 else 'good'} for the reason {n}\n" for n in range(600))
        (folder / "reviews.csv").write_text(f"n,text\n{rows}")
        return ["run", _saved(folder, task("a", "label", "Judge each review")), "-f", "reviews.csv", "--workers", "2"]

    def is_right(self, run):
        return [row["mood"] for row in run.tasks[0].result] == ["bad" if n % 4 else "good" for n in range(600)]


class Rerun(Job):
    """A rerun on 40 files, half of which have changed. The results of the others are reused."""

    stride = 15
    rounds = 0

    def command(self, bot, folder):
        (days := folder / "days").mkdir(exist_ok=True)
        if not self.rounds:
            for day in range(40):
                (days / f"{day}.txt").write_text("0")
            each = task("each", code="import time\ntime.sleep(0.06)\nint(open(item).read())", for_each="*.txt")
            tasks = [each, task("sum", code="sum(inputs['each'])", needs=["each"])]
            self.source = bot.run({"tasks": tasks}, [days]).run_id
        self.rounds += 1
        for day in range(20):
            (days / f"{day}.txt").write_text(str(self.rounds))
        return ["rerun", self.source]

    def is_right(self, run):
        return (run.tasks[1].result, run.tasks[0].items.reused, run.usage.calls) == (20 * self.rounds, 20, 0)


JOBS = {job.__name__.lower(): job for job in (Graph, Cells, Items, Batches, Rerun)}


def _saved(folder, *tasks):
    Path(folder, "plan.json").write_text(plan(*tasks))
    return "plan.json"


def settings_for(folder, model, store):
    folder.mkdir(parents=True)
    places = {"home": folder / "home", "cache": SHARED_CACHE, "store": store, "effort": "quick"}
    return places | {"base_url": model.base_url, "api_key": "scripted", "model": "scripted", "web": "off"}
