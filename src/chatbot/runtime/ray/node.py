"""Runs a script or a cell on a Ray worker, exactly as it would run locally. Ray ships this package to the node."""

import functools
import os
import shutil
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import platformdirs

from chatbot.common import temporary
from chatbot.common.cancellation import Cancellation
from chatbot.common.errors import StoreError, TaskError
from chatbot.runtime.ray import faults
from chatbot.runtime.ray.messages import (
    NODE_SETTINGS,
    SCRIPT_REQUEST,
    SCRIPT_RESULT,
    NodeSettings,
    request_with_paths,
    result_with_paths,
)
from chatbot.runtime.ray.transfer import FilePieces, pack, unpack
from chatbot.runtime.sandbox.backends import NoSandbox
from chatbot.runtime.sandbox.base import Sandbox
from chatbot.runtime.sandbox.channel import refuse
from chatbot.runtime.sandbox.detect import NoWorkingSandbox, find_sandbox
from chatbot.runtime.sandbox.host import ScriptHost
from chatbot.runtime.sandbox.script import Confinement

_LEFTOVER_SECONDS = 31 * 24 * 3600  # Longer than any script may run.


class NodeTask:
    """One task's folder on this node. It lasts for one script, or for as long as an actor runs the task's cells."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._folder: Path | None = None
        self._given: dict[str, Path] = {}
        self.close = self._stack.close

    def run(self, request: str, node_settings: str, pieces: Mapping[str, FilePieces]) -> dict[str, Any]:
        """Runs a script. Files come in by their paths on the driver, and go out by their paths in the task's folder."""
        try:
            return self._run(request, NODE_SETTINGS.validate_json(node_settings), pieces)
        except TaskError as error:
            return {"error": faults.as_json(error)}
        except (StoreError, OSError) as error:  # Another node may have room.
            return {"error": faults.as_json(TaskError("transient", "NodeError", f"On {os.uname().nodename}: {error}"))}

    def _run(self, request: str, node_settings: NodeSettings, pieces: Mapping[str, FilePieces]) -> dict[str, Any]:
        cache = (
            node_settings.cache
            or Path(os.environ.get("CHATBOT_CACHE") or platformdirs.user_cache_path("ask")).resolve()
        )
        host = _host(cache, may_install=node_settings.may_install)
        confinement = Confinement(
            _sandbox(node_settings.sandbox), node_settings.limits, node_settings.network, Cancellation()
        )
        if self._folder is None:
            self._folder = self._stack.enter_context(temporary.folder(cache / "ray"))
            self._stack.callback(host.close)
        keep_in = self._folder / "task"
        for theirs in pieces.keys() - self._given.keys():
            name = f"{len(self._given)}{Path(theirs).suffix}"
            self._given[theirs] = unpack(pieces[theirs], self._folder / "given" / name)
        ours = request_with_paths(SCRIPT_REQUEST.validate_json(request), lambda path: self._given[str(path)])
        made: dict[str, FilePieces] = {}

        def send(path: Path) -> Path:
            made[str(path.relative_to(keep_in))] = pack(path)
            return path.relative_to(keep_in)

        script_result = result_with_paths(host.run(ours, confinement, keep_in, lambda activity: None, refuse), send)
        return {"result": SCRIPT_RESULT.dump_json(script_result), "made": made}


@functools.cache
def _host(cache: Path, *, may_install: bool) -> ScriptHost:
    """This worker's script host. It first removes folders that killed workers left behind."""
    (cache / "ray").mkdir(parents=True, exist_ok=True, mode=0o700)
    for folder in (cache / "ray").iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _LEFTOVER_SECONDS:
                shutil.rmtree(folder)
    return ScriptHost(cache, Cancellation(), may_install=may_install)


def _sandbox(wanted: str | None) -> Sandbox:
    try:
        return find_sandbox(wanted) if wanted else NoSandbox()
    except NoWorkingSandbox as reasons:
        problem = f"No sandbox works on the node {os.uname().nodename} ({reasons})."
        raise TaskError(
            "permanent", "NoSandbox", f"{problem} Install bubblewrap there, or pass --no-sandbox."
        ) from None
