"""The agent's calls to Ray. Each public method serves one kind of request, on a thread of its own."""

import functools
import shutil
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import ray
from ray import exceptions

from chatbot.common import system
from chatbot.common.errors import ClusterLost, StoreError, TaskError, UsageError
from chatbot.common.text import one_line
from chatbot.runtime.ray import address as addresses
from chatbot.runtime.ray import faults, head, jobs, transfer

Say = Callable[[str], None]
_PACKAGE = Path(__file__).resolve().parents[2]
_KEPT_PARCELS = 64
_TRIES_TO_JOIN = 3
_SERVER_DID_NOT_START = "Initialization failure from server"
_SECONDS_BEFORE_TELLING = 5
_LONGEST_WITHOUT_CPU = 600


class RayBackend:
    """A connection to Ray. If there is no `address`, `private` holds the arguments that start a cluster."""

    def __init__(self, address: str, private: dict[str, Any], folder: Path) -> None:
        self._address = address
        self._private = private
        self._dashboard: str | None = None
        self._calls: set[Any] = set()
        self._actors: dict[str, Any] = {}
        """For each task that is running cells, by its folder, the actor that holds its process."""
        self._jobs = jobs.Jobs(folder)
        self.is_connected = False

    def status(self, say: Say) -> dict[str, Any]:
        return head.status(self._address)

    def connect(self, say: Say, for_jobs: bool) -> float:
        if not self.is_connected:
            self._join(say, for_jobs)
        return float(ray.cluster_resources().get("CPU", 0))

    def run(self, say: Say, request: str, node_settings: str, keep_in: str) -> str:
        from chatbot.runtime.ray.messages import SCRIPT_REQUEST, SCRIPT_RESULT, result_with_paths

        script, folder = SCRIPT_REQUEST.validate_json(request).script, Path(keep_in)
        try:
            given = {
                str(path): _packed(path, path.stat().st_mtime_ns)
                for path in [*script.files.values(), *script.value_files]
            }
            if script.cell_line:
                actor = self._actors[keep_in] = self._actors.get(keep_in) or _actor().remote()
                reply = self._await(actor.run.remote(request, node_settings, given), say)
            else:
                self._dismiss(keep_in)
                reply = self._await(_remote().remote(request, node_settings, given), say)
            faults.check(reply)
            script_result = SCRIPT_RESULT.validate_json(reply["result"])
            if script_result.execution.succeeded:
                shutil.rmtree(folder, ignore_errors=True)
            moved = result_with_paths(
                script_result, lambda path: transfer.unpack(reply["made"][str(path)], _inside(folder, path))
            )
        except (exceptions.RayError, ConnectionError) as error:
            self._actors.pop(keep_in, None)  # The next try replays the cells elsewhere.
            raise _explained(error) from error
        except OSError as error:
            raise (
                StoreError("The disk is full. Make room, then resume.") if system.is_disk_full(error) else error
            ) from None
        return SCRIPT_RESULT.dump_json(moved).decode()

    def job(self, say: Say, code: str, files: dict[str, str], seconds: float) -> None:
        if self._dashboard is None:
            raise TaskError("permanent", "NoDashboard", "The cluster has no dashboard, which takes Ray's jobs.")
        self._jobs.run(self._dashboard, code, files, seconds, say)

    def close(self) -> None:
        self._jobs.stop()
        for keep_in in list(self._actors):
            self._dismiss(keep_in)
        for call in list(self._calls):
            with suppress(Exception):
                ray.cancel(call)
        with suppress(Exception):  # So that they clear their folders away.
            ray.wait(list(self._calls), num_returns=len(self._calls), timeout=2)
        ray.shutdown()

    def _dismiss(self, keep_in: str) -> None:
        """Releases a task's actor. Ray ends an actor once nobody holds it."""
        with suppress(Exception):
            if actor := self._actors.pop(keep_in, None):
                ray.wait([actor.close.remote()], timeout=2)

    def _join(self, say: Say, for_jobs: bool) -> None:
        if self._address and not addresses.is_client(self._address):
            status = self.status(say)
            if status["detail"]:
                raise UsageError(status["detail"])
            self._address = status["address"]
        options = self._private | {"include_dashboard": for_jobs} if self._private else {"address": self._address}
        package = {"py_modules": [str(_PACKAGE)], "excludes": ["__pycache__", "static"]} if self._address else None
        try:
            joined = _init(**options, runtime_env=package, log_to_driver=False, logging_level="ERROR")
        except Exception as error:
            is_outside = self._address and not addresses.is_client(self._address)
            hint = " From a machine that is no node of it, use ray://HOST:10001." if is_outside else ""
            raise UsageError(
                f"Ray cannot {'connect' if self._address else 'start'}: {_cause_of(error)}{hint}"
            ) from error
        self._dashboard = addresses.dashboard_url(joined.dashboard_url, self._address or "127.0.0.1:1")
        self.is_connected = True

    def _await(self, call: Any, say: Say) -> dict[str, Any]:
        self._calls.add(call)
        try:
            waited = 0
            while not ray.wait([call], timeout=_SECONDS_BEFORE_TELLING)[0]:
                waited = 0 if ray.cluster_resources().get("CPU") else waited + _SECONDS_BEFORE_TELLING
                if waited >= _LONGEST_WITHOUT_CPU:
                    raise ClusterLost(f"The Ray cluster has had no node with a CPU for {waited} s. Add one.")
                if waited == _SECONDS_BEFORE_TELLING:
                    say("waiting for a node with a CPU")
            return dict(ray.get(call))
        finally:
            self._calls.discard(call)


