"""Two waits that a user feels: the preview of a huge file, and Ctrl-C.

Usage: python -m benchmarks.promptness
"""

import os
import signal
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.processes import SHARED_CACHE, find, start, wait_until

TIMES = 5


def write_export(name, megabytes):
    """A table as a European program saves it: a title, semicolons, decimal commas and a legacy encoding."""
    block = "".join(
        f"{n:07};Zoë {n % 97};{n % 9999},{n % 100:02};{n % 28 + 1:02}.03.2025\n" for n in range(100_000)
    ).encode("cp1252")
    with Path(name).open("wb") as file:
        file.write(b"Export\nid;name;amount;day\n")
        while file.tell() < megabytes * 1e6:
            file.write(block)


def preview(megabytes):
    """Gives the seconds, and the peak memory in MB."""
    write_export("big.csv", megabytes)
    measured = []
    for _ in range(TIMES):
        began = time.perf_counter()
        _, status, usage = os.wait4(start("preview", "big.csv", "--json").pid, 0)
        assert status == 0
        measured.append((time.perf_counter() - began, usage.ru_maxrss / 1000))
    return [statistics.median(column) for column in zip(*measured, strict=True)]


def ctrl_c():
    Path("s.py").write_text("import time\nopen('began', 'w')\ntime.sleep(600)")
    process = start("run", "s.py")
    marker = wait_until(lambda: find(Path(), "began"))
    began = time.perf_counter()
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    seconds = time.perf_counter() - began
    marker.unlink(missing_ok=True)
    return seconds


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(CHATBOT_HOME="home", CHATBOT_CACHE=str(SHARED_CACHE), CHATBOT_WEB="off")
        for megabytes in (100, 1000):
            print("preview of {} MB: {:.2f} s, {:.0f} MB of memory".format(megabytes, *preview(megabytes)))
        print(f"Ctrl-C during a script: at most {max(ctrl_c() for _ in range(TIMES)):.2f} s")


if __name__ == "__main__":
    main()
