"""Times a rerun after one of 200 files has changed, beside the first run. Both times are of whole processes.

python -m benchmarks.rerun
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TASKS = [
    {"id": "each", "tool": "python", "for_each": "*.csv", "code": "result = load(item).amount.sum()"},
    {"id": "all", "tool": "python", "needs": ["each"], "code": "result = sum(inputs['each'])"},
]


def timed(folder, *arguments):
    env = os.environ | {"CHATBOT_WEB": "off", "CHATBOT_HOME": str(folder / "home"), "CHATBOT_MODEL": "local"}
    command = [sys.executable, "-m", "chatbot", *arguments, "--json"]
    started = time.monotonic()
    done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return time.monotonic() - started, json.loads(done.stdout)["tasks"][-1]["result"]


def main():
    os.environ["PYTHONPATH"] = str(Path("src").resolve())
    with tempfile.TemporaryDirectory() as name:
        (days := Path(name, "days")).mkdir()
        for day in range(200):
            (days / f"{day}.csv").write_text("n,amount\n" + f"{day},1\n" * 500)
        Path(name, "plan.json").write_text(json.dumps({"tasks": TASKS}))
        first, before = timed(Path(name), "run", "plan.json", "-f", "days")
        (days / "7.csv").write_text("n,amount\n" + "7,2\n" * 500)
        again, after = timed(Path(name), "rerun")
    assert (before, after) == (100_000, 100_500)
    print(f"first run {first:.1f} s, rerun {again:.1f} s, ratio {again / first:.3f}")


if __name__ == "__main__":
    main()
