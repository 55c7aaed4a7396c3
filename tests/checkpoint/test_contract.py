"""What every store must do."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from chatbot.checkpoint.base import RunBusy
from chatbot.checkpoint.redis import RedisStore
from chatbot.checkpoint.sqlite import SqliteStore
from chatbot.common.errors import StoreError
from chatbot.models.state import ModelCall, RunHead, TaskState
from tests.support.http import unused_port


@pytest.fixture(params=["sqlite", "redis"])
def connect(request, home):
    """Opens one more connection to the same store."""
    if request.param == "sqlite":
        return lambda: SqliteStore(home)
    url = request.getfixturevalue("redis_server").url
    return lambda: RedisStore(url)


def head(run_id="r"):
    return RunHead(run_id=run_id, started_at=datetime.now(UTC), origin="file", working_folder="/", question="é'; --\0")


def state(position, **fields):
    return TaskState(id=f"t{position}", tool="python", position=position, **fields)


def call(key):
    return ModelCall(key=key, model="m", text="reply", input_tokens=1, output_tokens=2, cost=None)


def save(store, run, *tasks):
    with store.claim(run.run_id):
        store.save(run, tasks)


def test_what_is_saved_is_loaded_whole_and_in_order(connect):
    run, tasks = head(), [state(n, result={"big": 10**400, "tiny": 1e-320, "n": [n, None]}) for n in range(12)]
    save(connect(), run, *reversed(tasks))
    tasks[3].status = "succeeded"
    save(connect(), run, tasks[3])
    assert (connect().load("r"), connect().load("other")) == ((run, tasks), None)


def test_runs_are_listed_newest_first_however_many(connect):
    store, runs = connect(), [head(f"{n:03}") for n in range(205)]
    for run in [*runs, runs[0]]:
        save(store, run)
    assert list(store.heads()) == runs[::-1]


def test_dead_letters_follow_task_state(connect):
    store = connect()
    for fields, found in (({"status": "dead"}, ["r"]), ({"status": "dead", "dropped": True}, []), ({}, [])):
        save(store, head(), state(0, **fields))
        assert store.runs_with_dead_letters() == found


def test_calls_keep_their_order_and_threads_lose_none(connect):
    store = connect()
    save(store, head())
    store.add_call("r", call("first"))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: store.add_call("r", call(str(n))), range(40)))
    calls = connect().calls("r")
    assert (calls[0], len({c.key for c in calls})) == (call("first"), 41)


def test_a_run_has_one_holder_at_a_time(connect):
    first, second = connect(), connect()
    with first.claim("r"), second.claim("another"):
        assert second.is_claimed("r")
        for store in (first, second):
            with pytest.raises(RunBusy), store.claim("r"):
                pass
    assert not second.is_claimed("r")
    save(second, head())


def test_deleting_takes_everything_of_that_run_alone(connect):
    store = connect()
    for run_id in "rs":
        save(store, head(run_id), state(0, status="dead"))
        store.add_call(run_id, call("k"))
    store.delete("r")
    assert (store.load("r"), store.calls("r"), store.runs_with_dead_letters()) == (None, [], ["s"])
    assert [run.run_id for run in store.heads()] == ["s"]


def test_a_store_from_a_newer_version_is_refused_and_left_alone(connect, request, home):
    store = connect()
    save(store, head())
    store.close()
    if isinstance(store, SqliteStore):
        db = sqlite3.connect(home / "runs.db")
        db.execute("PRAGMA user_version = 99")
        db.close()
        snapshot = (home / "runs.db").read_bytes
    else:
        client = request.getfixturevalue("redis_server").client
        client.set("ask:format", 99)

        def snapshot():
            return {key: client.dump(key) for key in client.scan_iter()}

    before = snapshot()
    with pytest.raises(StoreError, match=r"format 99.*upgrade"):
        save(connect(), head("new"))
    assert snapshot() == before


@pytest.mark.parametrize("damage", ["garbage", "cut short", "foreign", "record"])
def test_a_damaged_sqlite_store_is_explained_and_left_alone(home, damage):
    store, path = SqliteStore(home), home / "runs.db"
    save(store, head())
    store.close()
    if damage in ("garbage", "cut short"):
        path.write_bytes(b"not a database" * 500 if damage == "garbage" else path.read_bytes()[:5000])
    else:
        db = sqlite3.connect(path, isolation_level=None)
        db.execute("PRAGMA application_id = 1" if damage == "foreign" else "UPDATE runs SET data = '{'")
        db.close()
    before = path.read_bytes()
    with pytest.raises(StoreError, match="damaged"):
        list(SqliteStore(home).heads())
    assert path.read_bytes() == before


def test_redis_keeps_files_of_any_size(redis_server, tmp_path):
    files = {"empty": b"", "a/large": bytes(range(256)) * 40_000}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    RedisStore(redis_server.url).keep_files("r", tmp_path, files)
    RedisStore(redis_server.url).restore_files("r", tmp_path / "copy")
    assert {name: (tmp_path / "copy" / name).read_bytes() for name in files} == files


def test_a_redis_holder_that_was_given_up_on_cannot_write(redis_server):
    store = RedisStore(redis_server.url)
    with store.claim("r"):
        redis_server.client.set("ask:run:r:holder", "its successor")
        with pytest.raises(StoreError, match="taken over"):
            store.save(head(), [])


def test_an_unreachable_redis_is_explained_without_its_password():
    with pytest.raises(StoreError, match="Cannot reach Redis") as caught:
        RedisStore(f"redis://:hunter2@127.0.0.1:{unused_port()}").describe()
    assert "hunter2" not in str(caught.value)
