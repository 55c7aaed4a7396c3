import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import fenced, plan, script, task
from tests.support.processes import ASK, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
PAID_IN_THE_WEST = "region == 'West' and status == 'paid'"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_examples_run(page, model, tmp_path):
    text = page.read_text()
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = (page.parent / target if target else page).read_text(errors="replace")
        assert not heading or heading in [
            re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in re.findall(r"#+ (.+)", linked)
        ]
    model.on("plan", plan(script("a", "1")))
    (tmp_path / "work" / "orders.csv").write_text("n\n1\n")
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, {})


@pytest.mark.slow
def test_the_tutorials_commands_give_its_numbers(model, monkeypatch):
    filters = {"total amount?": "True", "without the": "status == 'paid'", "in the West": PAID_IN_THE_WEST}
    for asked, rows in filters.items():
        condition = rows.replace("==", "=")
        model.on("plan", plan(task("a", text=f"Sum: {asked}")), when=asked)
        model.on("code", functools.partial(first_or_check, rows, condition), when=f"Sum: {asked}")
    monkeypatch.delenv("CHATBOT_EFFORT")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    Path("examples").mkdir()
    Path("ask.py").write_text(f"import runpy\nrunpy.run_path({ASK[1]!r}, run_name='__main__')")
    for name in ("examples/june.csv", "examples/july.csv"):
        shutil.copy(ROOT / name, name)
    blocks = re.findall(r"```(sh|text)\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    commands = "".join(text if kind == "sh" else "echo @@@\n" for kind, text in blocks)
    done = subprocess.run(["bash", "-eO", "expand_aliases", "-c", commands], input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    shown = [text for kind, text in blocks if kind == "text"]
    for promised, printed in zip(shown, done.stdout.split("@@@"), strict=False):
        figures = re.findall(r"\d+\.\d+|\d+ (?:of \d+ )?rows|calculation agreed", promised.replace(",", ""))
        assert figures and [figure for figure in figures if figure not in printed.replace(",", "")] == []
    assert "2850.05" in Path("examples/west.html").read_text().replace(",", "")


def first_or_check(rows, condition, asked):
    if "independent check" in asked.text:
        return fenced(f"df = load('june.csv')\nresult = df.query({f'amount > 0 and {rows}'!r}).amount.sum().round(2)")
    where = "" if condition == "True" else f" WHERE {condition}"
    return fenced(f"result = sql({f'SELECT ROUND(SUM(amount), 2) FROM june{where}'!r}).squeeze()")
