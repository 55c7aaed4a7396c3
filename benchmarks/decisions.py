"""How often the model makes the closed decisions rightly, and how long each takes.

Usage: python -m benchmarks.decisions
"""

import json
import statistics
import time
from pathlib import Path

from benchmarks.model import open_real_model
from chatbot.agent.replies import decide


def main():
    llm = open_real_model()
    for name, cases in json.loads(Path(__file__).with_suffix(".json").read_text()).items():
        right, seconds = 0, []
        for case in cases:
            expected, began = case.pop("right"), time.monotonic()
            right += decide(llm.complete, name, **case) == expected
            seconds.append(time.monotonic() - began)
        first, later = seconds[0], statistics.median(seconds[1:])
        print(f"{name}: {right} of {len(cases)} right; {first:.1f} s at first, then {later:.1f} s")


if __name__ == "__main__":
    main()
