"""Runs one script on a Ray worker, just as it would be run at home. Ray brings this package to the node."""

import functools
import os
import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from chatbot.cancellation import Cancellation
from chatbot.errors import StoreError, TaskError
from chatbot.runners.ray import faults
from chatbot.runners.ray.parcels import Parcel, pack, unpack
from chatbot.runners.ray.wire import DELIVERY, ORDER, TERMS, Terms, delivery_moved, order_moved
from chatbot.sandbox.backends import NoSandbox
from chatbot.sandbox.base import Sandbox
from chatbot.sandbox.detect import NoWorkingSandbox, find_sandbox
from chatbot.sandbox.script import Confinement
from chatbot.sandbox.station import Station

_LITTER_SECONDS = 31 * 24 * 3600  # Longer than any script may run.


def run(order: str, terms: str, parcels: Mapping[str, Parcel]) -> dict[str, Any]:
    """`parcels` are by the driver's paths. Those that it gives are by their paths in the task's folder."""
    try:
        return _run(order, TERMS.validate_json(terms), parcels)
    except TaskError as error:
        return {"error": faults.as_json(error)}
    except (StoreError, OSError) as error:  # Another node may have room.
        return {"error": faults.as_json(TaskError("transient", "NodeError", f"On {os.uname().nodename}: {error}"))}


def _run(order: str, terms: Terms, parcels: Mapping[str, Parcel]) -> dict[str, Any]:
    cache = terms.cache or Path(os.environ.get("CHATBOT_CACHE") or platformdirs.user_cache_path("ask")).resolve()
    station = _station(cache, may_install=terms.may_install)
    confinement = Confinement(_sandbox(terms.sandbox), terms.limits, terms.network, Cancellation())
    with tempfile.TemporaryDirectory(dir=cache / "ray", ignore_cleanup_errors=True) as temporary:
        keep_in = Path(temporary, "task")
        here = {
            theirs: unpack(parcel, Path(temporary, "given", f"{number}{Path(theirs).suffix}"))
            for number, (theirs, parcel) in enumerate(parcels.items())
        }
        ours = order_moved(ORDER.validate_json(order), lambda path: here[str(path)])
        made: dict[str, Parcel] = {}

        def send(path: Path) -> Path:
            made[str(path.relative_to(keep_in))] = pack(path)
            return path.relative_to(keep_in)

        delivery = delivery_moved(station.run(ours, confinement, keep_in, lambda activity: None), send)
        return {"delivery": DELIVERY.dump_json(delivery), "made": made}


@functools.cache
def _station(cache: Path, *, may_install: bool) -> Station:
    """Ray gives each run workers of its own. One that was killed may have left its folder."""
    (cache / "ray").mkdir(parents=True, exist_ok=True, mode=0o700)
    for folder in (cache / "ray").iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _LITTER_SECONDS:
                shutil.rmtree(folder)
    return Station(cache, Cancellation(), may_install=may_install)


def _sandbox(wanted: str | None) -> Sandbox:
    try:
        return find_sandbox(wanted) if wanted else NoSandbox()
    except NoWorkingSandbox as reasons:
        problem = f"No sandbox works on the node {os.uname().nodename} ({reasons})."
        raise TaskError(
            "permanent", "NoSandbox", f"{problem} Install bubblewrap there, or pass --no-sandbox."
        ) from None
