"""What is saved by working while the model writes, with a scripted model and simulated delays."""

import json
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from benchmarks.speed.timing import TIMES, median_seconds
from chatbot import Chatbot, events
from tests.support.model_server import ModelServer, fenced, plan, script, task

WRITING = 2.0
LOOK_UPS, FIRST_TOKEN, PER_TASK, LOOK_UP, ANSWER = 8, 0.3, 0.05, 1.5, 0.5


def pandas_task(server):
    """From the end of the model's reply until the result is stored."""
    marks = []

    def write(asked):
        time.sleep(WRITING)
        marks.append(time.perf_counter())
        return fenced("result = load('t.csv')['n'].sum()")

    def note(event):
        if isinstance(event, events.TaskChanged) and event.task.result == 6:
            marks.append(time.perf_counter())

    server.on("code", write)
    Path("t.csv").write_text("n\n1\n2\n3\n")
    with Chatbot(base_url=server.base_url, model="scripted", on_event=note) as bot:
        bot.run({"tasks": [script("a", "import pandas")]})
        for _ in range(TIMES):
            assert bot.run({"tasks": [task("a", text="Sum")]}, ["t.csv"]).status == "succeeded"
    return statistics.median(end - start for start, end in zip(marks[::2], marks[1::2], strict=True))


def look_ups(server):
    def planned(asked):
        time.sleep(FIRST_TOKEN)
        for piece in plan(*(task(f"t{n}", "look_up", json.dumps({"key": n})) for n in range(LOOK_UPS))).split('{"id"'):
            is_opening = piece.startswith('{"tasks"')
            time.sleep(0 if is_opening else PER_TASK)
            yield piece if is_opening else '{"id"' + piece

    server.on("plan", planned)
    server.on("answer", lambda asked: time.sleep(ANSWER) or "Found.")
    with Chatbot(base_url=server.base_url, model="scripted", workers=16) as bot:

        @bot.tool
        def look_up(key: int) -> int:
            """Looks a key up."""
            time.sleep(LOOK_UP)
            return key

        def ask():
            assert [task.result for task in bot.ask("Look them up").tasks] == list(range(LOOK_UPS))

        return median_seconds(ask)


def measure():
    with closing(ModelServer()) as server:
        cold = median_seconds(lambda: subprocess.run([sys.executable, "-c", "import pandas"], check=True))
        yield "a pandas task, from code to result", pandas_task(server), "a cold import of pandas", cold
        ours, planning = look_ups(server), FIRST_TOKEN + LOOK_UPS * PER_TASK
        yield "8 look-ups and an answer", ours, "their delays one at a time", planning + LOOK_UPS * LOOK_UP + ANSWER
        yield "8 look-ups and an answer", ours, "the critical path", planning + LOOK_UP + ANSWER
