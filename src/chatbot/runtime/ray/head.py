"""Asks a cluster's head for its status. Ray's public API for that joins the cluster, which takes seconds."""

import json
import os
import platform
from collections import Counter
from typing import Any

import ray
from ray._raylet import GcsClient  # type: ignore[attr-defined]

from chatbot.common.errors import UsageError
from chatbot.common.text import one_line
from chatbot.runtime.ray import address as addresses

_PATIENCE = 10
_MATCH_LEVEL = "RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL"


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
    """Why Ray would refuse to join a cluster with these versions. It is empty if it would not."""
    level = os.environ.get(_MATCH_LEVEL, "patch")
    if level not in ("minor", "patch"):
        return f"{_MATCH_LEVEL} must be minor or patch, not {level!r}."
    our_ray, our_python = ray.__version__, platform.python_version()
    their_ray, their_python = versions.get("ray_version", our_ray), versions.get("python_version", our_python)
    is_close = their_ray == our_ray and their_python.split(".")[:2] == our_python.split(".")[:2]
    if is_close and (level == "minor" or their_python == our_python):
        return ""
    if is_close:
        remedy = f"To allow another patch release of Python, set {_MATCH_LEVEL}=minor."
    else:
        remedy = f"They must match. {_MATCH_LEVEL}=minor allows only another patch release of Python."
    theirs, ours = f"Ray {their_ray} and Python {their_python}", f"Ray {our_ray} and Python {our_python}"
    return f"The cluster has {theirs}, but ask has {ours}. {remedy}"
