"""The command, as a real process."""

import json
import logging
import os
import re
import subprocess
from pathlib import Path

import pytest

import chatbot
from chatbot.ui.cli import commands, logfile, main, routing
from tests.support.http import unused_port
from tests.support.model_server import error, fenced, in_turn, plan, script, task
from tests.support.processes import Terminal, ask, ask_json, start

HOSTILE = "[/x] [bold]b \x1b]0;title\x07\x1b[2J\x9b31m end"


@pytest.fixture
def adding(model):
    model.on("plan", plan(script("a", "open('n.txt', 'w').write('x')\n40"), task("b", text="Add two", needs="a")))
    model.on("code", fenced("result = inputs['a'] + 2"))
    model.on("answer", "It is **42**.")


def test_piped_the_answer_is_plain_and_progress_is_apart(adding):
    done = ask("What", "is", "it?")
    (made,) = Path("outputs").resolve().glob("*/n.txt")
    assert (done.returncode, done.stdout) == (0, f"It is **42**.\n\nSaved {made}\n")
    assert "[b] succeeded" in done.stderr and "\x1b" not in done.stderr
    assert "3 model calls | 300 tokens in, 30 out | scripted" in done.stderr


def test_on_a_terminal_the_graph_is_drawn_and_the_answer_is_rendered(adding):
    terminal = Terminal("What is it?", columns=60)
    for words in ("✓ b python ← a Add two", "It is 42.", "Saved", "3 model calls"):
        terminal.expect(words)
    assert terminal.finish() == 0


def test_json_has_the_promised_shape_and_history_and_show_read_it_back(adding):
    run = ask_json("What is it?")
    assert run.keys() >= {"run_id", "status", "question", "answer", "model", "usage", "tasks"}
    assert run["tasks"][1].keys() >= {
        *("id", "tool", "needs", "status", "result", "stdout", "error", "artifacts", "started_at", "ended_at"),
        *("retry_count", "was_fixed_by_llm", "original_code", "final_code", "error_history"),
    }
    assert ask_json("show") == run and ask_json("history")[0]["run_id"] == run["run_id"]
    assert "What is it?" in ask("history").stdout
    assert "result = inputs['a'] + 2" in ask("show", run["run_id"]).stdout


def test_a_printed_plan_can_be_edited_and_run(adding):
    Path("plan.json").write_text(ask("plan", "What is it?").stdout.replace("40", "50"))
    assert ask_json("run", "plan.json")["tasks"][1]["result"] == 52


def test_exit_statuses_and_the_dead_letter_commands():
    Path("ok.py").write_text("print('hello')")
    Path("bad.py").write_text("1 / 0")
    Path("half.json").write_text(plan(script("a", "1"), script("b", "1 / 0")))
    done = [ask("run", name, "--retries", 0) for name in ("ok.py", "bad.py", "absent.py", "half.json")]
    assert ([d.returncode for d in done], done[0].stdout) == ([0, 1, 2, 3], "hello\n")
    half, bad = ask_json("dlq")
    assert "ZeroDivisionError" in ask("dlq", "list").stdout
    assert ask_json("dlq", "retry", half["run_id"], "b")["tasks"][1]["retry_count"] == 1
    assert ask("dlq", "drop", half["run_id"]).returncode == 0 and ask_json("dlq", "list") == [bad]
    assert ask("prune", "--days", 0).stdout == "Deleted 2 runs.\n"


@pytest.mark.parametrize(
    ("arguments", "variables", "status", "remedy"),
    [
        (["Hi there"], {}, 2, "Check OPENAI_API_KEY"),
        (["Hi there"], {"OPENAI_BASE_URL": "closed"}, 1, "Check that it is running"),
        ([" "], {}, 2, "The question is empty"),
        (["Hi there"], {"CHATBOT_WORKERS": "0"}, 2, "CHATBOT_WORKERS"),
        (["Hi there", "--timeout", "soon"], {}, 2, "--timeout"),
        (["Hi there", "--nonsense"], {}, 2, "ask --help"),
        (["histroy"], {}, 2, "Did you mean `ask history`"),
        (["show"], {}, 2, "no runs yet"),
        (["history"], {"CHATBOT_HOME": "/dev/null/home"}, 1, "CHATBOT_HOME"),
    ],
)
def test_a_mistake_gets_one_line_with_the_remedy(model, arguments, variables, status, remedy):
    model.on(None, error(401, "Incorrect API key provided: the-tests-own-key"))
    if "OPENAI_BASE_URL" in variables:
        variables = {"OPENAI_BASE_URL": f"http://127.0.0.1:{unused_port()}/v1"}
    done = ask(*arguments, env=os.environ | variables)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (status, "") and remedy in line and "the-tests-own-key" not in line


