"""Speed, each measure beside its peer in one run. It needs ask installed, with the `peers` group.

Usage: python -m benchmarks.speed [graphs] [commands] [waits]
"""

import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks.speed import commands, graphs, waits
from tests.support.processes import SHARED_CACHE

PARTS = {"graphs": graphs, "commands": commands, "waits": waits}


def main():
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            os.environ.update(
                CHATBOT_HOME=str(Path(folder, "home")), CHATBOT_CACHE=str(SHARED_CACHE), CHATBOT_WEB="off"
            )
            for what, ours, against, theirs in PARTS[name].measure():
                print(f"{what}: {ours:.3f} s; {against}: {theirs:.3f} s; ratio {ours / theirs:.2f}", flush=True)


if __name__ == "__main__":
    main()
