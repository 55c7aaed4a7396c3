"""Every test gets its own home and working folder, a scripted model, and no web."""

import gc
import os
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from chatbot import Chatbot
from chatbot.common import config
from chatbot.data.readers import files
from chatbot.runtime.sandbox.detect import NoWorkingSandbox, find_sandbox
from tests.support import processes, warm_scripts
from tests.support.forking import Forker
from tests.support.http import Server
from tests.support.model_server import ModelServer, script
from tests.support.processes import SHARED_CACHE, STARTED
from tests.support.programs import closing_line, program
from tests.support.redis_server import RedisServer

# Started in the background, pytest ignores Ctrl-C, and so would every `ask` that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

SLOW = (
    *("ui/", "notebook/", "runtime/ray/", "llm/local/test_real_server", "runtime/sandbox/"),
    *("api/test_crashes", "api/test_setup", "test_install"),
    *(
        "api/test_rerun",
        "api/test_reuse",
        "tools/test_file_content",
        "tools/report/test_reports",
        "data/test_large_files",
    ),
    *("llm/test_pictures", "tools/label/", "data/readers/test_databases", "data/readers/test_pdf"),
)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(SLOW):
            item.add_marker("slow")


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and (line := closing_line(reporter.stats.get("skipped", []))):
        reporter.write_line(line, yellow=True)


@pytest.fixture(scope="session", autouse=True)
def quick_starts():
    gc.freeze()  # Or each full collection goes through all that the tests have imported.
    if sys.platform != "linux":
        yield
        return
    warm_scripts.install(SHARED_CACHE)
    with closing(Forker()) as forker, tempfile.TemporaryDirectory(prefix="warm-", dir="/tmp") as sockets:
        processes.popen = forker.start
        os.environ[warm_scripts.VARIABLE] = sockets
        yield


@pytest.fixture
def cold_scripts(monkeypatch):
    """Each script starts its own interpreters, as it does for users."""
    monkeypatch.delenv(warm_scripts.VARIABLE, raising=False)


def usual_sandbox():
    """Landlock, which a new machine has, where it works. Tests of scripts also ask for `each_sandbox`."""
    try:
        return find_sandbox("landlock").name
    except NoWorkingSandbox:
        return "auto"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, model):
    for name in [
        name
        for name in os.environ
        if name.startswith(("CHATBOT_", "OPENAI_", "RAY_ADDRESS", "FORCE_COLOR", "NO_COLOR"))
        or name in config.VARIABLES.values()
    ]:
        monkeypatch.delenv(name)
    for name in ("OLLAMA_HOST", "LMSTUDIO_BASE_URL"):  # Away from the developer's own.
        monkeypatch.setenv(name, f"{model.url}/absent/v1")
    settings = {"WEB": "off", "HOME": tmp_path / "home", "CACHE": SHARED_CACHE, "MODEL": "scripted", "BACKOFF": 0.01}
    settings["EFFORT"] = "quick"  # Tests of the checks ask for them.
    settings["EMBEDDINGS"] = "off"  # Or any test of many files would download the model.
    settings["SANDBOX"] = usual_sandbox()
    settings["LOCAL_BUILD"] = "wheel"  # Or an idle server might start compiling llama.cpp.
    for name, value in settings.items():
        monkeypatch.setenv(f"CHATBOT_{name}", str(value))
    monkeypatch.setenv("OPENAI_BASE_URL", model.base_url)
    monkeypatch.setenv("OPENAI_API_KEY", "the-tests-own-key")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))  # Away from the developer's own MCP servers.
    monkeypatch.setattr(config, "_CHECKOUT", Path("/nonexistent"))
    files._slots.clear()  # Readings are kept by content, and a test may have read the same under other limits.
    files._small_slots.clear()
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    yield
    while STARTED:
        STARTED.pop().kill()


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def no_model_set(monkeypatch):
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "CHATBOT_MODEL"):
        monkeypatch.delenv(name)


@pytest.fixture
def model():
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture
def site():
    server = Server()
    yield server
    server.close()


@pytest.fixture
def redis_server(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server
    server.kill()


@pytest.fixture
def bot():
    with Chatbot() as chatbot:
        yield chatbot


@pytest.fixture
def run_tasks():
    """Runs a plan of these tasks, with no retries unless they are asked for."""

    def run(*tasks, files=(), **settings):
        with Chatbot(**{"retries": 0} | settings) as chatbot:
            return chatbot.run({"tasks": list(tasks)}, files)

    return run


@pytest.fixture
def run_code(run_tasks):
    return lambda code, **settings: run_tasks(script("a", code), **settings).tasks[0]


@pytest.fixture(params=["bubblewrap", "landlock"])
def each_sandbox(request, monkeypatch, cold_scripts):
    if request.param == "bubblewrap" and sys.platform == "linux":
        program("bubblewrap", "bwrap")
    try:
        find_sandbox(request.param)
    except NoWorkingSandbox as reason:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(reason))
    monkeypatch.setenv("CHATBOT_SANDBOX", request.param)
    return request.param


@pytest.fixture
def index(site, monkeypatch, tmp_path):
    """An empty package environment, and a loopback index to fill it from."""
    monkeypatch.setenv("CHATBOT_CACHE", str(tmp_path / "cache"))
    for name in [name for name in os.environ if name.startswith("UV_")]:
        monkeypatch.delenv(name)
    for name, value in {"DEFAULT_INDEX": f"{site.url}/simple", "NO_CONFIG": "1", "HTTP_RETRIES": "0"}.items():
        monkeypatch.setenv(f"UV_{name}", value)
    return site