@pytest.mark.parametrize(
    ("line", "routed"),
    [
        ("history", "history"),
        ("--json history -n 3", "history --json -n 3"),
        ("-m history show abc", "show -m history abc"),
        ("--json dlq retry abc t", "dlq retry --json abc t"),
        ("history of Rome", None),
        ("show me the primes", None),
        ("plan a trip to Rome", None),
        ("stop the hiccups", None),
        ("-- history", None),
        ("hello", None),
    ],
)
def test_words_are_a_command_only_when_they_parse_as_one(line, routed):
    command, arguments = routing.route(line.split(), commands.QUESTION, commands.COMMANDS)
    assert (command.name == "question", " ".join(arguments)) == (routed is None, routed or line)


def test_help_names_every_command():
    shown = ask("--help").stdout
    assert "--allow-network" in shown
    names = [command.name or command.callback.__name__ for command in commands.COMMANDS.registered_commands]
    assert all(f"ask {name}" in " ".join(shown.split()) for name in [*names, "dlq"])


def test_markup_and_control_codes_are_shown_as_text(model):
    model.on("plan", plan(task(HOSTILE, text=HOSTILE)))
    model.on("code", fenced(f"print({HOSTILE!r})"))
    model.on("answer", HOSTILE)
    for arguments in ([f"Say {HOSTILE}"], ["show"], ["history"]):
        terminal = Terminal(*arguments)
        assert terminal.finish() == 0
        assert "[/x] [bold]b" in terminal.text
        assert not any(code in terminal.raw for code in (b"\x1b]0", b"\x1b[2J", b"\x07", "\x9b".encode()))


def test_piped_input_is_attached_and_an_idle_pipe_is_ignored(model):
    model.on("plan", plan(script("a", "import glob; {name: open(name).read() for name in glob.glob('*')}")))
    assert ask_json("Sum it", input="k,n\na,1\n")["tasks"][0]["result"] == {"stdin.csv": "k,n\na,1\n"}
    assert ask_json("Sum it", input="")["tasks"][0]["result"] == {}
    with start("Sum it", "--json", stdin=subprocess.PIPE) as idle:
        assert json.loads(idle.stdout.read())["tasks"][0]["result"] == {}


def test_the_full_log_has_the_detail_and_no_secret(adding, monkeypatch):
    monkeypatch.setenv("CHATBOT_LOG", "full")
    ask("Is the-tests-own-key or sk-abcdefghijkl my key?")
    logged = Path("chatbot.log").read_text()
    assert "result = inputs['a'] + 2" in logged and "Is *** or *** my key?" in logged


def test_the_log_has_events_and_none_of_the_users_data(model):
    Path("t.csv").write_text("name,n\nZebedee,1\n")
    Path("chatbot.log").touch(0o644)
    model.on("plan", plan(task("a", text="Add up for Quentin")))
    model.on("code", in_turn(fenced("result = int(load('t.csv').name[0])"), fenced("result = load('t.csv').name[0]")))
    assert ask("-f", "t.csv", "Who is Quentin?").returncode == 0
    logged = Path("chatbot.log").read_text()
    assert "Task a failed (repairable): ValueError" in logged and "task a (python) is succeeded" in logged
    assert "Zebedee" not in logged and "Quentin" not in logged
    assert Path("chatbot.log").stat().st_mode & 0o777 == 0o600


def test_a_folder_is_attached_without_what_ask_left_in_it(model):
    Path("t.csv").write_text("n\n1\n")
    model.on("plan", plan(script("a", "import os\nresult = sorted(os.listdir())\nopen('made.csv', 'w').write('n')")))
    assert [ask_json("-f", given, "List")["tasks"][0]["result"] for given in (".", ".", "**")] == [["t.csv"]] * 3
    assert len(ask_json("-f", "outputs", "List")["tasks"][0]["result"]) == 3
    Path("outputs/mine.csv").write_text("n\n2\n")
    assert "Left out outputs/" in ask("-f", ".", "List").stderr


def test_a_conversation_is_continued_only_in_its_own_folder(model, tmp_path):
    model.on("plan", plan(script("a", "1")))
    first = ask_json("What is the secret plan?")
    model.asked.clear()
    other = ask("-c", "And then?", cwd=tmp_path)
    assert "no conversation to continue here" in other.stderr and "secret" not in str(model.asked)
    assert ask_json("-c", "And then?")["follows"] == first["run_id"]


