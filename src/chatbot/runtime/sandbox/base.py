"""The interface of a sandbox."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

CHILD = Path(__file__).resolve().parent / "child"
BASE_PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
"""The interpreter that both ask's environment and the tasks' are made from."""

# Not all of /usr or /etc: projects live in /usr/src, and secrets in /etc.
_SYSTEM = (
    *(f"{root}/{name}" for root in ("", "/usr") for name in ("bin", "sbin", "lib", "lib32", "lib64", "libexec")),
    *("/usr/share", "/usr/local/lib", "/usr/local/share/fonts", "/nix/store", "/sys/devices/system/cpu"),
    *(f"/etc/{name}" for name in ("ld.so.cache", "alternatives", "localtime", "fonts", "mime.types")),
)
_FOR_NETWORK = tuple(
    f"/etc/{name}"
    for name in ("resolv.conf", "hosts", "nsswitch.conf", "ssl/certs", "ssl/cert.pem", "pki/tls/certs", "pki/ca-trust")
)


@dataclass(frozen=True)
class Access:
    """All that a command may touch, beyond the system's libraries. It starts in `work`."""

    python: Path
    read: Sequence[Path]
    work: Path
    scratch: Path
    network: bool = False

    @property
    def readable(self) -> list[Path]:
        system = map(Path, _SYSTEM + (_FOR_NETWORK if self.network else ()))
        return [path for path in dict.fromkeys([*system, CHILD, *self.read]) if path.exists()]


class Sandbox(Protocol):
    @property
    def name(self) -> str: ...

    def wrap(self, command: Sequence[str], access: Access) -> list[str]:
        """A command that runs `command` with no more than this access."""


def base_folders() -> list[Path]:
    """What the interpreter needs to start. Not its whole prefix, which may be /usr or a home folder."""
    prefixes = dict.fromkeys([Path(sys.base_prefix), Path(sys.base_prefix).resolve(), BASE_PYTHON.parents[1]])
    parts = ("bin", "lib", "lib64", "share/zoneinfo", "ssl", "Python", "Resources")
    return [prefix / part for prefix in prefixes for part in parts]
