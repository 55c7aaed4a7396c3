"""Times a group-by over a file that is larger than a script's memory, beside DuckDB alone.

    python -m benchmarks.large_file FOLDER [GIGABYTES]

It writes a CSV file of that size (5), and then a Parquet file, into the folder. Both times are of whole processes.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import duckdb

QUERY = "SELECT region, count(*) AS n, sum(amount) AS total, max(units) AS most FROM {} GROUP BY 1 ORDER BY 1"
ROWS = """SELECT range AS id, 'region ' || range % 12 AS region, DATE '2020-01-01' + (range % 1500)::INT AS day,
    (hash(range) % 100000) / 100 AS amount, range % 40 AS units, md5(range::TEXT) AS reference FROM range({})"""
BYTES_IN_A_ROW = {"csv": 72, "parquet": 41}


def timed(command, folder):
    env = os.environ | {"CHATBOT_WEB": "off", "CHATBOT_HOME": str(folder / "home"), "CHATBOT_MODEL": "none"}
    env |= {"OPENAI_BASE_URL": "http://127.0.0.1:9/v1", "PYTHONPATH": str(Path("src").resolve())}  # No model is called.
    started = time.monotonic()
    done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return time.monotonic() - started, done.stdout


def main(folder, gigabytes=5):
    folder = Path(folder).resolve()
    (folder / "script.py").write_text(f"result = sql({QUERY.format('sales')!r})")
    for kind, length in BYTES_IN_A_ROW.items():
        path, rows = folder / f"sales.{kind}", int(float(gigabytes) * 1e9 / length)
        duckdb.sql(f"COPY ({ROWS.format(rows)}) TO '{path}'")
        alone = [sys.executable, "-c", f"import duckdb; print(duckdb.sql({QUERY.format(repr(path.name))!r}).df())"]
        ours = [sys.executable, "-m", "chatbot", "run", "script.py", "-f", path.name, "--json"]
        runs = [(timed(alone, folder)[0], *timed(ours, folder)) for _ in range(3)]
        assert sum(row["n"] for row in json.loads(runs[-1][2])["tasks"][0]["result"]) == rows
        peer, own = (statistics.median(run[place] for run in runs) for place in (0, 1))
        times = f"ask {own:.1f} s, DuckDB {peer:.1f} s, {own / peer:.2f} times"
        print(f"{path.stat().st_size / 1e9:.1f} GB of {kind}: {times}")
        path.unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
