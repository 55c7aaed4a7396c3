"""Stores some runs with the code of this checkout, and saves them as a fixture of its format.

Usage: python -m tests.support.make_fixture tests/fixtures/format-N
"""

import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from chatbot import Chatbot
from tests.support.model_server import ModelServer, error, fenced, plan, script, task
from tests.support.redis_server import RedisServer

SUM = "open('sum.txt', 'w').write('3.5')\nresult = math.fsum(load('t.csv')['n'])"


def store_runs(model, table_of_page):
    """Repairs by a rule and by the model, a follow-up, an edit, a dead letter, and a run that stopped between cells."""
    Path("t.csv").write_text("k;n\na;1,5\nb;2\n")
    Path("page.html").write_text("<html><body><table><tr><th>n<tr><td>4<tr><td>5</table></body></html>")
    model.on("answer", "It is done.")
    with Chatbot() as bot:
        chat = bot.conversation()
        model.on("plan", plan(task("a", text="Add up n")))
        model.on("code", fenced(SUM))
        chat.ask("Add up t.csv")
        model.on("plan", plan(script("b", "inputs['turn1_a'] * 2", ["turn1_a"])))
        chat.ask("Double it")
        page = bot.run({"question": "Page", "tasks": [script("a", f"int({table_of_page}.n.sum())")]}, ["page.html"])
        bot.conversation(page.run_id).edit(f"int({table_of_page}.n.max())")
        model.on("code", fenced("result = int('7')"))
        bot.run({"tasks": [script("a", "result = int('seven')")]})
    with Chatbot(retries=0, replans=0) as bot:
        bot.run({"question": "Half done", "tasks": [script("a", "1"), script("b", "1 / 0"), script("c", "2", ["b"])]})
    model.on("plan", plan(script("a", "1"), task("b", text="Add 20", needs=["a"])))
    model.on("code", fenced("more = 20\nprint(more)"))
    with Chatbot() as bot:
        model.on("code", error(402), when="It showed")
        bot.ask("Stopped")
        return [bot.show(run.run_id).model_dump(mode="json") for run in bot.history()]


def dump_sqlite(path):
    with closing(sqlite3.connect(path)) as db:
        marks = [
            f"PRAGMA {name} = {db.execute(f'PRAGMA {name}').fetchone()[0]};"
            for name in ("application_id", "user_version")
        ]
        return "\n".join([*marks, *db.iterdump(), ""])


def dump_redis(client):
    for key in sorted(client.keys()):
        kind, name = client.type(key).decode(), key.decode()
        if kind == "string":
            yield ["SET", name, client.get(key).decode()]
        elif kind == "hash":
            yield from (["HSET", name, field.decode(), value.decode()] for field, value in client.hgetall(key).items())
        elif kind == "set":
            yield from (["SADD", name, member.decode()] for member in client.smembers(key))
        else:
            yield from (
                ["ZADD", name, score, member.decode()] for member, score in client.zrange(key, 0, -1, withscores=True)
            )


def main(target, table_of_page="load('page.html', sheet=1)"):
    target, root = Path(target).resolve(), Path(tempfile.mkdtemp())
    model, redis, texts = ModelServer(), RedisServer(root), {}
    settings = {"WEB": "off", "MODEL": "scripted", "EFFORT": "quick"}
    os.environ.update({f"CHATBOT_{name}": value for name, value in settings.items()})
    os.environ.update(OPENAI_BASE_URL=model.base_url, OPENAI_API_KEY="none")
    (root / "work").mkdir()
    os.chdir(root / "work")
    for store in ("sqlite", "redis"):
        os.environ.update(CHATBOT_HOME=str(root / store), **({"CHATBOT_STORE": redis.url} if store == "redis" else {}))
        texts[f"{store}-runs.json"] = json.dumps(store_runs(model, table_of_page))
    texts |= {f"{name}.sql": dump_sqlite(root / "sqlite" / f"{name}.db") for name in ("runs", "learning")}
    texts["redis.jsonl"] = "".join(f"{json.dumps(command)}\n" for command in dump_redis(redis.client))
    redis.kill()
    model.close()
    shutil.copytree(root / "sqlite" / "runs", target / "home" / "runs")
    for name, text in texts.items():
        (target / name).write_text(text.replace(str(root), "/example"))


if __name__ == "__main__":
    main(*sys.argv[1:])
