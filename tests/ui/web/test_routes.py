import json
import re
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.model_server import fenced, plan, script, task
from tests.support.processes import PATIENCE, ROOT, ask, ask_json, find, wait_until

WAITING = "import os, time\nopen('began', 'w')\nwhile not os.path.exists('go'): time.sleep(0.05)\n7"


def states(web, session="s"):
    with web.client.stream("GET", f"/sessions/{session}/events") as response:
        yield from (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))


def test_the_routes_are_documented_and_each_needs_the_token(web):
    bare = {"authorization": ""}
    paths = web.client.get("/openapi.json", headers=bare).json()["paths"]
    assert {"/generate", "/execute", "/upload", "/upload-csv", "/analyze", "/ray/status"} <= paths.keys()
    assert {"/sessions/{session_id}/clear-csv", "/history/{session_id}"} <= paths.keys()
    routes = [(method, re.sub(r"\{\w+\}", "0", path)) for path, methods in paths.items() for method in methods]
    for method, path in [*routes, ("get", "/page/start"), ("get", "/nothing")]:
        for headers in (bare, {"authorization": "Bearer wrong"}):
            assert web.client.request(method, path, headers=headers).status_code == 401, path
    assert web.client.get("/", headers=bare).text.startswith("<!doctype html>")


def test_host_and_origin(web):
    for headers, status in [
        ({"host": "stranger.example"}, 403),
        ({"host": "localhost.stranger.example:1"}, 403),
        ({"origin": "http://stranger.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost:5", "origin": "http://localhost:5"}, 200),
    ]:
        assert web.client.get("/runs", headers=headers).status_code == status, headers


def test_a_token_of_ones_own_and_a_port_in_use(serve, monkeypatch):
    monkeypatch.setenv("CHATBOT_TOKEN", "my-own-secret")
    web = serve()
    assert "my-own-secret" not in web.link and web.url.startswith("http://127.0.0.1:")
    assert web.client.get("/runs", headers={"authorization": "Bearer my-own-secret"}).json() == []
    taken = ask("serve", "--port", re.search(r":(\d+)", web.url)[1])
    assert taken.returncode == 2 and "already in use" in taken.stderr


def test_a_file_is_previewed_used_and_removed(web, model):
    got = web.attach("t.csv", "k;n\r\nSüd;1,5\r\n".encode("cp1252") + b"b;2\r\n" * 9).json()
    assert (got["preview"]["columns"], got["preview"]["rows"], len(got["preview"]["head"])) == (["k", "n"], 10, 5)
    web.attach("other.txt", b"words")
    model.on("plan", plan(script("a", "import os\n[load('t.csv').n.sum(), sorted(os.listdir())]")))
    first = web.post("/ask", question="Sum?", session_id="s")
    assert first["success"] and first["run"]["tasks"][0]["result"] == [19.5, ["other.txt", "t.csv"]]

    assert web.post("/sessions/s/clear-csv?filename=t.csv") == {"removed": ["t.csv"]}
    model.on("plan", plan(script("a", "import os\nos.listdir()")))
    second = web.post("/ask", question="What is left?", session_id="s")["run"]
    assert (second["tasks"][0]["result"], second["follows"]) == (["other.txt"], first["run"]["run_id"])
    assert web.post("/sessions/s/clear-csv") == {"removed": ["other.txt"]}
    assert [run["run_id"] for run in ask_json("history")] == [second["run_id"], first["run"]["run_id"]]


def test_an_uploads_name_cannot_leave_its_folder(web, home, tmp_path):
    for name, kept in [
        ("../../x.csv", "x.csv"),
        ("/etc/x.csv", "x.csv"),
        ("..\\x.csv", "x.csv"),
        (".env", "env"),
        ("a*[1].csv", "a__1_.csv"),
    ]:
        assert web.attach(name, b"a,b\n1,2\n").json()["filename"] == kept
        assert list(tmp_path.rglob(kept)) == [home / "sessions" / "s" / "files" / kept]


