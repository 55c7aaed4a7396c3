import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import ROOT

TESTS = """from tests.support.programs import program
def test_a(): program("no-such-server")
def test_b(): program("no-such-browser", "no-such-name")
def test_c(): assert program("dash", "sh")
"""


@pytest.mark.slow
@pytest.mark.parametrize("ci", ["", "true"])
def test_a_missing_program_is_named_in_the_last_line_and_fails_ci(monkeypatch, ci):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}:{ROOT / 'src'}")
    Path("test_it.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "-n", "1", "--basetemp", "tmp", "test_it.py"]
    last = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()[-1]
    assert "2 failed, 1 passed" in last if ci else last.endswith("sudo apt install no-such-browser no-such-server")
