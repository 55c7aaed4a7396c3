import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support.model_server import script, task
from tests.support.processes import ASK, Terminal, ask

COMMANDS = [("run", "s.py"), ("show",), ("history",), ("corrections",), ("lessons",), ("preview", "t.csv")]


@pytest.fixture
def files():
    Path("s.py").write_text("'日本 ✓ ' + str(math.pi)", encoding="utf-8")
    Path("t.csv").write_text("name,a rather long heading,n\n日本,some rather long text,1\n", encoding="utf-8")


def test_no_color_and_a_narrow_terminal(files):
    for command in COMMANDS:
        terminal = Terminal(*command, columns=40, NO_COLOR="1")
        assert terminal.finish() == 0 and not re.search(rb"\x1b\[(\d+;)*(3[0-8]|9[0-7])[;m]", terminal.raw), command
    assert "a rather" in terminal.text


def test_a_legacy_encoding(files):
    for command in COMMANDS:
        terminal = Terminal(*command, PYTHONIOENCODING="ascii")
        assert terminal.finish() == 0 and terminal.raw.isascii(), command


def test_a_run_is_exported_with_its_text_kept_as_text(bot, model):
    model.on("answer", "See <script>x</script> ![p](http://example.org/p.png)")
    tasks = [task('a"] --> x', text='Say "hi" <b>', code="'```\\n# no heading'"), script("end", "2", ['a"] --> x'])]
    bot.run({"question": "Is <i> *so*?", "tasks": tasks})
    mermaid, markdown = (ask("show", f"--{form}").stdout for form in ("mermaid", "markdown"))
    assert mermaid.splitlines()[:4] == [
        "flowchart LR",
        '    n0["a#34;#93; --#62; x: python<br>Say #34;hi#34; #60;b#62;"]:::succeeded',
        '    n1["end: python<br>2"]:::succeeded',
        "    n0 --> n1",
    ]
    page = MarkdownIt("commonmark").render(markdown)
    assert "<h1>Is &lt;i&gt; *so*?</h1>" in page and 'class="language-mermaid"' in page
    assert not re.search(r"<(script|img|b|i)\b|<h1>no heading", page)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ask hi", "history"), ("ask dlq r", "retry"), ("ask show --me", "--mermaid"), ("ask 'Why so' --sch", "--schema")],
)
def test_shell_completion(typed, offered):
    Path("ask").write_text(f'#!/bin/sh\nexec {shlex.join(ASK)} "$@"')
    Path("ask").chmod(0o755)
    words = shlex.split(typed, posix=False)  # bash keeps the quotes.
    script_text = ask("completion", env=os.environ | {"SHELL": "/bin/bash"}).stdout
    tab = f"COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; _ask_completion ./ask"
    output = subprocess.check_output(["bash", "-c", f'{script_text}\n{tab}; echo "${{COMPREPLY[*]}}"'], text=True)
    assert output == f"{offered}\n"


def test_reading_a_page_prints_no_warning_of_a_library():
    Path("p.html").write_text("<title>Lake</title><p>Lake Verity is deep.</p>")
    done = ask("preview", "p.html")
    assert "Lake Verity" in done.stdout and done.stderr == ""
