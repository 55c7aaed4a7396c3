import os
import subprocess
import sys
from pathlib import Path

import pytest
from sqlalchemy import text

from chatbot import Chatbot, UsageError
from tests.support.database_servers import PASSWORD, database_server
from tests.support.model_server import in_turn, plan, script, task
from tests.support.processes import ask

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")]
SHOP = [
    "CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR(20))",
    "CREATE TABLE orders (id BIGINT, customer INTEGER, total DECIMAL(9, 2), day DATE)",
    "ALTER TABLE orders ADD FOREIGN KEY (customer) REFERENCES customers (id)",
    "INSERT INTO customers VALUES (1, 'Ann'), (2, '100% Bo; Jr')",
    "INSERT INTO orders VALUES (1234567890123456789, 1, 2.5, '2024-03-05'), (NULL, 1, 4, '2024-04-05')",
    "CREATE VIEW spent AS SELECT customer, sum(total) AS total FROM orders GROUP BY customer",
    *(f"CREATE TABLE audit_{n} (id INTEGER)" for n in range(30)),
]
DIGITS = "(" + " UNION ALL ".join(f"SELECT {n} AS n" for n in range(30)) + ")"
LATE = "CASE WHEN a.n + b.n + c.n = 87 THEN 0.5 END AS late"  # Its type shows only in the last batch of rows.
MANY = f"SELECT a.n, {LATE} FROM {DIGITS} a, {DIGITS} b, {DIGITS} c ORDER BY 1"


@pytest.fixture(scope="module", params=["postgresql", "mysql"])
def server(request):
    with database_server(request.param) as (url, engine):
        with engine.connect() as connection:
            for statement in SHOP:
                connection.execute(text(statement))
        yield url, engine


@pytest.fixture
def url(server):
    return server[0]


def query(code, name="q"):
    return {"id": name, "tool": "sql", "code": code}


def test_a_result_is_a_typed_table_for_the_next_task(run_tasks, url):
    code = "[str(inputs['q'].id.max()), int(inputs['q'].day.dt.month.max()), sql('select sum(total) from q').squeeze()]"
    names = query("-- Both; all.\nSELECT name, name FROM customers WHERE name LIKE '100% Bo; %';", "n")
    run = run_tasks(query("SELECT * FROM orders ORDER BY day"), script("b", code, ["q"]), names, db=url)
    assert run.tasks[0].result[1] == {"id": None, "customer": 1, "total": 4, "day": "2024-04-05"}
    assert run.tasks[1].result == ["1234567890123456789", 4, 6.5], run.tasks[1].error
    assert run.tasks[2].result == [{"name": "100% Bo; Jr", "name_2": "100% Bo; Jr"}]


def test_nothing_is_written(run_tasks, server, model):
    url, engine = server
    writes = [
        "DELETE FROM orders",
        "DROP TABLE orders",
        "SELECT 1; DELETE FROM orders",
        "COMMIT; DELETE FROM orders",
        "SELECT '\\''; COMMIT; DELETE FROM orders; -- '",
        "SELECT E'\\''; COMMIT; DELETE FROM orders; -- '",
        "SELECT * INTO copied FROM orders",
        "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone",
        "SELECT set_config('transaction_read_only', 'off', true)",
        "SELECT wipe()",
    ]
    with engine.connect() as connection:
        if "postgresql" in url:
            connection.execute(
                text("CREATE FUNCTION wipe() RETURNS INT LANGUAGE sql AS 'DELETE FROM orders RETURNING 1'")
            )
        run = run_tasks(*(query(write, f"q{n}") for n, write in enumerate(writes)), db=url)
        # Where the quotes make one text of the rest, the query is harmless.
        assert all(done.status == "dead" or "COMMIT" in str(done.result) for done in run.tasks)
        assert ("read-only" in run.tasks[0].error, connection.scalar(text("SELECT count(*) FROM orders"))) == (True, 2)


def test_the_row_limit_is_stated_when_it_is_hit(run_tasks, url):
    whole = run_tasks(
        query(MANY), script("b", "[len(inputs['q']), inputs['q'].late.sum()]", ["q"]), db=url, db_rows=27_000
    )
    assert (whole.tasks[1].result, whole.notes) == ([27_000, 0.5], [])
    cut = run_tasks(query(MANY), db=url, db_rows=10)
    assert (len(cut.tasks[0].result), "cut at the limit of 10 rows" in " ".join(cut.tasks[0].notes)) == (10, True)
    summed = run_tasks(query(MANY), script("b", "len(inputs['q'])", ["q"]), db=url, db_rows=10)
    assert (cut.status, summed.status, "more than 10 rows" in summed.tasks[0].error) == ("partial", "failed", True)


