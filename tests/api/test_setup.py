"""ask.py on a Python that has nothing installed, and the files that it installs from."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from uv import find_uv_bin

from tests.support.index import publish
from tests.support.processes import ROOT


@pytest.fixture
def clone(site):
    """A project that needs one package, with an index that has it. Returns a function that runs Python there."""
    publish(site, "needed", {"needed.py": ""})
    shutil.copy(ROOT / "ask.py", ".")
    Path("pyproject.toml").write_text('[project]\ndependencies = ["needed>=1,<2"]')
    for name in ("requirements.txt", "requirements-dev.txt"):
        Path(name).write_text("needed==1.0\nuv==1.0\n")
    Path("src/chatbot/ui/cli").mkdir(parents=True)
    Path("src/chatbot/__init__.py").touch()
    Path("src/chatbot/ui/cli/main.py").write_text(
        "import needed, sys\ndef main(): print(sys.argv[1:], sys.stdin.read())"
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_"))}
    env |= {"PIP_INDEX_URL": f"{site.url}/simple", "PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1"}
    env |= {"UV_NO_CACHE": "1", "UV_NO_CONFIG": "1"}
    options = {"input": "piped", "capture_output": True, "text": True, "env": env}
    return lambda *arguments: subprocess.run([sys.executable, *arguments], **options)


def publish_uv(site, body):
    files = {"uv.py": f"import os, sys\ndef main(): {body}"}
    publish(site, "uv", files | {"uv-1.0.dist-info/entry_points.txt": "[console_scripts]\nuv = uv:main\n"})


def installer_of_needed():
    return next(Path(".venv").glob("lib/*/site-packages/needed-*/INSTALLER")).read_text().strip()


def test_ask_py_installs_from_pips_index_once_and_carries_on(clone, site):
    publish_uv(site, f"os.execv({find_uv_bin()!r}, sys.argv)")
    first, second = (clone("ask.py", "a question") for _ in range(2))
    assert first.stdout == second.stdout == "['a question'] piped\n"
    assert "Installing requirements.txt" in first.stderr and second.stderr == "" and installer_of_needed() == "uv"


def test_pip_installs_if_uv_cannot_and_after_the_set_up_for_tests_a_question_installs_nothing(clone, site):
    publish_uv(site, "sys.exit(1)")
    assert clone("-c", "import ask; ask.set_up(ask.ROOT / 'requirements-dev.txt')").returncode == 0
    asked = clone("ask.py", "a question")
    assert (asked.stdout, asked.stderr, installer_of_needed()) == ("['a question'] piped\n", "", "pip")


def test_the_requirements_are_a_pinned_export_of_pyproject():
    lines = {
        name: set((ROOT / f"{name}.txt").read_text().splitlines()) for name in ("requirements", "requirements-dev")
    }
    pinned = dict(re.match(r"([\w.-]+)==(\S+)", line).groups() for line in lines["requirements"])
    for text in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        assert re.fullmatch(r"[\w-]+>=[\d.]+(,<[\d.]+)?", text), "ask.py reads only this form"
        assert pinned[Requirement(text).name] in Requirement(text).specifier
    assert {line.split()[0] for line in lines["requirements"]} <= {
        line.split()[0] for line in lines["requirements-dev"]
    }
