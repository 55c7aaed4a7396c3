"""The interface of a sandbox."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

CHILD = Path(__file__).resolve().parent / "child"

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
