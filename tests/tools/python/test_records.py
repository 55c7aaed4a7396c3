"""A script's evidence and its result's shape come from its process, whatever its text says."""

import json

from chatbot import Chatbot
from chatbot.checkpoint.archive import open_store
from chatbot.common.config import load_settings
from tests.support.files import saved
from tests.support.model_server import fenced, script, task

TABLE = "k,n\nb,1\na,2\n"


def stored(run):
    store = open_store(load_settings({}))
    try:
        return {task.id: task for task in store.load(run.run_id)[1]}
    finally:
        store.close()


def test_the_evidence_names_what_was_opened_and_not_what_was_mentioned(run_tasks):
    files = [saved("t.csv", TABLE), saved("u.csv", TABLE), saved("notes.txt", "Hello")]
    scripts = {
        "load": "# Not u.csv.\nlen(load('t' + '.csv'))",
        "sql": "len(sql('select * from u'))",
        "text": "load('notes.txt')",
        "open": "import glob\nopen(glob.glob('n*')[0]).read()",
        "none": "'t.csv, random.random() and now()'",
        "clock": "from time import time as t\nt()",
        "chance": "import secrets\nsecrets.token_hex()",
    }
    run = run_tasks(*(script(name, code) for name, code in scripts.items()), files=files)
    evidence = {task["id"]: task["evidence"] for task in json.loads(run.model_dump_json())["tasks"]}
    assert [one["files"] for one in evidence.values()] == [
        ["t.csv"],
        ["u.csv"],
        ["notes.txt"],
        ["notes.txt"],
        [],
        [],
        [],
    ]
    assert [name for name, one in evidence.items() if one["varies"]] == ["clock", "chance"]
    assert evidence["none"] == {"files": [], "pages": [], "varies": False}


def test_a_shape_knows_its_keys_and_whether_it_was_sorted(run_tasks):
    scripts = {
        "frame": "load('t.csv')  # No sort.",
        "sorted": "load('t.csv').sort_values('n')",
        "query": "sql('select k, sum(n) from t group by k order by 2')",
        "by key": "dict(zip('ab', (1, 2))) | {'a': 0}",
        "record": "dict(low=1, high=2)",
        "names": "sorted({'b', 'c'})",
        "heap": "import heapq\nheapq.nsmallest(2, 'cb')",
        "file": "open('made.txt', 'w').close()",
    }
    run = run_tasks(*(script(name, code) for name, code in scripts.items()), files=[saved("t.csv", TABLE)])
    assert {name: (one.shape, one.output.is_ordered) for name, one in stored(run).items()} == {
        "frame": ("table", False),
        "sorted": ("table", True),
        "query": ("table", True),
        "by key": ("table", False),
        "record": ("record", False),
        "names": ("list", True),
        "heap": ("list", True),
        "file": ("file", False),
    }


def test_a_script_is_checked_unless_it_really_varies(model):
    model.on("code", fenced("random = 'input()'\nresult = len(random)"), when="steady")
    model.on("code", fenced("from os import urandom as u\nresult = u(1)[0]"), when="varying")
    model.on("code", fenced("result = 7"), when="independent check")
    tasks = [task("a", text="steady"), task("b", text="varying")]
    assert [one.checks for one in Chatbot(effort="normal").run({"tasks": tasks}).tasks] == [None, None, "a"]


def test_a_table_s_notes_are_given_however_pandas_was_handed_its_file(run_tasks, model):
    reads = ["open('d.csv')", "os.path.abspath('d.csv')", "filepath_or_buffer='d.csv'"]
    for read in reads:
        model.on("code", fenced(f"import os, pandas as pd\nresult = len(pd.read_csv({read}).region)"), when=read)
    tasks = [task(f"t{number}", text=read) for number, read in enumerate(reads)]
    run = run_tasks(*tasks, files=[saved("d.csv", "region,n\nNorth,1\nnorth,2\nSouth,3\n")])
    assert ["both 'North' and 'north'" in " ".join(one.notes) for one in run.tasks] == [True] * 3
