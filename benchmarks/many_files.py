"""Whether a question's CPU time and memory grow faster than the number of attached files.

Usage: python -m benchmarks.many_files [JOB ...] [--files N ...]

The model is scripted. The time is that of `ask` and of every process that it starts. It runs on Linux only.
"""

import argparse
import ctypes
import os
import secrets
import sys
import tempfile
from contextlib import chdir, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.support.model_server import ModelServer, fenced, plan, task
from tests.support.processes import ASK

_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER
ROWS = 20


@dataclass(frozen=True)
class Job:
    suffix: str
    question: str
    tasks: list
    is_asked_again: bool = False
    """Whether it is also measured after one file has changed."""


JOBS = {
    "one-script": Job("csv", "What is the total amount?", [task("a", text="Load all the files")]),
    "items": Job(
        "csv",
        "What is the total amount?",
        [task("a", text="Sum this file", for_each="files"), task("b", text="Add up the sums", needs=["a"])],
    ),
    "text": Job(
        "txt",
        "Which note is about the boiler?",
        [task("a", "think", "Find the note about the boiler")],
        is_asked_again=True,
    ),
}
SCRIPTS = {
    "Load all the files": "result = int(load('*.csv').amount.sum())",
    "Sum this file": "result = int(load(item).amount.sum())",
    "Add up the sums": "result = sum(inputs['a'])",
}


def content(suffix, number, mark):
    """`mark` makes it new to every cache."""
    if suffix == "csv":
        rows = (f"2024-03-{day + 1:02},shop {mark}-{number},{day}.5,{number}\n" for day in range(ROWS))
        return "day,shop,price,amount\n" + "".join(rows)
    subject = "The boiler was serviced" if number == 7 else "The shelves were filled"
    return f"Note {number} of {mark}. {subject}.\n" + f"Shop {number} opened on time, and the till was counted.\n" * 10


def run_ask(question):
    """Gives what it printed, the CPU seconds of all its processes, and the peak memory of the largest in MB."""
    with tempfile.TemporaryFile("w+") as output:
        redirected = [(os.POSIX_SPAWN_DUP2, output.fileno(), stream) for stream in (1, 2)]
        no_input = (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)
        command = [*ASK, "-f", "data", question]
        os.posix_spawn(sys.executable, command, os.environ, file_actions=[no_input, *redirected])
        usages = []
        with suppress(ChildProcessError):
            while True:
                usages.append(os.wait3(0)[2])
        output.seek(0)
        seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
        return output.read(), seconds, max(usage.ru_maxrss for usage in usages) / 1000


def measure(model, job, files):
    """Asks about a new folder, and gives the seconds and MB of each question."""
    model.on("plan", plan(*job.tasks))
    total = ROWS * sum(range(files))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("data").mkdir()
        figures = []
        for written in [range(files), [0]] if job.is_asked_again else [range(files)]:
            mark = secrets.token_hex(4)
            for number in written:
                Path(f"data/{number:05}.{job.suffix}").write_text(content(job.suffix, number, mark))
            printed, *cost = run_ask(job.question)
            is_right = str(total) in printed.replace(",", "") if job.suffix == "csv" else "Note 7." in printed
            assert is_right, printed
            figures.append(cost)
    return figures


def scripted_model():
    model = ModelServer()
    for goal, code in SCRIPTS.items():
        model.on("code", fenced(code), when=goal)
    model.on("think", "Note 7.", when="The boiler was serviced")
    return model


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--files", nargs="+", type=int, default=[10, 1000, 10_000])
    arguments = parser.parse_args()
    ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as cache, closing(scripted_model()) as model:
        os.environ.update(CHATBOT_HOME="home", CHATBOT_CACHE=cache, CHATBOT_WEB="off", CHATBOT_EMBEDDINGS="off")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every run would compile its imports.
        os.environ.update(OPENAI_BASE_URL=model.base_url, CHATBOT_MODEL="scripted", CHATBOT_EFFORT="quick")
        for name in arguments.jobs or JOBS:
            measure(model, JOBS[name], 10)  # Prepares the sandbox.
            for files in arguments.files:
                costs = [f"{seconds:.1f} s, {memory:.0f} MB" for seconds, memory in measure(model, JOBS[name], files)]
                print(f"{name}, {files:,} files: {'; after a change, '.join(costs)}", flush=True)


if __name__ == "__main__":
    main()