def test_the_log_is_rotated(monkeypatch):
    logger = logging.getLogger("chatbot")
    monkeypatch.setattr(logger, "handlers", [])
    logfile.start()
    for _ in range(10):
        logger.info("x" * 900_000)
    logger.handlers[0].close()
    assert sorted(path.name for path in Path.cwd().iterdir()) == ["chatbot.log", "chatbot.log.1", "chatbot.log.2"]


def test_doctor_reports_each_part_and_fails_if_one_does(model):
    model.on("plan", plan(script("a", "48 * 1917")))
    model.on(None, error(400, "This model does not support image input"), when="colour")
    checks = ask_json("doctor")
    trials = {name: trial["detail"] for name, trial in checks["model"]["trials"].items() if trial["ok"]}
    assert trials["plans"] and "its replies come" in trials["streaming"] and "cannot see" in trials["images"]
    assert {name: check["ok"] for name, check in checks.items()} == dict.fromkeys(
        ["model", "sandbox", "store", "search"], True
    )
    model.on(None, error(401))
    done = ask("doctor")
    assert done.returncode == 1 and "OPENAI_API_KEY" in done.stdout


def test_a_question_in_mid_run_reaches_the_user_at_the_terminal():
    Path("a.txt").write_text("mine")
    Path("plan.json").write_text(plan(script("a", "'new'"), task("b", "write_file", "a.txt", "a")))
    terminal = Terminal("run", "plan.json")
    terminal.reply("[y/N]", "y")
    assert (terminal.finish(), Path("a.txt").read_text()) == (0, "new")


@pytest.fixture
def first_use(no_model_set, monkeypatch, tmp_path, site):
    monkeypatch.setenv("CHATBOT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_ENDPOINT", site.url)
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")


def test_first_use_offers_a_choice_checks_it_and_remembers_it(first_use, model):
    model.on("plan", plan())
    terminal = Terminal("Hi there")
    terminal.expect("2.5 GB")
    for address in (f"http://127.0.0.1:{unused_port()}/v1", model.base_url):
        terminal.reply("Your choice", "3")
        terminal.reply("Its address", address)
        terminal.reply("name", "chosen")
        terminal.reply("(hidden)", "typed-in-key")
    assert terminal.finish() == 0
    assert "Cannot reach" in terminal.text and "typed-in-key" not in terminal.text
    assert ask_json("Hi again")["model"] == "chosen"
    assert model.asked[-1].headers["authorization"] == "Bearer typed-in-key"


def test_first_use_downloads_by_default_and_without_a_terminal_says_so(first_use, site):
    terminal = Terminal("Hi there")
    terminal.reply("Your choice", "")
    assert terminal.finish() == 1 and "The hub refused" in terminal.text
    done = ask("Hi there")
    assert "Downloading the local model Qwen3-4B (2.5 GB)" in done.stderr and "SmolLM3-3B" in site.paths()[-1]


def test_first_use_offers_the_providers_that_are_set_up_and_sends_nothing_before_the_choice(first_use, model, site):
    model.on("plan", plan())
    keys = {"ANTHROPIC_API_KEY": "key-of-anthropic", "GROQ_API_KEY": "key-of-groq"}
    urls = {"ANTHROPIC_BASE_URL": f"{site.url}/anthropic", "GROQ_BASE_URL": model.base_url}
    terminal = Terminal("Hi there", **keys, **urls)
    terminal.expect("1  anthropic:claude")
    terminal.expect("2  groq:")
    assert "key-of" not in str(model.requests)
    terminal.reply("Your choice", "2")
    assert terminal.finish() == 0 and "groq:openai/gpt-oss-120b" in terminal.text and not site.requests
    listed = ask_json("models", env=os.environ | keys | urls)
    assert [one["name"] for one in listed if one["in_use"]] == ["groq:openai/gpt-oss-120b"]


def test_the_version_is_printed():
    assert ask("--version").stdout == f"ask {chatbot.__version__}\n"


@pytest.mark.parametrize("command", ["", "run", "history", "lessons forget", "serve", "prune", "ray submit"])
def test_the_help_shows_no_python_types(command, capsys):
    assert main.run([*command.split(), "--help"]) == 0
    assert not re.search(r"<[\w \[\]]+>", shown := capsys.readouterr().out) and "Usage" in shown
