"""Asks a cluster's head for its status. Ray's public API for that joins the cluster, which takes seconds."""

import json
import platform
from collections import Counter
from typing import Any

import ray
from ray._raylet import GcsClient  # type: ignore[attr-defined]

from chatbot.common.errors import UsageError
from chatbot.common.text import one_line
from chatbot.runtime.ray import address as addresses

_PATIENCE = 10


def status(address: str) -> dict[str, Any]:
    """The fields of a `Cluster`. On a node, its `detail` is empty unless the versions differ."""
    try:
        if addresses.is_client(address):
            _ping(address)
            return {
                "connected": True,
                "address": address,
                "detail": "Ray Client tells no more; ask on a node for the rest.",
            }
        address = ray._private.services.canonicalize_bootstrap_address_or_die(address)
        head = GcsClient(address=address)
        versions = json.loads(head.internal_kv_get(b"CLUSTER_METADATA", namespace=b"cluster") or "{}")
        dashboard = (head.internal_kv_get(b"dashboard", namespace=b"dashboard") or b"").decode()
        nodes = [_node(info) for info in head.get_all_node_info().values()]
    except Exception as error:
        raise UsageError(f"Ray cannot connect to {address}: {one_line(str(error), 500)}") from error
    return {
        "connected": True,
        "address": address,
        "version": versions.get("ray_version"),
        "nodes": nodes,
        "resources": sum((Counter(node["resources"]) for node in nodes if node["alive"]), Counter()),
        "dashboard_url": addresses.dashboard_url(dashboard, address),
        "detail": _mismatch(versions),
    }


def _node(info: Any) -> dict[str, Any]:
    resources = {name: n for name, n in sorted(info.resources_total.items()) if not name.startswith("node:")}
    return {"address": info.node_manager_address, "alive": info.state == info.ALIVE, "resources": resources}


def _ping(address: str) -> None:
    """The little that a Ray Client server reports before a session is opened."""
    from ray._private.grpc_utils import init_grpc_channel
    from ray.core.generated import ray_client_pb2, ray_client_pb2_grpc

    stub = ray_client_pb2_grpc.RayletDriverStub(init_grpc_channel(address.removeprefix("ray://")))
    stub.ClusterInfo(ray_client_pb2.ClusterInfoRequest(type=ray_client_pb2.ClusterInfoType.PING), timeout=_PATIENCE)


def _mismatch(versions: dict[str, str]) -> str:
    ours = ray.__version__, platform.python_version()
    theirs = (versions.get("ray_version", ours[0]), versions.get("python_version", ours[1]))
    if theirs == ours:
        return ""
    return "The cluster has Ray {} and Python {}, but ask has Ray {} and Python {}. They must match.".format(
        *theirs, *ours
    )
