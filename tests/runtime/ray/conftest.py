"""Each test here runs inside a network namespace, with its scripted model and whatever it starts."""

import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import networks
from tests.support.index import wheel
from tests.support.model_server import ModelServer
from tests.support.networks import Host, RayNode

HEAD, WORKER = "10.77.0.1", "10.77.0.2"


@pytest.fixture(scope="package")
def hosts():
    if reason := networks.why_not():
        (pytest.fail if os.environ.get("CI") and os.geteuid() == 0 else pytest.skip)(reason)
    with closing(Host()) as head, closing(Host()) as worker:
        head.join(worker, HEAD, WORKER)
        yield head, worker


@pytest.fixture(scope="package")
def offline_index():
    """The settings with which uv installs from a folder of one wheel."""
    folder = Path(tempfile.mkdtemp(prefix="wheels-", dir="/tmp"))
    name, content = wheel("toolz", {"toolz.py": "NAME = 'from the index'"})
    (folder / name).write_bytes(content)
    yield {"UV_FIND_LINKS": str(folder), "UV_OFFLINE": "1", "UV_NO_CONFIG": "1"}
    shutil.rmtree(folder)


@pytest.fixture(scope="package")
def head(hosts, offline_index, tmp_path_factory):
    """A cluster of one node, which cannot see the tests' folders."""
    hidden = [tmp_path_factory.getbasetemp()]
    with closing(RayNode(hosts[0], HEAD, "--head", "--num-cpus=1", hidden=hidden, **offline_index)) as node:
        yield node.ready()


@pytest.fixture
def model(request):
    if "runner" in request.fixturenames and request.node.callspec.params["runner"] == "threads":
        with closing(ModelServer()) as server:
            yield server
        return
    with request.getfixturevalue("hosts")[0].entered(), closing(ModelServer()) as server:
        yield server


@pytest.fixture
def on_ray(head, monkeypatch):
    settings = {"CHATBOT_RUNNER": "ray", "RAY_ADDRESS": f"{HEAD}:6379", "RAY_AUTH_MODE": "token"}
    for name, value in (settings | {"RAY_AUTH_TOKEN": head.token}).items():
        monkeypatch.setenv(name, value)
    return head


@pytest.fixture(params=["threads", "ray"])
def runner(request, offline_index, monkeypatch, tmp_path, cold_scripts):
    """Gives the folder under which its scripts work."""
    if request.param == "ray":
        return request.getfixturevalue("on_ray").folder
    for name, value in (offline_index | {"CHATBOT_CACHE": str(tmp_path / "cache")}).items():
        monkeypatch.setenv(name, value)
    return tmp_path / "home"
