"""The process that holds the connection to Ray. It serves the driver's requests until the driver disconnects."""

import json
import os
import queue
import shutil
import signal
import socket
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from chatbot.runtime.ray import faults, private

_SECONDS_TO_CLOSE = 20


def main(descriptor: int, address: str) -> None:
    os.set_inheritable(descriptor, False)
    channel, sending = socket.socket(fileno=descriptor), threading.Lock()
    # Under /tmp, because Ray puts sockets there, and their paths must be short.
    folder = Path(tempfile.mkdtemp(prefix="ask-ray-", dir="/tmp"))
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"  # For jobs.
    options = {} if address else private.prepare(folder)
    from chatbot.runtime.ray.cluster import RayBackend

    cluster = RayBackend(address, options, folder)

    def send(request_id: int, **message: Any) -> None:
        with sending, suppress(OSError):
            channel.sendall(json.dumps({"id": request_id, **message}).encode() + b"\n")

    def serve(request_id: int, action: str, arguments: dict[str, Any]) -> None:
        try:
            send(request_id, value=getattr(cluster, action)(lambda text: send(request_id, text=text), **arguments))
        except Exception as error:
            send(request_id, error=faults.as_json(error))

    def leave() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)  # With whatever a private cluster has started so far.

    def listen() -> None:
        with suppress(OSError):
            for request in (json.loads(line) for line in channel.makefile("rb") if line.endswith(b"\n")):
                work = (request.pop("id"), request.pop("action"), request)
                if work[1] == "connect":
                    for_main.put(work)
                else:
                    threading.Thread(target=serve, args=work, daemon=True).start()
        if not cluster.is_connected:
            leave()
        for_main.put(None)

    # Ray's processes die with the thread that started them, so that must be this one.
    for_main: queue.SimpleQueue[tuple[int, str, dict[str, Any]] | None] = queue.SimpleQueue()
    threading.Thread(target=listen, daemon=True).start()
    while work := for_main.get():
        serve(*work)
    threading.Timer(_SECONDS_TO_CLOSE, leave).start()
    try:
        cluster.close()
    finally:
        leave()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
