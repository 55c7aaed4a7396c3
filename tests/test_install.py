"""The package as users install it: outside the checkout, in an environment that has nothing else."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from tests.support.formats import others_in_each_format, tables_in_each_format
from tests.support.model_server import plan, script
from tests.support.processes import ROOT
from tests.support.programs import program


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def installed(way, tmp_path, *options):
    """Installs a copy of the project, deletes that copy, and returns the environment."""
    uv, project, venv = find_uv_bin(), tmp_path / "project", tmp_path / "venv"
    shutil.copytree(ROOT / "src", project / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, project)
    if way == "wheel":
        run(uv, "build", "--wheel", cwd=project)
        (source,) = (project / "dist").glob("*.whl")
    else:
        for command in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m", "t"],
        ):
            run(program("git"), *command, cwd=project)
        source = f"git+{project.as_uri()}"
    run(uv, "venv", "--python", sys.executable, venv)
    run(uv, "pip", "install", "--python", venv, *options, source)
    shutil.rmtree(project)
    return venv


def test_with_the_newest_dependencies_and_an_empty_cache_every_format_opens(tmp_path, monkeypatch):
    ask = installed("wheel", tmp_path, "--upgrade") / "bin" / "ask"
    for name, value in {"CACHE": tmp_path / "cache", "INSTALL": "off"}.items():
        monkeypatch.setenv(f"CHATBOT_{name}", str(value))
    names = tables_in_each_format()
    code = f"""result = {{}}
for name in {names!r}:
    (table,) = tables(name).values()
    result[name] = [table.n.sum(), sql('select sum(n) from t', t=table).squeeze()]"""
    Path("s.py").write_text(code)
    done = json.loads(run(ask, "run", "s.py", "--json", "--retries", 0, *(f"-f{name}" for name in names)))
    assert done["tasks"][0]["result"] == {name: [7, 7] for name in names}
    for name, format in others_in_each_format().items():
        assert json.loads(run(ask, "preview", "--json", name))["format"] == format


def test_an_install_from_git_answers_a_question(model, tmp_path):
    venv = installed("git", tmp_path, "--constraints", ROOT / "requirements.txt")
    Path("t.csv").write_text("k;n\na;1,5\nb;2\n")
    model.on("plan", plan(script("a", "load('t.csv')['n'].sum()")))

    assert "3.5" in json.loads(run(venv / "bin" / "ask", "--json", "What does t.csv add up to?"))["answer"]
    (package,) = venv.glob("lib/*/site-packages/chatbot")
    assert (package / "py.typed").exists()
    static = ROOT / "src/chatbot/ui/web/static"
    assert all((package / "ui/web/static" / path.relative_to(static)).exists() for path in static.rglob("*"))
