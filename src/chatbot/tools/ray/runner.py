"""The driver's side of running scripts on a cluster."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from chatbot.common.config import Settings
from chatbot.common.errors import ClusterLost, UsageError
from chatbot.tools.ray.connection import ClusterConnection
from chatbot.tools.ray.messages import NODE_SETTINGS, SCRIPT_REQUEST, SCRIPT_RESULT, NodeSettings
from chatbot.tools.sandbox.host import ScriptRequest, ScriptResult, Tell
from chatbot.tools.sandbox.local import limits_of
from chatbot.tools.sandbox.script import Script

_SECONDS_TO_CONNECT = 180
_MOST_AT_ONCE = 512


def connect(link: ClusterConnection, *, for_jobs: bool = False) -> int:
    """Gives the cluster's CPUs. Raises UsageError, so that a run never starts on a cluster that cannot serve it."""
    try:
        return int(link.ask("connect", patience=_SECONDS_TO_CONNECT, for_jobs=for_jobs))
    except TimeoutError:
        raise UsageError(f"Ray did not connect within {_SECONDS_TO_CONNECT} s. See `ask ray status`.") from None
    except ClusterLost as error:
        raise UsageError(f"Ray cannot connect:{str(error).partition(':')[2]}") from None


class RayScriptRunner:
    def __init__(self, settings: Settings, link: ClusterConnection, cpus: int) -> None:
        # A cluster that scales itself may have no CPU until work waits for one.
        self.cores = min(cpus or settings.workers, _MOST_AT_ONCE)
        self._link = link
        sandbox, cache = None if settings.no_sandbox else settings.sandbox, None if link.address else settings.cache
        terms = NodeSettings(limits_of(settings), sandbox, settings.allow_network, settings.install == "on", cache)
        self._terms = NODE_SETTINGS.dump_json(terms).decode()

    def check(self) -> None:
        """Each node finds its own sandbox."""

    def expecting(self, script: Script, keep_in: Path) -> AbstractContextManager[None]:
        return nullcontext()  # Which node will run it is not known yet.

    def run(self, order: ScriptRequest, keep_in: Path, tell: Tell) -> ScriptResult:
        tell("running on Ray")
        sent = SCRIPT_REQUEST.dump_json(order).decode()
        return SCRIPT_RESULT.validate_json(
            self._link.ask("run", on_text=tell, order=sent, terms=self._terms, keep_in=str(keep_in))
        )