def test_a_cut_result_prints_no_complaint_of_the_driver(url, monkeypatch):
    monkeypatch.setenv("CHATBOT_DB_ROWS", "10")
    Path("plan.json").write_text(plan(query(MANY)))
    done = ask("run", "plan.json", "--db", url)
    assert (done.returncode, "Exception" in done.stderr) == (3, False), done.stderr


def test_the_user_is_told_of_a_date_that_no_calendar_has(run_tasks, url):
    odd = "infinity" if "postgresql" in url else "0000-00-00"
    run = run_tasks(query(f"SELECT 1 AS id, CAST('{odd}' AS DATE) AS ends"), db=url)
    assert run.tasks[0].result == [{"id": 1, "ends": None}]
    assert f"'ends' has 1 date that no calendar has ({odd}), taken as missing." in " ".join(run.tasks[0].notes)


def test_a_slow_query_is_stopped(run_tasks, url):
    endless = "SELECT sum(a.n * g.n) FROM " + ", ".join(f"{DIGITS} {name}" for name in "abcdefg")
    assert "time limit of 0.5 s" in run_tasks(query(endless), db=url, timeout=0.5).tasks[0].error


def test_a_model_looks_writes_repairs_and_checks_without_the_password(model, url, home):
    right = "SELECT name, sum(total) AS spent FROM orders JOIN customers c ON c.id = customer GROUP BY name"
    replies = ["-- look\nSELECT count(*) AS found FROM audit_29", "SELECT sum(amount) FROM orders", right]
    model.on("plan", plan(task("a", "sql", "What did each customer spend on orders?")))
    model.on("sql", in_turn(*(f"```sql\n{reply}\n```" for reply in replies)))
    model.on("sql", "SELECT 'Ann', 6.5", when="independent check")
    with Chatbot(db=url, effort="normal") as bot:
        run = bot.ask("What did each customer spend on orders?")
        exported = bot.script()
    assert (run.tasks[0].result, run.tasks[0].final_code, run.checked) == (
        [{"name": "Ann", "spent": 6.5}],
        right,
        "agreed",
    )
    first, second, third, _ = (asked.text for asked in model.calls("sql"))
    assert "orders(id, customer, total, day)" in model.calls("plan")[0].text
    assert all(fact in first for fact in ("orders: 2 rows. customer refers to customers.id.", "'Ann'", "Other tables:"))
    assert ('{"found": 0}' in second, "amount" in third.rpartition("```")[2]) == (True, True)
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert "s3cret" not in f"{stored} {[asked.body for asked in model.asked]} {exported}"
    ran = subprocess.run(
        [sys.executable, "-c", exported],
        env=os.environ | {"CHATBOT_DB": url},
        capture_output=True,
        text=True,
        check=False,
    )
    assert "6.5" in ran.stdout, ran.stderr


def test_a_small_model_s_query_is_joined_and_translated(model, url):
    model.on("plan", plan(task("a", "sql", "Add up")))
    model.on(
        "code", "```sql\n-- how much\nSELECT SUM(total) FROM orders WHERE name ILIKE 'ann' AND MONTH(day) = 4\n```"
    )
    with Chatbot(db=url, model_size="small") as bot:
        done = bot.ask("What is the total of the orders by the customer Ann in April?").tasks[0]
    assert [list(row.values()) for row in done.result] == [[4]], done.error


def test_a_script_gets_no_password_and_a_resumed_run_asks_for_it(url, monkeypatch):
    monkeypatch.setenv("CHATBOT_DB", url)
    tasks = [script("a", "import os\nstr(os.environ)"), query("SELECT 1 AS n") | {"needs": ["a"]}]
    with Chatbot(max_tasks=1) as bot:
        assert "s3cret" not in bot.run({"tasks": tasks}).tasks[0].result
    monkeypatch.delenv("CHATBOT_DB")
    with Chatbot(max_tasks=9) as bot, pytest.raises(UsageError, match="pass --db again"):
        bot.resume()
    with Chatbot(max_tasks=9, db=url) as bot:
        assert bot.resume().tasks[1].result == [{"n": 1}]


def test_a_server_that_cannot_be_used_is_refused_at_once(model, url):
    wrong = [f"{url}_absent", url.replace("%40", "@"), f"oracle://ann:{PASSWORD}@here"]
    for given in [*wrong, *[url.replace("s3cret", "s3cret2")] * ("postgresql" in url)]:
        done = ask("How many orders?", "--db", given)
        assert (done.returncode, "s3cret" in done.stderr, "Traceback" in done.stderr) == (2, False, False), done.stderr
    assert not model.calls("plan")


@pytest.mark.parametrize("name", ["sql", "label"])
def test_a_user_s_tool_cannot_have_the_name_of_a_built_in_one(bot, name):
    def double(n: int) -> int:
        """Doubles a number."""
        return 2 * n

    double.__name__ = name
    with pytest.raises(UsageError, match="is taken"):
        bot.tool(double)
