"""Network namespaces with no route out. Real Ray is started nowhere else, since it probes public addresses."""

import ctypes
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.processes import PATIENCE, wait_until
from tests.support.programs import program

_NETWORK = 0x40000000
_RAY = str(Path(sys.executable).with_name("ray"))
_FAULT = """
import os, sys
if "--mode=specific-server" in sys.orig_argv and os.path.exists(mark := os.path.expanduser("~/lose-a-server")):
    os.unlink(mark)
    os._exit(1)
"""


def why_not():
    """None if namespaces can be made here."""
    if sys.platform != "linux":
        return "only Linux has network namespaces"
    program("util-linux", "unshare")
    done = subprocess.run(["unshare", "--net", "--mount", "--pid", "--fork", "true"], capture_output=True, text=True)
    if done.returncode:
        return f"no network namespace can be made: {done.stderr.strip()}"
    program("iproute2", "ip")
    return None


class Host:
    """A network of its own, with nothing in it but loopback."""

    def __init__(self):
        self._holder = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
        self._path = Path(f"/proc/{self._holder.pid}/ns/net")
        wait_until(lambda: self._path.readlink() != Path("/proc/thread-self/ns/net").readlink())
        self.ip("link set lo up")

    @property
    def prefix(self):
        return ["nsenter", f"--net={self._path}"]

    def ip(self, words):
        subprocess.run([*self.prefix, "ip", *words.split()], check=True)

    def join(self, other, ours, theirs):
        self.ip(f"link add near type veth peer name far netns {other._holder.pid}")
        for host, link, address in ((self, "near", ours), (other, "far", theirs)):
            host.ip(f"address add {address}/24 dev {link}")
            host.ip(f"link set {link} up")

    @contextmanager
    def entered(self):
        """For this thread, and the threads and processes that it starts."""
        with Path("/proc/thread-self/ns/net").open() as outside, self._path.open() as inside:
            _set_namespace(inside)
            try:
                yield
            finally:
                _set_namespace(outside)

    def close(self):
        self._holder.communicate()


def _set_namespace(file):
    if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), _NETWORK):
        raise OSError(ctypes.get_errno(), "setns failed")


class RayNode:
    """In a process namespace, so that killing it leaves nothing. It has its own folder, and cannot see `hidden`."""

    token = secrets.token_hex(16)

    def __init__(self, host, address, *options, hidden=(), **env):
        self.folder = Path(tempfile.mkdtemp(prefix="node-", dir="/tmp"))
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}")
        (self.folder / "sitecustomize.py").write_text(_FAULT)
        own = dict.fromkeys(("HOME", "RAY_TMPDIR", "PYTHONPATH"), self.folder) | {
            "CHATBOT_CACHE": self.folder / "cache"
        }
        ray = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": self.token, "RAY_USAGE_STATS_ENABLED": 0}
        quick = {f"RAY_health_check_{name}_ms": 1000 for name in ("initial_delay", "period")}
        quick |= {"RAY_health_check_timeout_ms": 5000, "RAY_health_check_failure_threshold": 3}
        env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"} | own | ray | quick | env
        start = [_RAY, "start", "--block", f"--node-ip-address={address}", "--num-gpus=0", '--resources={"TPU": 0}']
        hide = "".join(f"mount -t tmpfs none '{folder}' && " for folder in hidden)
        setting_up = f'{hide}hostname {"head" if "--head" in options else "worker"} && exec "$@"'
        apart = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--uts", "sh", "-c", setting_up, "sh"]
        self._log = self.folder / "log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*host.prefix, *apart, *start, "--object-store-memory=200000000", *options],
                env={name: str(value) for name, value in (env | {"PYTHONUNBUFFERED": 1}).items()},
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )

    def ready(self):
        wait_until(lambda: "will now block" in self._log.read_text() or self._process.poll() is not None)
        assert self._process.poll() is None, self._log.read_text()
        return self

    def lose_next_client_server(self):
        """Gives a file that is gone once that has happened."""
        (mark := self.folder / "lose-a-server").touch()
        return mark

    def kill(self):
        self._process.kill()
        self._process.wait(PATIENCE)

    def close(self):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
