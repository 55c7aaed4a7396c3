"""Programs that some tests need. Without one those tests are skipped, and a last line says what to install."""

import os
import shutil
from pathlib import Path

import pytest

_LACKING = "this needs the package "


def program(package, *names):
    """The path of the first of these programs that is installed. `package` is Debian's name for what has it."""
    places = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), "/usr/sbin", *os.get_exec_path()]
    for name in names or [package]:
        if path := shutil.which(name, path=os.pathsep.join(map(str, places))):
            return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{_LACKING}{package}")


def closing_line(skipped):
    """What to install for these reports of skipped tests, if anything."""
    packages = [package for report in skipped if (package := str(report.longrepr[-1]).partition(_LACKING)[2])]
    command = f"sudo apt install {' '.join(sorted(set(packages)))}"
    return packages and f"Skipped for want of a program: {len(packages)}. To run those tests too: {command}"