def _init(**options: Any) -> Any:
    """Connects to Ray, with retries: a head sometimes loses the process that it starts for a Ray Client."""
    for _ in range(_TRIES_TO_JOIN - 1):
        try:
            return ray.init(**options)
        except ConnectionError as error:
            if _SERVER_DID_NOT_START not in str(error):
                raise
            ray.shutdown()
    return ray.init(**options)


def _cause_of(error: Exception) -> str:
    """The last line of an error, since the head may send a whole traceback."""
    before, is_traceback, rest = str(error).partition("Traceback (most recent call last):")
    return one_line(before + rest.strip().rpartition("\n")[2] if is_traceback else before, 500)


@functools.cache
def _remote() -> Any:
    def on_node(*arguments: Any) -> Any:
        from chatbot.runtime.ray import node  # Here, so that a missing dependency is an error that says which.

        with closing(node.NodeTask()) as session:
            return session.run(*arguments)

    return ray.remote(num_cpus=1, max_retries=0)(on_node)  # The scheduler owns retries.


@functools.cache
def _actor() -> Any:
    class Cells:
        def __init__(self) -> None:
            self._session: Any = None

        def run(self, *arguments: Any) -> Any:
            from chatbot.runtime.ray import node

            self._session = self._session or node.NodeTask()
            return self._session.run(*arguments)

        def close(self) -> None:
            self._session.close()

    return ray.remote(num_cpus=0)(Cells)  # It mostly waits for the model, and must not keep scripts from a CPU.


@functools.lru_cache(_KEPT_PARCELS)
def _packed(path: Path, version: int) -> transfer.FilePieces:
    """A file as Ray objects. It is cached, so a file that many scripts use is sent once."""
    return transfer.pack(path)


def _inside(folder: Path, path: Path) -> Path:
    if path.is_absolute() or ".." in path.parts:
        raise TaskError("permanent", "NodeError", f"A node sent a file for {path}, outside its task's folder.")
    return folder / path


def _explained(error: Exception) -> TaskError | ClusterLost:
    cause = getattr(error, "cause", error)
    if isinstance(cause, ModuleNotFoundError):
        message = f"A Ray node lacks {cause.name}. On each node, run: pip install 'ray[default]' psutil uv"
        return TaskError("permanent", "NodeError", message)
    if isinstance(cause, exceptions.LocalRayletDiedError | exceptions.RaySystemError | ConnectionError):
        return ClusterLost(f"The Ray cluster was lost: {one_line(str(cause), 300)}")
    if isinstance(cause, exceptions.RayError) and not isinstance(cause, exceptions.RuntimeEnvSetupError):
        return TaskError(
            "transient", "WorkerLost", f"Ray lost the script's worker ({type(cause).__name__}).", detail=str(cause)
        )
    return TaskError("permanent", "NodeError", f"A Ray node failed: {one_line(str(cause), 500)}", detail=str(error))
