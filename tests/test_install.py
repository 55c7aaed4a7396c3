"""The package as users install it: outside the checkout, in an environment that has nothing else."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.model_server import plan, script
from tests.support.processes import ROOT
from tests.support.programs import program


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_ask_answers_a_question(way, model, tmp_path):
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
    run(uv, "pip", "install", "--python", venv, "--constraints", ROOT / "requirements.txt", source)
    shutil.rmtree(project)
    Path("t.csv").write_text("k;n\na;1,5\nb;2\n")
    model.on("plan", plan(script("a", "load('t.csv')['n'].sum()")))

    assert "3.5" in json.loads(run(venv / "bin" / "ask", "--json", "What does t.csv add up to?"))["answer"]
    (package,) = venv.glob("lib/*/site-packages/chatbot")
    assert (package / "py.typed").exists()
    static = ROOT / "src/chatbot/ui/web/static"
    assert all((package / "ui/web/static" / path.relative_to(static)).exists() for path in static.rglob("*"))
