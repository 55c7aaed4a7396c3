"""Runs a script or a cell on a Ray worker, just as it would be run at home. Ray brings this package to the node."""

import functools
import os
import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import platformdirs

from chatbot.common.cancellation import Cancellation
from chatbot.common.errors import StoreError, TaskError
from chatbot.tools.ray import faults
from chatbot.tools.ray.messages import (
    NODE_SETTINGS,
    SCRIPT_REQUEST,
    SCRIPT_RESULT,
    NodeSettings,
    request_with_paths,
    result_with_paths,
)
from chatbot.tools.ray.transfer import Parcel, pack, unpack
from chatbot.tools.sandbox.backends import NoSandbox
from chatbot.tools.sandbox.base import Sandbox
from chatbot.tools.sandbox.detect import NoWorkingSandbox, find_sandbox
from chatbot.tools.sandbox.host import ScriptHost
from chatbot.tools.sandbox.script import Confinement

_LITTER_SECONDS = 31 * 24 * 3600  # Longer than any script may run.


class Session:
    """One task's folder on this node. It lasts for one script, or for as long as an actor runs the task's cells."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._folder: Path | None = None
        self._given: dict[str, Path] = {}
        self.close = self._stack.close

    def run(self, order: str, terms: str, parcels: Mapping[str, Parcel]) -> dict[str, Any]:
        """`parcels` are by the driver's paths. Those that it gives are by their paths in the task's folder."""
        try:
            return self._run(order, NODE_SETTINGS.validate_json(terms), parcels)
        except TaskError as error:
            return {"error": faults.as_json(error)}
        except (StoreError, OSError) as error:  # Another node may have room.
            return {"error": faults.as_json(TaskError("transient", "NodeError", f"On {os.uname().nodename}: {error}"))}

    def _run(self, order: str, terms: NodeSettings, parcels: Mapping[str, Parcel]) -> dict[str, Any]:
        cache = terms.cache or Path(os.environ.get("CHATBOT_CACHE") or platformdirs.user_cache_path("ask")).resolve()
        host = _host(cache, may_install=terms.may_install)
        confinement = Confinement(_sandbox(terms.sandbox), terms.limits, terms.network, Cancellation())
        if self._folder is None:
            temporary = tempfile.TemporaryDirectory(dir=cache / "ray", ignore_cleanup_errors=True)
            self._folder = Path(self._stack.enter_context(temporary))
            self._stack.callback(host.close)
        keep_in = self._folder / "task"
        for theirs in parcels.keys() - self._given.keys():
            name = f"{len(self._given)}{Path(theirs).suffix}"
            self._given[theirs] = unpack(parcels[theirs], self._folder / "given" / name)
        ours = request_with_paths(SCRIPT_REQUEST.validate_json(order), lambda path: self._given[str(path)])
        made: dict[str, Parcel] = {}

        def send(path: Path) -> Path:
            made[str(path.relative_to(keep_in))] = pack(path)
            return path.relative_to(keep_in)

        delivery = result_with_paths(host.run(ours, confinement, keep_in, lambda activity: None), send)
        return {"delivery": SCRIPT_RESULT.dump_json(delivery), "made": made}


@functools.cache
def _host(cache: Path, *, may_install: bool) -> ScriptHost:
    """Ray gives each run workers of its own. One that was killed may have left its folder."""
    (cache / "ray").mkdir(parents=True, exist_ok=True, mode=0o700)
    for folder in (cache / "ray").iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _LITTER_SECONDS:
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
