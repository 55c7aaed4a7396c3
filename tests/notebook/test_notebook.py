import sys
import types
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from chatbot.api.export import html
from chatbot.notebook import user
from tests.support.model_server import fenced, plan, task
from tests.support.processes import ROOT

NOTEBOOK = ROOT / "notebooks" / "ask_colab.ipynb"


def test_the_notebook_is_stored_without_outputs():
    nbformat.validate(notebook := nbformat.read(NOTEBOOK, 4))
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


def test_the_notebook_runs_from_top_to_bottom(model, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "src"))
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    for words, goal, code, needs in (
        ("squares", "Multiply", "result = 9455 * 30", []),
        ("each region", "Group", "result = load('sales.csv').groupby('region')['revenue'].sum()", []),
        ("bar chart", "Draw", "inputs['turn1_a'].plot.bar()", ["turn1_a"]),
    ):
        model.on("plan", plan(task("a", text=goal, needs=needs)), when=words)
        model.on("code", fenced(code), when=f"\n{goal}")
    notebook = NotebookClient(nbformat.read(NOTEBOOK, 4), timeout=300).execute()
    shown = [str(cell.outputs) for cell in notebook.cells if cell.cell_type == "code"]
    expected = [
        "Isolation: ",
        "283650",
        ">2079.75</td>",
        "data:image/png",
        "added import math",
        "limit of 1 task",
        "1001000",
    ]
    assert [words for words, output in zip(expected, shown, strict=True) if words not in output] == []
    assert all("<svg" in output for output in shown[1:])


def test_text_from_a_model_or_a_file_stays_text():
    page = html.markdown("<img src=x> ![a](http://example.org/a.png) [b](javascript:x) **c**") + html.table(
        [{"<k>": "<v>"}]
    )
    assert "<strong>c</strong>" in page and not any(tag in page for tag in ("<img", 'href="java', "<k>", "<v>"))


@pytest.mark.parametrize(
    ("secret", "typed", "key"), [("of-colab", "x", "of-colab"), (None, " typed ", "typed"), (None, "", None)]
)
def test_the_key_comes_from_colab_or_a_hidden_prompt(no_model_set, monkeypatch, secret, typed, key):
    secrets = {"OPENAI_API_KEY": secret} if secret else {}
    monkeypatch.setitem(
        sys.modules, "google.colab", types.SimpleNamespace(userdata=types.SimpleNamespace(get=secrets.__getitem__))
    )
    monkeypatch.setattr(user.getpass, "getpass", lambda prompt: typed)
    assert user.choose_model({}) == {"api_key": key}


def test_a_key_in_the_environment_is_not_asked_for(monkeypatch):
    monkeypatch.setattr(user.getpass, "getpass", lambda prompt: 1 / 0)
    assert user.choose_model({}) == {}


@pytest.mark.parametrize(("typed", "chosen"), [("y", "gemini:gemini-flash-latest"), ("n", None)])
def test_another_providers_key_is_used_only_after_a_yes(no_model_set, monkeypatch, typed, chosen):
    monkeypatch.setenv("GEMINI_API_KEY", "key-of-gemini")
    monkeypatch.setattr("builtins.input", lambda prompt: typed)
    monkeypatch.setattr(user.getpass, "getpass", lambda prompt: "")
    assert user.choose_model({}).get("model") == chosen


@pytest.mark.parametrize(
    ("typed", "source"),
    [("file:///srv/ask.git", "git+file:///srv/ask.git"), ("mine.zip", "{}/mine.zip"), ("", "{}/uploaded.tar.gz")],
)
def test_the_first_cell_installs_from_a_url_or_an_archive_and_adds_bubblewrap(monkeypatch, typed, source):
    commands = []
    Path("mine.zip").touch()
    monkeypatch.setitem(sys.modules, "google.colab", types.SimpleNamespace())
    monkeypatch.setitem(
        sys.modules, "google.colab.files", types.SimpleNamespace(upload=lambda: {"uploaded.tar.gz": b""})
    )
    monkeypatch.setattr("builtins.input", lambda prompt: typed)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    monkeypatch.setattr("shutil.which", lambda name: name == "apt-get")
    monkeypatch.setattr("os.geteuid", lambda: 0)
    succeeded = types.SimpleNamespace(returncode=0)
    monkeypatch.setattr("subprocess.run", lambda command, **options: commands.append(command) or succeeded)
    exec(nbformat.read(NOTEBOOK, 4).cells[1].source.partition("from chatbot")[0], {})
    assert commands[0][-2:] == ["install", source.format(Path.cwd())] and commands[1].endswith("bubblewrap")
