"""How many injected faults the verifier catches, and how many right runs it doubts. It needs no model.

Usage: python -m benchmarks.verifier FOLDER [--held-out]

FOLDER keeps what the scripts gave, so that they run only once. The failures of the held-out runs are never printed.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

from benchmarks.verifier import faults, harmless
from benchmarks.verifier.runs import load_runs


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--held-out", action="store_true", help="the half that is only for reporting")
    options = parser.parse_args()
    runs = load_runs("held_out" if options.held_out else "development", options.folder.resolve())
    for title, changes, should_doubt in [("doubted", harmless.ALL, False), ("caught", faults.ALL, True)]:
        made, doubted = Counter(), Counter()
        for run, change in ((run, change) for run in runs for change in changes):
            for changed in change(run, random.Random(run.name)):
                doubts = changed.doubts()
                made[change.__name__] += 1
                doubted[change.__name__] += bool(doubts)
                if bool(doubts) != should_doubt and not options.held_out:
                    print(f"  {run.name}, {change.__name__}: {doubts or changed.change}")
        for name in made:
            print(f"{name}: {doubted[name]} of {made[name]} {title}")
        print(f"In all: {doubted.total()} of {made.total()} {title} ({doubted.total() / made.total():.1%})\n")


if __name__ == "__main__":
    main()
