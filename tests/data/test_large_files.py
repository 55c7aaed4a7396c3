"""Files that are too large to copy or to load. The limits are lowered here; `benchmarks/large_file.py` has 5 GB."""

import random
from pathlib import Path

import pandas as pd
import pytest

from chatbot import Chatbot, UsageError
from chatbot.data import workspace
from chatbot.data.readers import delimited, views
from chatbot.runtime.sandbox import folder
from chatbot.runtime.sandbox.child.queries import run_query
from chatbot.tools.python.loading import loadable
from tests.data.readers import test_tables
from tests.support.files import files_of, rows_of, saved
from tests.support.model_server import fenced, plan, script, task


@pytest.fixture(autouse=True)
def everything_is_large(monkeypatch):
    for module, limit in ((workspace, "LARGEST_COPIED"), (views, "LARGEST_LOADED"), (folder, "_LARGEST_COPY")):
        monkeypatch.setattr(module, limit, 0)
    for limit in ("SMALLEST_IN_BULK", "_LARGEST_HELD"):
        monkeypatch.setattr(delimited, limit, 0)


def streamed(name):
    table = loadable("sql('from t')", files_of(name))[name]["tables"][0]
    return run_query("FROM t", {"t": table}) if table["view"] else None


def test_a_streamed_table_is_the_one_that_pandas_would_load():
    rng, compared = random.Random(1), 0
    for _ in range(120):
        how = {name: rng.choice(choices) for name, choices in test_tables.CHOICES.items()}
        if (frame := streamed(saved("t.csv", test_tables.saved(**how)))) is not None:
            assert rows_of(frame) == [test_tables.NAMES, *test_tables.RIGHT], how
            compared += 1
    assert compared > 40


def test_a_fraction_that_the_sample_missed_is_not_rounded():
    table = loadable("sql('from t')", files_of(saved("t.csv", "n\n1\n2\n")))["t.csv"]["tables"][0]
    saved("t.csv", "n\n1\n2.5\n")
    with pytest.raises(Exception, match="n has fractions"):
        run_query("SELECT sum(n) FROM t", {"t": table})


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.jsonl"])
def test_the_model_is_told_to_stream_it_and_it_is_not_copied(bot, model, home, name, each_sandbox):
    frame = pd.DataFrame({"town": ["Oslo", "Bern", "Oslo"], "n": [1, 2, 3]})
    saved(
        name,
        {
            "csv": frame.to_csv(index=False),
            "parquet": frame.to_parquet(),
            "jsonl": frame.to_json(orient="records", lines=True),
        }[name[2:]],
    )
    model.on("plan", plan(task("a", "python", "Add up n by town")))
    model.on("code", fenced("result = sql('select town, sum(n) as n from t group by 1 order by 1')"))
    done = bot.ask("Add up n by town", [name]).tasks[0]
    assert (done.result, done.doubts) == ([{"town": "Bern", "n": 2}, {"town": "Oslo", "n": 4}], []), done.error
    assert "too large to load. Aggregate or filter it with sql" in model.calls("code")[0].text
    assert [path.is_symlink() for path in home.rglob(name)] == [True]


def test_a_small_model_s_script_does_not_load_it(model):
    model.on("code", "```sql\nSELECT SUM(n) FROM sales_2024\n```")
    with Chatbot(model_size="small", effort="normal") as bot:
        done = bot.ask("Add up n", [saved("sales 2024.csv", "n\n1\n2\n")]).tasks[0]
    assert (done.result, "load(" in done.final_code) == (3, False), done.error


def test_a_script_cannot_change_the_original(run_code, each_sandbox):
    assert run_code("open('t.csv', 'a').write('3')", files=[saved("t.csv", "n\n1\n")]).status == "dead"
    assert Path("t.csv").read_text() == "n\n1\n"


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_a_resumed_run_notices_that_it_has_changed(request, store):
    settings = {"store": request.getfixturevalue("redis_server").url} if store == "redis" else {}
    tasks = [script("a", "1"), script("b", "2", ["a"]), script("c", "open('t.csv').read()", ["b"])]
    with Chatbot(max_tasks=1, **settings) as bot:
        runs = [bot.run({"tasks": tasks}, [saved("t.csv", "n\n1\n") if not n else "t.csv"]).run_id for n in range(2)]
    with Chatbot(max_tasks=9, **settings) as bot:
        assert (
            bot.resume(runs[0]).tasks[2].result == bot.conversation(runs[0]).edit("3", "b").tasks[2].result == "n\n1\n"
        )
        saved("t.csv", "n\n22\n")
        with pytest.raises(UsageError, match=r"t\.csv has changed or is gone since the run began"):
            bot.resume(runs[1])
