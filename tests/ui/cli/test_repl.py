"""The REPL on a pseudo-terminal."""

import base64
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import fenced, plan, script, task
from tests.support.processes import Terminal, ask, wait_until, working_in


class Repl(Terminal):
    def enter(self, line, *expected):
        self.wait_for_prompt()
        self.type(f"{line}\r")
        for words in expected:
            self.expect(words)

    def wait_for_prompt(self):
        """A prompt is drawn many times, but switches pasting on only once."""
        self._prompts = getattr(self, "_prompts", 0) + 1
        while self.raw.count(b"\x1b[?2004h") < self._prompts:
            assert self._read(), self.text

    def leave(self):
        self.enter("quit")
        assert self.finish() == 0 and "Traceback" not in self.text


@pytest.fixture(autouse=True)
def multiplying(model):
    model.on("plan", plan(task("a", text="Multiply")))
    model.on("code", fenced("result = 6 * 7"))


@pytest.mark.parametrize("keys", ["quit\r", "EXIT\r", "q\r", "\x04"])
def test_ways_to_leave(keys, model):
    repl = Repl()
    repl.wait_for_prompt()
    repl.type(keys)
    assert (repl.finish(), model.asked) == (0, [])


@pytest.mark.parametrize("columns", [80, 40])
def test_a_conversation_and_its_commands(columns, bot, model):
    Path("my data.csv").write_text("n\n1\n")
    Path("editor.py").write_text("import sys\nopen(sys.argv[1], 'w').write('result = 6 * 9')")
    repl = Repl(columns=columns, VISUAL=f"{sys.executable} editor.py")
    repl.enter("/code", "Nothing has been asked yet")
    repl.enter("/attach my data.csv", "Attached: my data.csv")
    repl.enter("What is six by seven?", "42", "model calls")
    repl.enter("/plan", "python Multiply")
    repl.enter("/code", "result = 6 * 7")
    repl.enter("/edit", "54", "model call")
    repl.enter("/save kept", "Saved kept.py")
    repl.enter("/reset", "42", "model call")
    repl.enter("/model other", "The model is other")
    repl.enter("/retry", "42", "model calls")
    repl.enter("/detach", "No files are attached")
    repl.enter("/usage", "2 turns")
    repl.enter("/history", "succeeded")
    repl.enter("/hlep", "Did you mean /help?")
    repl.enter("/help", "/usage")
    repl.enter("/new", "new conversation")
    repl.enter("/history", "no runs yet")
    repl.leave()
    assert subprocess.check_output([sys.executable, "kept.py"], text=True) == "54\n"
    assert model.asked[-1].body["model"] == "other" and "my data.csv" in model.calls("plan")[-1].text


def test_paste_completion_and_history(bot):
    Path("figures.csv").write_text("n\n1\n")
    repl = Repl()
    repl.enter("\x1b[200~First line\rsecond line\x1b[201~", "42", "model calls")
    repl.wait_for_prompt()
    for keys, completed in (("/att\t", "ch"), (" fig\t", "ures.csv"), ("\r", "Attached: figures.csv")):
        repl.type(keys)
        repl.expect(completed)
    repl.leave()
    assert [run.question for run in bot.history()] == ["First line\nsecond line"]
    later = Repl("-c")
    later.expect("Going on after 1 turn")
    later.wait_for_prompt()
    later.type("\x1b[A")
    later.expect("quit")
    later.type("\x03")
    later.leave()


def test_ctrl_c_stops_the_run_and_keeps_the_repl(model, bot, home):
    model.on("plan", plan(script("a", "import time\nopen('began', 'w')\ntime.sleep(60)")), when="Sleep")
    model.on("plan", plan(task("a", text="Multiply")), when="Next")
    repl = Repl()
    repl.enter("Sleep", "running")
    wait_until(lambda: list(home.rglob("began")))
    repl.type("\x03")
    repl.expect("To carry on: /retry")
    wait_until(lambda: not working_in(home))
    repl.enter("Next", "42", "model calls")
    repl.leave()
    assert [(run.status, run.resumable) for run in bot.history()] == [("succeeded", False), ("interrupted", True)]


def test_sigterm_ends_the_repl():
    repl = Repl()
    repl.wait_for_prompt()
    repl.process.send_signal(signal.SIGTERM)
    assert repl.finish() == 130


def test_approval_and_input_and_a_question_that_lapses(model):
    model.on("code", fenced("result = int(input('How many? ')) * 2"))
    repl = Repl("--approve")
    repl.enter("Ask me", "python Multiply")
    repl.reply("Run this plan?", "y")
    repl.expect("input(")
    repl.reply("Run this script", "y")
    repl.expect("How many?")
    repl.type("\x03")
    repl.expect("Interrupted")
    repl.enter("/approve", "Approval is off")
    repl.enter("/retry")
    repl.reply("How many?", "21")
    repl.expect("42")
    repl.expect("model calls")
    repl.leave()


def test_lines_can_be_piped_in(bot):
    done = ask(input="First\n/code\nSecond\nquit\nThird\n")
    assert (done.returncode, [run.question for run in bot.history()]) == (0, ["Second", "First"])
    assert "42" in done.stdout and "result = 6 * 7" in done.stdout


@pytest.mark.parametrize(
    ("env", "mark"),
    [({"TERM": "xterm-kitty"}, b"\x1b_Ga=T"), ({"TERM_PROGRAM": "iTerm.app"}, b"\x1b]1337;File="), ({}, None)],
)
def test_a_plot_is_a_picture_where_it_can_be_and_its_path_is_a_link(env, mark):
    Path("s.py").write_text("open('p.png', 'wb').write(b'picture')")
    terminal = Terminal("run", "s.py", **env)
    assert terminal.finish() == 0 and b";file:///" in terminal.raw
    assert mark in terminal.raw if mark else b"cGljdHVyZQ" not in terminal.raw


@pytest.mark.parametrize("command", ["/edit", "/retry"])
def test_edit_and_retry_read_an_attached_file_as_it_is_now(model, command):
    Path("sales.csv").write_text("day,amount\n1,0\n")
    model.on("plan", plan(script("a", "load('sales.csv').amount.sum()"), script("b", "777 // int(inputs['a'])", ["a"])))
    repl = Repl("-f", "sales.csv", "--retries", 0, "--replans", 0, VISUAL='sh -c \'echo "# edited" >>"$0"\'')
    repl.enter("Share?", "ZeroDivisionError")
    Path("sales.csv").write_text("day,amount\n1,3\n2,4\n")
    repl.enter(command, "111", "read again: sales.csv")
    repl.leave()


def test_instructions_are_given_and_an_answer_is_copied_through_the_terminal(model):
    model.on("code", fenced("result = [{'n': 1, 'square': 1}, {'n': 2, 'square': 4}]"))
    model.on("answer", "Voilà.")
    repl = Repl("-s", "Reply in French.", DISPLAY="", WAYLAND_DISPLAY="", PATH="")
    repl.enter("/copy", "Nothing has been asked yet")
    repl.enter("Squares?", "Voilà.")
    repl.enter("/copy", "Sent the answer")
    repl.enter("/copy code", "Sent the code")
    repl.leave()
    answer, code = (base64.b64decode(text).decode() for text in re.findall(rb"\x1b\]52;c;(.*?)\a", repl.raw))
    assert answer.startswith("Voilà.\n\n|") and "square" in answer and code.startswith("result = [")
    assert all("Reply in French." in asked.text for asked in model.asked)