def test_bad_input_is_named_and_loses_nothing(web, home):
    web.attach("t.csv", b"a,b\n1,2\n")
    refusals = [
        (web.attach("t.csv", b""), 400, "t.csv is empty"),
        (web.attach("..", b"a"), 400, "needs a name"),
        (web.attach("t.csv", b"a", session="../x"), 422, "session_id"),
        (web.client.post("/upload", files={"file": ("a.exe", b"x")}), 400, "not a .py or .txt"),
        (web.client.post("/ask", json={"question": " "}), 400, "question is empty"),
        (web.client.post("/ask", content="{", headers={"content-type": "application/json"}), 422, "JSON"),
        (web.client.post("/execute", json={"code": "1", "runner": "ray", "inputs": ["x"]}), 400, "input()"),
        (web.client.get("/runs/nope"), 404, "no run 'nope'"),
    ]
    for response, status, words in refusals:
        assert response.status_code == status and words in response.json()["detail"] and str(home) not in response.text
    assert (home / "sessions/s/files/t.csv").read_text() == "a,b\n1,2\n"


def test_an_upload_that_is_too_large_is_refused_before_it_is_sent(serve, monkeypatch):
    monkeypatch.setenv("CHATBOT_MAX_UPLOAD_MB", "1")
    web = serve()
    head = f"POST /upload-csv HTTP/1.1\r\nHost: localhost\r\nAuthorization: {web.client.headers['authorization']}\r\n"
    with socket.create_connection(("127.0.0.1", web.client.base_url.port), PATIENCE) as connection:
        connection.sendall(f"{head}Content-Length: 9000000000\r\n\r\n".encode())
        assert b" 413 " in connection.recv(1000)
    opening = b'--b\r\nContent-Disposition: form-data; name="file"; filename="t.csv"\r\n\r\n'
    unannounced = web.client.post(
        "/upload-csv",
        content=iter([opening, b"1\n" * 520_000]),
        headers={"content-type": "multipart/form-data; boundary=b"},
    )
    assert unannounced.status_code == 413 and "CHATBOT_MAX_UPLOAD_MB" in unannounced.text


def test_generating_runs_nothing_and_executing_heals(web, model):
    web.attach("t.csv", b"n\n4\n")
    model.on("code", fenced("print('hi')\nresult = math.sqrt(load('t.csv').n.sum() + int(input('More? ')))"))
    code = web.post("/generate", prompt="Root", session_id="s")["code"]
    assert "'n': integer" in model.asked[0].text and web.get("/runs") == []
    assert web.post("/analyze", code=code)["prompts"] == ["More?"]
    done = web.post("/execute", code=code, inputs=["5"], session_id="s")
    assert (done["success"], done["output"]) == (True, "hi\n3.0")
    history = web.get("/history/s")
    assert history["generated"][0]["code"] == code and "import math" in history["executions"][0]["code"]
    assert web.get("/corrections")["stats"]["by_day"][0]["success"] == 1


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("x = 'input()'  # input()", {"needs_input": False}),
        ("a = input('A'); b = input()", {"prompts": ["A", "Line 1"], "in_order": True}),
        ("[input('A') for _ in 'ab']", {"needs_input": True, "in_order": False}),
        pytest.param("a" + ".b()" * 300, {"needs_input": False}, id="long"),
        pytest.param("-" * 10000 + "1", {"needs_input": False}, id="deep"),
        ('input("\\ud800")', {"prompts": ["\ufffd"]}),
        ("import os\n(", {"syntax_error": "'(' was never closed (line 2)"}),
    ],
)
def test_analysis(code, found):
    from chatbot.ui.web.routes.code import Source, analyze

    assert found.items() <= analyze(Source(code=code)).model_dump().items()


def test_a_script_is_read_in_any_encoding(web):
    assert (
        web.client.post("/upload", files={"file": ("a.py", "'é'\r\n".encode("utf-16"))}).json()["content"].strip()
        == "'é'"
    )


def test_a_file_that_a_script_made_is_only_ever_a_download(web):
    run = web.post("/execute", code="open('a.html', 'w').write('<script>1</script>')")["run"]
    got = web.client.get(f"/runs/{run['run_id']}/tasks/0/files/0")
    assert (got.text, got.headers["content-type"]) == ("<script>1</script>", "application/octet-stream")
    assert (
        got.headers["content-disposition"].startswith("attachment")
        and "sandbox" in got.headers["content-security-policy"]
    )
    assert web.client.get(f"/runs/{run['run_id']}/tasks/0/files/1").status_code == 404


