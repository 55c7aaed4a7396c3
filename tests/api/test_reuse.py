"""A result is reused only on proof, which is recorded as its script runs."""

import os
from pathlib import Path

import pytest

from chatbot.runtime.sandbox.folder import WorkingFolder
from tests.support.files import saved
from tests.support.model_server import script
from tests.support.processes import find, start, wait_until

READS = [
    "import pandas as pd\npd.concat(map(pd.read_csv, [f'd{n}.csv' for n in (1, 2)])).n.sum()",
    "int(next(map(open, ['d' + str(2) + '.csv'])).read()[2:])",
    "import helper\nhelper.n",
    "import os\nos.path.getsize('d%d.csv' % 2)",
    "import os\nsum(entry.stat().st_size for entry in os.scandir() if entry.is_file())",
    "from pyarrow import csv\ncsv.read_csv('d%d.csv' % 2)['n'][0].as_py()",
    "sql(\"select n from 'd%d.csv'\" % 2).squeeze()",
    "sum(table.n.sum() for table in map(load, ['d%d.csv' % 2]))",
]
VARIES = [
    "getattr(__import__('ti' + 'me'), 'ti' + 'me')()",
    "from time import strftime\nstrftime('%Y')",
    "from datetime import date\ngetattr(date, ''.join(['to', 'day']))()",
    "import pandas as pd\npd.Timestamp(''.join(['n', 'ow'])).year",
    "import numpy as np\nstr(np.datetime64('today'))",
    "import stamp\nstamp.year",
    "import random\nrandom.choice([1])",
    "import random\nrandom.Random().random()",
    "import numpy as np\nnp.random.default_rng().integers(9)",
    "import pandas as pd\npd.Series(range(9)).sample(1)",
    "import uuid\nstr(uuid.uuid4())",
    "list(open('/dev/urandom', 'rb').read(2))",
    "sql('select ran' + 'dom()').squeeze()",
    "sql('select current_date').squeeze()",
    "sql('select * from d1 using sample 1')",
    "import duckdb\nduckdb.sql('select 1').fetchall()",
    "import sqlite3\nsqlite3.connect(':memory:').execute('select 1').fetchall()",
    "import subprocess\nsubprocess.check_output('date', text=True)",
]
STEADY = [
    "today = 'a random word, for now'\nopen('d1.csv').read()",
    "import pandas as pd\npd.to_datetime(pd.Series(['2025-01-31'])).dt.month.sum() + load('d1.csv').n.sum()",
    "sql('select sum(n) as age from d1').squeeze()",
    "load('d1.csv').n.plot()\nresult = 1",
    "import numpy as np\nnp.random.default_rng(7).integers(9)",
]


def first_run(bot, codes):
    files = [saved("d1.csv", "n\n1\n"), saved("d2.csv", "n\n2\n")]
    files += [saved("helper.py", "n = int(open('d2.csv').read()[2:])")]
    files += [saved("stamp.py", "import time\nyear = time.gmtime().tm_year")]
    run = bot.run({"tasks": [script(str(number), code) for number, code in enumerate(codes)]}, files)
    assert run.status == "succeeded", [done.error for done in run.tasks]
    return run


def test_a_changed_file_counts_however_it_was_read_and_no_other_does(bot, each_sandbox):
    old = first_run(bot, READS + STEADY)
    saved("d2.csv", "n\n50\n")
    new = bot.rerun()
    assert [done.final_code for done in new.tasks if done.reused] == STEADY
    assert [now.final_code for now, was in zip(new.tasks, old.tasks, strict=True) if now.result != was.result] == READS


def test_a_script_whose_result_may_vary_runs_again(bot):
    first_run(bot, [*VARIES, STEADY[0]])
    assert [done.final_code for done in bot.rerun().tasks if done.reused] == STEADY[:1]


def test_a_change_reaches_what_needs_it_and_fresh_reuses_nothing(bot):
    tasks = [script(name, f"open('{name}.txt').read()") for name in ("one", "two")]
    tasks += [script("both", "inputs['one'] + inputs['two']", ["one", "two"])]
    bot.run({"tasks": tasks}, [saved("one.txt", "a"), saved("two.txt", "b")])
    saved("two.txt", "c")
    run = bot.rerun()
    assert ([done.id for done in run.tasks if done.reused], run.tasks[-1].result) == (["one"], "ac")
    assert not any(done.reused for done in bot.rerun(fresh=True).tasks)


def test_where_no_times_of_access_are_kept_every_file_counts(tmp_path, monkeypatch):
    folder = WorkingFolder(tmp_path / "folder", {name: Path(saved(name, "x")) for name in "ab"})
    monkeypatch.setattr(folder, "_is_unread", lambda path: True)
    assert folder.were_read() == {"a": None, "b": None}


def test_a_file_of_the_same_size_and_time_is_not_taken_for_the_old_one(bot):
    def write(name, number):
        os.utime(saved(name, f"n\n{number}\n"), (1e9, 1e9))
        return name

    old = bot.run({"tasks": [script("a", "load('t.csv').n.sum()")]}, [write("t.csv", 1)])
    assert bot.rerun(old.run_id, [write("new.csv", 2)]).tasks[0].result == 2
    chat = bot.conversation(old.run_id)
    write("t.csv", 3)
    assert chat.edit("load('t.csv').n.max()").tasks[0].result == 3


def test_an_unchanged_file_is_stored_once_until_its_last_run_is_pruned(bot, home):
    saved("t.csv", "n\n1\n")
    for _ in range(3):
        bot.run({"tasks": [script("a", "1")]}, ["t.csv"])
    assert len({path.stat().st_ino for path in home.glob("runs/*/inputs/t.csv")}) == 1
    bot.prune(0)
    assert not [path for path in home.rglob("*") if path.is_file() and path.read_bytes() == b"n\n1\n"]


@pytest.mark.parametrize("is_killed", [False, True])
def test_no_temporary_file_outlasts_a_run(home, tmp_path, monkeypatch, is_killed):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("CHATBOT_CACHE", str(tmp_path / "cache"))
    saved("s.py", f"import os, time\nos.mkdir('closed', 0)\nopen('.begun', 'w')\ntime.sleep({600 * is_killed})")
    saved("piped.csv", "n\n1\n")
    with Path("piped.csv").open() as piped:
        process = start("run", "s.py", "-f", "-", stdin=piped)
    if is_killed:
        wait_until(lambda: find(home, ".begun"))
        process.kill()
    process.communicate()
    places = ("tmp/*", "cache/scratch/*", "home/runs/*/tasks/running-*")
    wait_until(lambda: not any(path for place in places for path in tmp_path.glob(place)))
