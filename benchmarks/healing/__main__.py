"""How many broken scripts end with the right value, on a real model.

Usage: python -m benchmarks.healing FOLDER [--arms ARM ...] [--kinds KIND ...]

FOLDER keeps the results; run the same command again to continue.
"""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.healing.arms import healed_by_ask, healed_by_plain_loop
from benchmarks.healing.cases import load_cases
from benchmarks.model import Journal, cache_without_packages, open_real_model
from chatbot import Chatbot

TIMEOUT = 6
# Each arm's set of scripts, its way of healing, and its settings.
ARMS = {
    "plain": ("first", healed_by_plain_loop, {"retries": 0, "install": "off", "learn": "off"}),
    "ask": ("first", healed_by_ask, {}),
    "second": ("second", healed_by_ask, {}),
}


def run_arm(arm, folder, journal, kinds):
    name, heal, settings = ARMS[arm]
    model = open_real_model()
    with tempfile.TemporaryDirectory() as scratch:
        cache = cache_without_packages(Path(scratch, "cache"))
        places = {"home": folder / "home", "cache": cache, "out": Path(scratch, "out"), "web": "off"}
        with Chatbot(**places) as bot:
            bot.run({"tasks": [{"id": "a", "tool": "python", "code": "import pandas"}]})
        for case in load_cases(name, Path(scratch)):
            if (key := f"{arm}: {case.goal}") not in journal.results and (not kinds or case.kind in kinds):
                began = time.monotonic()
                with Chatbot(**places, **settings, timeout=TIMEOUT) as bot:
                    task, calls = heal(bot, model, case)
                verdict = "dead" if task.status != "succeeded" else "right" if case.is_right(task) else "wrong"
                seconds = round(time.monotonic() - began, 1)
                journal.add(key, arm=arm, kind=case.kind, verdict=verdict, calls=calls, seconds=seconds)
                print(f"{key}: {verdict}, {calls} calls, {seconds} s", flush=True)


def table(results):
    arms = list(dict.fromkeys(result["arm"] for result in results))
    rows = [["Kind", *arms], ["---"] * (len(arms) + 1)]

    def add(label, chosen, cell):
        rows.append([label, *(cell([result for result in chosen if result["arm"] == arm]) for arm in arms)])

    def share(verdict):
        return lambda chosen: f"{sum(result['verdict'] == verdict for result in chosen)} of {len(chosen)}"

    for kind in dict.fromkeys(result["kind"] for result in results):
        add(kind, [result for result in results if result["kind"] == kind], share("right"))
    add("all right", results, share("right"))
    add("ran, but wrong", results, share("wrong"))
    for measure in ("calls", "seconds"):
        add(measure, results, lambda chosen, measure=measure: f"{sum(result[measure] for result in chosen):.0f}")
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--kinds", nargs="+")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    journal = Journal(options.folder / "results.jsonl")
    for arm in options.arms:
        run_arm(arm, options.folder, journal, options.kinds)
    print(table(list(journal.results.values())))


if __name__ == "__main__":
    main()