def test_a_run_outlasts_its_connection_a_stop_and_the_server(serve, home):
    web = serve()
    web.post("/execute", code=WAITING, session_id="s", wait=False)
    wait_until(lambda: find(home, "began"))
    run_id = next(states(web))["run_id"]
    assert [t["status"] for t in next(states(web))["tasks"]] == ["running"]
    assert web.client.post("/ask", json={"question": "More", "session_id": "s"}).status_code == 409
    web.post("/sessions/s/stop")
    assert list(states(web))[-1]["is_over"] and web.get(f"/runs/{run_id}")["status"] == "interrupted"
    wait_until(lambda: not find(home, "began"))

    web.post(f"/runs/{run_id}/resume", session_id="s", wait=False)
    wait_until(lambda: find(home, "began"))
    assert web.close()[1] == "" and ask_json("show")["tasks"][0]["status"] == "pending"
    shutil.rmtree(home / "runs" / run_id / "tasks")

    web = serve()
    web.post(f"/runs/{run_id}/resume", session_id="s", wait=False)
    wait_until(lambda: find(home, "began")).with_name("go").touch()
    assert list(states(web)) and web.get("/history/s")["executions"][0]["output"] == "7"


def test_twenty_clients_at_once_each_get_their_own_answer(web, model):
    everyone = threading.Barrier(20, timeout=PATIENCE)

    def planned(asked):
        everyone.wait()
        return plan(task("a", code="int(open('n.txt').read()) * " + re.search(r"times (\d+)", asked.text)[1]))

    def client(n):
        web.attach("n.txt", str(n + 100).encode(), f"s{n}")
        return web.post("/ask", question=f"The number times {n + 1}?", session_id=f"s{n}")["output"]

    model.on("plan", planned)
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(client, range(20)))
    assert [answer.split()[-1] for answer in answers] == [str((n + 100) * (n + 1)) for n in range(20)]


def test_a_session_of_format_1_opens_and_a_newer_one_is_left_alone(web, home):
    shutil.copytree(ROOT / "tests/fixtures/session-1", home / "sessions" / "old")
    history = web.get("/history/old")
    assert (history["files"], history["generated"][0]["code"]) == (["t.csv"], "result = 1")
    assert web.post("/execute", code="open('t.csv').read()", session_id="old")["output"] == "n\n4\n"
    (record := home / "sessions/old/session.json").write_text(newer := '{"format": 99, "session_id": "old"}')
    assert "upgrade ask" in web.attach("u.csv", b"n\n1\n", "old").text and record.read_text() == newer


def test_what_keeps_a_run_from_starting_is_the_requests_error_and_leaves_no_trace(web):
    assert web.client.post("/runs/nope/resume", json={"session_id": "s", "wait": False}).status_code == 404
    assert web.client.post("/execute", json={"code": "1", "task_id": "a"}).status_code == 400
    assert [(state["is_over"], state["problem"]) for state in states(web)] == [(True, None)]
    assert web.post("/execute", code="1", session_id="s", wait=False)["run_id"] == web.get("/runs")[0]["run_id"]


def test_an_edit_keeps_the_other_tasks_files_and_brings_no_removed_file_back(web, model):
    web.attach("t.csv", b"n\n1\n")
    model.on("plan", plan(script("a", "open('made.txt', 'w').write('x')"), script("b", "[{'n': '=1'}] * 40")))
    run_id = web.post("/ask", question="About t.csv", session_id="s")["run_id"]
    assert web.client.get(f"/page/runs/{run_id}/tasks/1/tables/0/csv").text == "n\n" + "'=1\n" * 40
    web.post("/sessions/s/clear-csv")
    edited = web.post("/execute", code="2", run_id=run_id[:6], task_id="b", session_id="s")["run_id"]
    shown = web.get("/page/sessions/s")
    assert (shown["files"], [turn["run_id"] for turn in shown["turns"]]) == ([], [edited])
    shutil.rmtree("outputs")
    assert web.client.get(shown["turns"][0]["tasks"][0]["files"][0]["url"]).text == "x"
