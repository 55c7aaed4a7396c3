"""Gets a cluster's status, within a time limit."""

import importlib.metadata
import time
from contextlib import closing

from chatbot.common.cancellation import Cancellation
from chatbot.common.errors import ChatbotError
from chatbot.models import Cluster
from chatbot.runtime.ray import address as addresses
from chatbot.runtime.ray.connection import ClusterConnection

_PATIENCE = 2.3


def status_of(address: str | None) -> Cluster:
    deadline = time.monotonic() + _PATIENCE
    try:
        addresses.check_installed()
        if address is None:
            detail = "RAY_ADDRESS is not set, so a run on Ray starts a private cluster on this machine."
            return Cluster(connected=False, version=importlib.metadata.version("ray"), detail=detail)
        with closing(ClusterConnection(address, Cancellation())) as connection:
            return Cluster.model_validate(connection.ask("status", patience=deadline - time.monotonic()))
    except ChatbotError as error:
        return Cluster(connected=False, address=address, detail=str(error))
    except TimeoutError:
        return Cluster(connected=False, address=address, detail=f"Ray gave no status within {_PATIENCE} s.")
