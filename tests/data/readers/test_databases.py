import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from chatbot import UsageError
from chatbot.data.readers import databases
from tests.support.files import files_of, rows_of, sqlite_file, tables_in
from tests.support.model_server import fenced, plan, task

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE "order lines" (id BIGINT, customer INTEGER REFERENCES customers (id), total DECIMAL(9, 2), day DATE);
INSERT INTO customers VALUES (1, 'Ann'), (2, 'Bo');
INSERT INTO "order lines" VALUES (1234567890123456789, 1, 2.5, '2024-03-05'), (NULL, 1, 4, '2024-04-05');
CREATE VIEW spent AS SELECT customer, sum(total) AS total FROM "order lines" GROUP BY customer;
"""


def duckdb_file(name, script):
    with duckdb.connect(name) as connection:
        connection.execute(script)
    return name


@pytest.fixture(params=[sqlite_file, duckdb_file])
def make(request):
    return request.param


def test_tables_views_keys_and_counts_are_in_the_profile(bot, make):
    assert bot.preview(make("shop.db", SHOP)).tables == ["customers", "order lines", "spent"]
    assert bot.preview("shop.db", "order lines").types == ["integer", "integer", "number", "date"]
    profile = files_of("shop.db").profiles("", 4000)["shop.db"]
    for fact in (
        "'customers': 2 rows. Primary key: id.",
        "customer refers to customers.id.",
        "'spent': 1 row. A view.",
    ):
        assert fact in profile


def test_scripts_load_and_query_it_and_so_do_their_exports(bot, make):
    code = """
joined = sql('select name, sum(total) from "order lines" o join customers c on c.id = o.customer group by 1')
lines = load('shop.db', 'order lines')
result = [joined.values.tolist(), list(tables('shop.db')), str(lines.id[0]), int(lines.day.dt.month.max())]"""
    done = bot.run({"tasks": [{"id": "a", "tool": "python", "code": code}]}, [make("shop.db", SHOP)]).tasks[0]
    right = [[["Ann", 6.5]], ["customers", "order lines", "spent"], "1234567890123456789", 4]
    assert done.result == right, done.error
    exported = subprocess.run([sys.executable, "-c", bot.script()], capture_output=True, text=True, check=False)
    assert exported.stdout == f"{right}\n", exported.stderr


def test_one_of_several_tables_is_never_picked_in_silence(run_code):
    assert "give one as sheet=" in run_code("load('shop.db')", files=[sqlite_file("shop.db", SHOP)]).error


def test_rows_that_are_only_in_the_write_ahead_log_count(bot, run_code):
    with closing(sqlite3.connect("live.db", isolation_level=None)) as writer:
        writer.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (0); PRAGMA journal_mode = WAL")
        assert bot.preview("live.db").rows == 1
        writer.executemany("INSERT INTO t VALUES (?)", [[n] for n in range(99)])
        writer.executescript("BEGIN; INSERT INTO t VALUES ('not committed')")
        code = (
            "import sqlite3\n[len(load('live.db')), len(list(sqlite3.connect('live.db').execute('select * from t')))]"
        )
        assert (bot.preview("live.db").rows, run_code(code, files=["."]).result) == (100, [100, 100])
    bot.preview("live.db")
    assert [path.name for path in Path().glob("live*")] == ["live.db"]


def test_duckdb_rows_that_a_crash_left_in_the_log_count(run_code):
    crash = (
        "import duckdb, os; c = duckdb.connect('d.duckdb'); c.execute('create table t as from range(100)'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", crash], check=True)
    assert Path("d.duckdb.wal").exists()
    assert run_code("len(load('d.duckdb'))", files=["d.duckdb"]).result == 100


def test_of_200_tables_the_model_is_shown_those_that_matter(bot, model):
    others = "".join(f"CREATE TABLE audit_{n} (id, payload);" for n in range(198))
    model.on("plan", plan(task("a", "python", "What was the total of the order lines?")))
    model.on("code", fenced("result = len(tables('big.db'))"))
    run = bot.ask("What was the total of the order lines?", [sqlite_file("big.db", f"BEGIN; {others} {SHOP} COMMIT")])
    told = model.calls("code")[0].text
    assert all(f"sheet={name!r}) gives" in told for name in ("order lines", "customers"))
    assert (run.tasks[0].result, "more tables" in told) == (201, True)


def test_empty_text_among_sqlite_numbers_is_a_gap():
    name = sqlite_file("t.db", "CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (''), (2)")
    assert rows_of(tables_in(name)["t"]) == [["n"], [1], [None], [2]]


def test_a_view_cannot_read_other_files_or_run_for_ever(bot, monkeypatch):
    monkeypatch.setattr(databases, "_SECONDS_FOR_A_TABLE", 0.2)
    Path("private.csv").write_text("n\n1\n")
    duckdb_file("a.db", "CREATE TABLE t (n INT); CREATE VIEW v AS FROM 'private.csv'")
    sqlite_file(
        "b.db",
        "CREATE TABLE t (n); CREATE VIEW v AS WITH r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT n FROM r",
    )
    for name in ("a.db", "b.db"):
        preview = bot.preview(name)
        assert (preview.tables, "'v' is left out" in " ".join(preview.notes)) == (["t"], True)


def test_a_locked_database_is_refused(bot, make, monkeypatch):
    monkeypatch.setattr(databases, "_SECONDS_FOR_A_LOCK", 0.1)
    library, hold = ("sqlite3", "BEGIN EXCLUSIVE") if make is sqlite_file else ("duckdb", "SELECT 1")
    code = f"import {library}; c = {library}.connect({make('shop.db', SHOP)!r}); c.execute({hold!r})"
    code += "; print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(UsageError, match="locked by another program"):
            bot.preview("shop.db")
        holder.kill()
