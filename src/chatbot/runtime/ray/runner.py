"""The driver's side of running scripts on a cluster."""

from pathlib import Path

from chatbot.common.config import Settings
from chatbot.common.errors import ClusterLost, UsageError
from chatbot.runtime.ray.connection import ClusterConnection
from chatbot.runtime.ray.messages import NODE_SETTINGS, SCRIPT_REQUEST, SCRIPT_RESULT, NodeSettings
from chatbot.runtime.sandbox.channel import Serve
from chatbot.runtime.sandbox.host import ScriptRequest, ScriptResult, Tell
from chatbot.runtime.sandbox.local import limits_of
from chatbot.runtime.sandbox.script import Script

_SECONDS_TO_CONNECT = 180
_MOST_AT_ONCE = 512


def connect(connection: ClusterConnection, *, for_jobs: bool = False) -> int:
    """Connects, and returns the cluster's CPU count. Raises UsageError if the cluster cannot be used."""
    try:
        return int(connection.ask("connect", patience=_SECONDS_TO_CONNECT, for_jobs=for_jobs))
    except TimeoutError:
        raise UsageError(f"Ray did not connect within {_SECONDS_TO_CONNECT} s. See `ask ray status`.") from None
    except ClusterLost as error:
        raise UsageError(f"Ray cannot connect:{str(error).partition(':')[2]}") from None


class RayScriptRunner:
    def __init__(self, settings: Settings, connection: ClusterConnection, cpus: int) -> None:
        # A cluster that scales itself may have no CPU until work waits for one.
        self.cores = min(cpus or settings.workers, _MOST_AT_ONCE)
        self._connection = connection
        sandbox = None if settings.no_sandbox else settings.sandbox
        cache = None if connection.address else settings.cache
        node_settings = NodeSettings(
            limits_of(settings), sandbox, settings.allow_network, settings.install == "on", cache
        )
        self._node_settings = NODE_SETTINGS.dump_json(node_settings).decode()

    def check(self) -> None:
        """Each node finds its own sandbox."""

    def expect(self, script: Script, keep_in: Path, number: int) -> None:
        """Nothing is prepared, since any node may get the script."""

    def run(self, request: ScriptRequest, keep_in: Path, tell: Tell, serve: Serve) -> ScriptResult:
        """A node has no way back to `serve`, and refuses the script's calls."""
        tell("running on Ray")
        sent = SCRIPT_REQUEST.dump_json(request).decode()
        return SCRIPT_RESULT.validate_json(
            self._connection.ask(
                "run", on_text=tell, request=sent, node_settings=self._node_settings, keep_in=str(keep_in)
            )
        )
