"""Whether time and the driver's memory for each item stay level as a `for_each` task grows.

Usage: python -m benchmarks.fanout [ITEMS ...]

Each item is an attached file. `read_file` shows ask's own cost; `python` adds a sandboxed script for each.
"""

import os
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import psutil

from tests.support.model_server import plan, script, task
from tests.support.processes import SHARED_CACHE, start

TASKS = {
    "read_file": task("a", "read_file", for_each="files"),
    "python": task("a", code="open(item).read()", for_each="files"),
}


def measure(tool, items):
    """Gives the seconds, and the driver's peak memory in kB."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("data").mkdir()
        for n in range(items):
            Path(f"data/{n}.txt").write_text(str(n))
        Path("plan.json").write_text(plan(TASKS[tool], script("b", "sum(map(int, inputs['a']))", ["a"])))
        began, peak = time.perf_counter(), 0
        process = start("run", "plan.json", "-f", "data")
        driver = psutil.Process(process.pid)
        while process.poll() is None:
            peak = max(peak, driver.memory_info().rss)
            time.sleep(0.02)
        seconds = time.perf_counter() - began
        assert process.stdout.read().strip() == f"b: {sum(range(items))}", process.stderr.read()
    return seconds, peak / 1000


def main():
    os.environ.update(CHATBOT_HOME="home", CHATBOT_CACHE=str(SHARED_CACHE), CHATBOT_WEB="off")
    for tool in TASKS:
        measure(tool, 1)  # Warms the caches.
        fixed = measure(tool, 1)
        for items in map(int, sys.argv[1:] or [1000, 10_000]):
            seconds, memory = measure(tool, items)
            each = f"{(seconds - fixed[0]) / items * 1000:.1f} ms and {(memory - fixed[1]) / items:.1f} kB"
            print(f"{tool}, {items:,} items: {seconds:.1f} s, {memory / 1000:.0f} MB; beyond a run of one, {each} each")


if __name__ == "__main__":
    main()
