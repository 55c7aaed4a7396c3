"""The tasks' packages, installed by the real uv from a loopback index."""

import importlib.util
import json
import py_compile
import sys
import threading
from pathlib import Path

import pytest

from chatbot.api.chatbot import connect
from chatbot.common.cancellation import Cancellation
from chatbot.runtime.sandbox import allowlist, host, own_packages
from chatbot.runtime.sandbox.environment import PackageEnvironment
from tests.support.files import saved, workbook
from tests.support.http import Response
from tests.support.index import offer, publish
from tests.support.model_server import fenced, script
from tests.support.people import Person
from tests.support.processes import PATIENCE, start


@pytest.mark.parametrize(
    ("module", "package"),
    [("sklearn", "scikit-learn"), ("cv2", "opencv-python-headless"), ("PIL", "pillow"), ("yaml", "pyyaml")],
)
def test_a_missing_import_installs_the_right_package_with_no_model_call(index, run_code, model, module, package):
    publish(index, package, {f"{module}/__init__.py": "NAME = 'from the index'"})
    done = run_code(f"import {module}\n{module}.NAME")
    assert (done.result, done.installed, done.retry_count, model.asked) == ("from the index", [package], 0, [])
    assert run_code(f"import {module}").installed == []


def test_scripts_see_none_of_asks_packages_and_ask_gets_none_of_theirs(index, run_code):
    publish(index, "toolz", {"toolz.py": ""})
    assert (
        run_code("import toolz, importlib.util as u\n[u.find_spec('openai'), u.find_spec('chatbot')]").result
        == [None] * 2
    )
    assert importlib.util.find_spec("toolz") is None


def test_an_optional_dependency_is_installed_when_a_library_asks_for_it(index, run_code):
    needy = """
import importlib.util
def table():
    if not importlib.util.find_spec("tabulate"):
        raise ImportError("Missing optional dependency 'tabulate'. Use pip or conda to install tabulate.")
    return "table"
"""
    publish(index, "toolz", {"toolz.py": needy})
    publish(index, "tabulate", {"tabulate.py": ""})
    done = run_code("import toolz\ntoolz.table()")
    assert (done.result, done.installed) == ("table", ["toolz", "tabulate"])


@pytest.mark.parametrize(
    ("message", "module"),
    [
        ("`Import openpyxl` failed.  Use pip or conda to install the openpyxl package.", "openpyxl"),
        ("Unable to find a usable engine; tried using: 'pyarrow', 'fastparquet'.", "pyarrow"),
        ('matplotlib is required for plotting when the default backend "matplotlib" is selected.', "matplotlib"),
        ("Please install scikit-learn.", "sklearn"),
        ("Please install something-made-up.", None),
    ],
)
def test_libraries_messages_are_understood(message, module):
    assert allowlist.named_in(message) == module


def test_an_invented_package_is_not_installed(index, run_code):
    publish(index, "invented", {"invented.py": ""})
    assert "No module named 'invented'" in run_code("import invented").error
    assert index.requests == []


def test_a_package_that_is_not_well_known_needs_a_yes_or_the_flag(index, run_code):
    for name in ("first", "second"):
        publish(index, name, {f"{name}.py": ""})
    assert run_code("import first", yes=True).status == "dead"
    assert run_code("import first", allow_any_package=True).installed == ["first"]
    person = Person()
    bot = connect(print, person)
    assert bot.run({"tasks": [script(name, "import second") for name in "ab"]}).status == "succeeded"
    assert len(person.asked) == 1 and "second" in person.asked[0]


@pytest.mark.parametrize(("module", "settings"), [("invented", {}), ("toolz", {"install": "off"})])
def test_code_that_may_not_have_its_package_is_repaired_to_do_without(index, run_code, model, module, settings):
    model.on("code", fenced("result = 1"), when="must do without it")
    assert run_code(f"import {module}", retries=1, allow_any_package=bool(settings), **settings).result == 1
    assert index.requests == []


def test_the_name_of_a_package_is_learned_but_the_yes_is_not(index, run_code, tmp_path):
    publish(index, "pyserial-ish", {"serialish.py": ""})
    assert run_code("import serialish  # pip install pyserial-ish", allow_any_package=True).installed == [
        "pyserial-ish"
    ]
    assert run_code("import serialish", cache=tmp_path / "other").status == "dead"
    assert run_code("import serialish", cache=tmp_path / "other", allow_any_package=True).installed == ["pyserial-ish"]


