"""Times what a question about a table waits for, apart from the model. Each time is the median of whole processes.

python -m benchmarks.tables
"""

import json
import os
import statistics
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import duckdb

from benchmarks.large_file import BYTES_IN_A_ROW, ROWS
from benchmarks.promptness import write_export
from benchmarks.speed.timing import median_seconds
from tests.support.model_server import ModelServer, fenced, plan, task
from tests.support.processes import ask

LOAD = "import time, pandas\nstarted = time.perf_counter()\nload('big.csv')\nresult = time.perf_counter() - started"


def write_table(name, megabytes):
    duckdb.sql(f"COPY ({ROWS.format(int(megabytes * 1e6 / BYTES_IN_A_ROW['csv']))}) TO '{name}'")


def seconds(action, times=5):
    def once():
        started = time.perf_counter()
        assert action().returncode == 0
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(times))


def preview():
    write_table("plain.csv", 15)
    write_export("export.csv", 15)
    Path("tiny.csv").write_text("a,b\n1,2\n")
    start = seconds(lambda: ask("preview", "tiny.csv"))
    for name, options in {"plain.csv": "", "export.csv": ", skip=1, encoding='latin-1', decimal_separator=','"}.items():
        ours = seconds(lambda name=name: ask("preview", name))
        query = f"SUMMARIZE FROM read_csv('{name}'{options})"
        peer = median_seconds(lambda query=query: duckdb.sql(query).fetchall())
        aim = f"twice SUMMARIZE ({peer:.2f} s) and start-up ({start:.2f} s) is {2 * peer + start:.2f} s"
        print(f"preview of 15 MB, {name}: {ours:.2f} s; {aim}")


def follow_up():
    write_table("big.csv", 100)
    Path("load.py").write_text(LOAD)
    Path("parse.py").write_text(LOAD.replace("'big.csv'", "'big.csv', engine='c'"))  # An option bypasses the cache.

    def load(script):
        return json.loads(ask("run", script, "-f", "big.csv", "--json").stdout)["tasks"][0]["result"]

    cached, parsed = (statistics.median(load(script) for _ in range(5)) for script in ("load.py", "parse.py"))
    print(f"load of 100 MB: {parsed:.2f} s parsed, {cached:.2f} s from the cache, ratio {cached / parsed:.2f}")


def own_time(model):
    write_table("sales.csv", 0.1)
    model.on("plan", plan())
    start = seconds(lambda: ask("Hello"))
    model.on("plan", plan(task("a", "python", "Add up the amounts")))
    model.on("code", fenced("result = load('sales.csv').amount.sum()"))
    model.on("code", fenced("result = sql('select sum(amount) from sales').squeeze()"), when="independent check")
    assert "checked: agreed" in ask("Add up the amounts", "-f", "sales.csv").stderr
    whole = seconds(lambda: ask("Add up the amounts", "-f", "sales.csv"))
    print(f"a checked question: {whole:.2f} s, which is {whole - start:.2f} s more than a greeting")


def main():
    model = ModelServer()
    os.environ.update(CHATBOT_HOME="home", CHATBOT_WEB="off", CHATBOT_MODEL="scripted", OPENAI_BASE_URL=model.base_url)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, part in {"preview": preview, "follow_up": follow_up, "own_time": lambda: own_time(model)}.items():
            if name in sys.argv[1:] or not sys.argv[1:]:
                part()


if __name__ == "__main__":
    main()
