"""The local model's speed in each build of llama.cpp, against `llama-bench` compiled for this processor.

Usage: python -m benchmarks.local_model [MODEL]

It compiles the server and `llama-bench` if they are missing, which takes minutes. Stop the local model first.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import astuple
from pathlib import Path
from unittest.mock import patch

from chatbot.common.config import load_settings
from chatbot.common.system import usable_cores
from chatbot.llm.local import builds, compiler, instance, speed
from chatbot.llm.local.library import Library

TIMES, CONTEXT, READS, WRITES = 3, 8192, 256, 32
SIDE_BY_SIDE, SHARED = 4, list(range(1000, 1200))


def median_speeds(found, model, folder):
    """The builds take turns, so that a machine whose speed drifts favours none."""
    with ExitStack() as stack:
        servers = [stack.enter_context(instance.running(build, model, CONTEXT, folder))[1] for build in found]
        rounds = [[astuple(speed.measure(address, READS, WRITES)) for address in servers] for _ in range(TIMES)]
    return [speed.Speed(*map(statistics.median, zip(*own, strict=True))) for own in zip(*rounds, strict=True)]


def limit(bench, model):
    """The speed of llama.cpp with no server around it."""
    options = {"-m": model, "-t": usable_cores(), "-p": READS, "-n": WRITES, "-r": TIMES, "-o": "json"}
    command = [bench, *(str(word) for pair in options.items() for word in pair)]
    tests = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return speed.Speed(*(test["avg_ts"] for test in tests))


def seconds_of_items(build, model, folder, slots, reads, writes):
    """Items whose prompts share a start, which every slot has read already."""
    options = instance._options(model, CONTEXT) | {"LLAMA_ARG_N_PARALLEL": str(slots)}
    with (
        patch.object(instance, "_options", return_value=options),
        instance.running(build, model, CONTEXT, folder) as run,
    ):
        address = run[1]
        address.post("/completion", {"prompt": SHARED, "n_predict": 1, "id_slot": 0})
        address.post("/slots/0?action=save", {"filename": "shared"})
        for slot in range(1, slots):
            address.post(f"/slots/{slot}?action=restore", {"filename": "shared"})

        def item(number):
            prompt = SHARED + [2000 + number * 500 + place for place in range(reads)]
            call = {"prompt": prompt, "n_predict": writes, "ignore_eos": True, "id_slot": number % slots}
            address.post("/completion", call, 600)

        began = time.perf_counter()
        with ThreadPoolExecutor(slots) as pool:
            list(pool.map(item, range(SIDE_BY_SIDE)))
        return time.perf_counter() - began


def main():
    cache = load_settings({}).cache
    model = Library(cache, print, None).fetch("".join(sys.argv[1:]), lambda path: True)
    server = builds.compiled_program(cache)
    bench = server.parent / "bench" / "llama-bench"
    for program in (one for one in (server, bench) if not one.exists()):
        compiler.compile_program(program, cache)
    best = limit(bench, model)
    print(f"llama-bench: reads {best.reading:.1f}, writes {best.writing:.1f}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        found = builds.available(cache, only_wheel=False)
        speeds = list(zip(found, median_speeds(found, model, Path(folder)), strict=True))
        for build, its in speeds:
            ratios = f"{its.reading / best.reading:.2f} and {its.writing / best.writing:.2f} of llama-bench"
            print(f"{build.name}: reads {its.reading:.1f}, writes {its.writing:.1f}; {ratios}", flush=True)
        fastest = min(speeds, key=lambda pair: pair[1].seconds_of_usual_call)[0]
        for reads, writes in ((150, 40), (1, 40)):
            in_turn, together = (
                seconds_of_items(fastest, model, Path(folder), slots, reads, writes) for slots in (1, SIDE_BY_SIDE)
            )
            calls = f"{SIDE_BY_SIDE} calls that read {reads} new tokens and write {writes}"
            print(f"{calls}: {in_turn:.1f} s in turn, {together:.1f} s side by side", flush=True)


if __name__ == "__main__":
    main()