def test_no_build_script_is_ever_run(index, run_code):
    offer(index, "toolz", "toolz-1.0.tar.gz", b"")
    assert "cannot be installed" in run_code("import toolz").error
    assert "/toolz-1.0.tar.gz" not in index.paths()


def test_a_run_may_install_only_so_much(index, run_code, monkeypatch):
    monkeypatch.setattr(host, "_MOST_INSTALLED_BYTES", 3_000_000)
    for name in ("toolz", "six"):
        publish(index, name, {f"{name}.py": "#" * 2_000_000})
    assert "would take more than" in run_code("import toolz\nif True:\n    import six").error
    assert run_code("import six").installed == ["six"]


def test_an_install_changes_nothing_under_a_running_script(index, tmp_path):
    publish(index, "numpy", {"numpy.py": "VERSION = 2"}, "2.0")
    publish(index, "numpy", {"numpy.py": "VERSION = 1"}, "1.0")
    publish(index, "numba", {"numba.py": ""}, requires=["numpy<2"])
    environment = PackageEnvironment(tmp_path / "cache", Cancellation())
    environment.install(["numpy"], 1e9, print)
    with environment.lease() as running:
        environment.install(["numba"], 1e9, print)
        with environment.lease() as later:
            assert [(g.site_packages / "numpy.py").read_text() for g in (running, later)] == [
                "VERSION = 2",
                "VERSION = 1",
            ]
    publish(index, "six", {"six.py": ""})
    environment.install(["six"], 1e9, print)
    assert not running.folder.exists()


def test_processes_and_tasks_can_install_at_once(index):
    names = ["toolz", "six", "emoji", "natsort"]
    for name in names:
        publish(index, name, {f"{name}.py": ""})
    Path("plan.json").write_text(json.dumps([script(name, f"import {name}") for name in names]))
    processes = [start("run", "plan.json", "--retries", 0) for _ in range(3)]
    complaints = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 3, complaints


def test_an_install_that_is_killed_leaves_a_working_environment(index, bot):
    publish(index, "toolz", {"toolz.py": "OK = True"})
    path, reached, release = "/toolz-1.0-py3-none-any.whl", threading.Event(), threading.Event()
    wheel = index.pages[path]
    index.pages[path] = lambda request: reached.set() or (release.wait(PATIENCE) and wheel)
    Path("s.py").write_text("import toolz\ntoolz.OK")
    process = start("run", "s.py")
    assert reached.wait(PATIENCE)
    process.kill()
    process.communicate()
    release.set()
    assert type(bot)().resume().tasks[0].result is True


@pytest.mark.parametrize("damage", ["bin/python", "lib/*/site-packages/toolz/core.py"])
def test_a_broken_environment_is_rebuilt(index, run_code, tmp_path, damage):
    publish(index, "toolz", {"toolz/__init__.py": "from .core import OK", "toolz/core.py": "OK = True"})
    run_code("import toolz")
    next(tmp_path.glob(f"cache/packages/*/current/{damage}")).unlink()
    assert run_code("import toolz\ntoolz.OK").result is True


def test_an_index_that_is_down_is_a_transient_failure(index, run_code):
    index.respond = lambda request: Response(503)
    assert run_code("import toolz").error_history[0].kind == "transient"


def test_the_helpers_bring_their_packages_with_no_index(index, run_tasks):
    code = """try:
    result = [load('a.xlsx').n.sum(), sql('select max(n) from a').squeeze()]
except ImportError:
    result = 'a package was missing'"""
    files = [saved("a.xlsx", workbook(Sheet=[["n"], [1], [2]]))]
    done = run_tasks(script("a", code), files=files, install="off").tasks[0]
    assert (done.result, done.installed, index.requests) == ([3, 2], [], [])


def test_bytecode_that_is_kept_under_a_prefix_reaches_scripts(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "pycache_prefix", str(tmp_path / "prefix"))
    (tmp_path / "site").mkdir()
    (source := tmp_path / "module.py").write_text("N = 1")
    compiled = Path(py_compile.compile(source))
    own_packages._link_bytecode(source, tmp_path / "site/module.py")
    assert (tmp_path / "site/__pycache__" / compiled.name).read_bytes() == compiled.read_bytes()
