"""ask.py on a Python that has nothing installed, and the files that it installs from."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

from tests.support.index import publish
from tests.support.processes import ROOT


def test_ask_py_says_what_is_missing_installs_it_once_and_carries_on(site):
    publish(site, "needed", {"needed.py": ""})
    shutil.copy(ROOT / "ask.py", ".")
    Path("pyproject.toml").write_text('[project]\ndependencies = ["needed>=1"]')
    Path("requirements.txt").write_text("needed==1.0")
    Path("src/chatbot/ui/cli").mkdir(parents=True)
    Path("src/chatbot/__init__.py").touch()
    Path("src/chatbot/ui/cli/main.py").write_text(
        "import needed, sys\ndef main(): print(sys.argv[1:], sys.stdin.read())"
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    env |= {"PIP_INDEX_URL": f"{site.url}/simple", "PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1"}

    first, second = (
        subprocess.run([sys.executable, "ask.py", "a question"], input="piped", capture_output=True, text=True, env=env)
        for _ in range(2)
    )

    assert first.stdout == second.stdout == "['a question'] piped\n"
    assert "Dependencies are missing" in first.stderr and second.stderr == ""


def test_the_requirements_are_a_pinned_export_of_pyproject():
    lines = {
        name: set((ROOT / f"{name}.txt").read_text().splitlines()) for name in ("requirements", "requirements-dev")
    }
    pinned = dict(re.match(r"([\w.-]+)==(\S+)", line).groups() for line in lines["requirements"])
    for text in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        assert re.fullmatch(r"[\w-]+>=[\d.]+", text), "ask.py reads only this form"
        assert pinned[Requirement(text).name] in Requirement(text).specifier
    assert {line.split()[0] for line in lines["requirements"]} <= {
        line.split()[0] for line in lines["requirements-dev"]
    }
