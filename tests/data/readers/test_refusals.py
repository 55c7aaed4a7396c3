"""A damaged or oversized file is refused with its cause, by a process that has little memory."""

import gzip
import os
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import duckdb
import pytest

from chatbot.data.readers import logs
from tests.support.files import files_of, saved, sqlite_file, workbook, zipped
from tests.support.processes import ROOT

PREVIEWS = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from chatbot import Chatbot, UsageError

for name in sys.argv[1:]:
    try:
        Chatbot().preview(name)
    except UsageError as error:
        print(error)
"""


def bomb(name, member, megabytes):
    with (
        zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(member, "w") as file,
    ):
        for _ in range(megabytes):
            file.write(bytes(10**6))
    return name


def halved(name):
    return saved(name, Path(name).read_bytes()[: Path(name).stat().st_size // 2])


@pytest.mark.slow
def test_each_kind_is_refused_with_its_cause(tmp_path):
    with duckdb.connect("cut.duckdb") as connection:
        connection.execute("CREATE TABLE t AS SELECT random() FROM range(300000)")
    rows = "CREATE TABLE t AS WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r LIMIT 9000) SELECT n FROM r"
    locked = b"\xd0\xcf\x11\xe0" + bytes(600) + "EncryptedPackage".encode("utf-16-le")
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    book = '<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet">&e9;</Workbook>'
    laughs = f'<!DOCTYPE w [<!ENTITY e0 "ha">{entities}]>{book}'
    causes = {
        bomb("bomb.zip", "a.csv", 300): "unpacks to more than",
        saved("bomb.csv.gz", gzip.compress(bytes(10**6)) * 300): "unpacks to more than",
        bomb("bomb.docx", "word/document.xml", 50): "unpacks to 50",
        bomb("bomb.pptx", "ppt/presentation.xml", 50): "unpacks to 50",
        saved("laughs.xls", laughs): "is damaged",
        halved(saved("cut.xlsx", workbook(S=[["a"]]))): "is damaged",
        halved(sqlite_file("cut.sqlite", rows)): "is damaged",
        halved("cut.duckdb"): "is damaged",
        saved("secret.sqlite", bytes(range(256)) * 8): "damaged or encrypted",
        saved("other.docx", zipped({"a.txt": "x"})): "no Word file",
        saved("other.pptx", zipped({"a.txt": "x"})): "no PowerPoint file",
        saved("locked.docx", locked): "locked with a password",
        saved("locked.pptx", locked): "locked with a password",
    }
    env = {"PYTHONPATH": str(ROOT / "src"), "CHATBOT_CACHE": str(tmp_path / "cache"), "OPENBLAS_NUM_THREADS": "1"}
    said = subprocess.run(
        [sys.executable, "-c", PREVIEWS, *causes], capture_output=True, text=True, env=os.environ | env, check=False
    )
    lines = dict(line.split(" ", 1) for line in said.stdout.splitlines())
    assert {
        name: cause if cause in lines.get(name, "") else lines.get(name) for name, cause in causes.items()
    } == causes, said.stderr


def test_a_slow_file_does_not_hold_up_another(monkeypatch):
    started, finish = threading.Event(), threading.Event()
    monkeypatch.setattr(logs, "summarize_log", lambda *arguments: str(started.set() or finish.wait(60)))
    files = files_of(saved("slow.log", "It takes long."), saved("quick.csv", "n\n1\n"))
    (slow := threading.Thread(target=files.read, args=["slow.log"])).start()
    started.wait(60)
    assert (files.read("quick.csv").tables[0].rows, slow.is_alive()) == (1, True)
    finish.set()
