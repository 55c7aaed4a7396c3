"""A cluster for one run. Left to its defaults, Ray probes a public address and asks cloud metadata hosts."""

import os
import secrets
from pathlib import Path
from typing import Any


def prepare(folder: Path) -> dict[str, Any]:
    """Configures Ray to stay on loopback, and returns the arguments of `ray.init`. Call it before importing Ray."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.setdefault("XDG_CONFIG_HOME", str(Path.home() / ".config"))  # For uv's settings.
    os.environ.update(
        HOME=str(folder),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        # Its ports are on loopback, where this machine's other users can reach them.
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
    )
    return {
        "address": "local",
        "num_gpus": 0,
        "resources": {"TPU": 0},
        "_node_ip_address": "127.0.0.1",
        "_temp_dir": str(folder),
    }
