"""The sandboxes. Each only builds a command line; `detect` finds out which of them work."""

import json
import shutil
from collections.abc import Sequence

from chatbot.runtime.sandbox.base import CHILD, Access


class Bubblewrap:
    """Linux namespaces: other files, processes and networks do not exist for the code."""

    name = "bubblewrap"

    def wrap(self, command: Sequence[str], access: Access) -> list[str]:
        # No --clearenv: the environment is already built from nothing, and this way it is so for every sandbox.
        line = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--new-session"]
        line += ["--cap-drop", "ALL", *(["--share-net"] if access.network else [])]
        line += ["--proc", "/proc", "--dev", "/dev", "--bind", str(access.scratch / "tmp"), "/tmp"]
        line += ["--ro-bind", "/proc/sys", "/proc/sys"]  # Writable by root even without capabilities.
        for path in map(str, access.readable):
            line += ["--ro-bind", path, path]
        for path in map(str, (access.work, access.scratch)):
            line += ["--bind", path, path]
        return [*line, "--remount-ro", "/", "--chdir", str(access.work), "--", *command]


class Landlock:
    """Linux's Landlock for files, and seccomp for sockets. Needs no installation and no privilege."""

    name = "landlock"

    def wrap(self, command: Sequence[str], access: Access) -> list[str]:
        rules = {
            "read": [str(path) for path in access.readable],
            "write": [str(access.work), str(access.scratch)],
            "network": access.network,
        }
        return [str(access.python), "-I", "-S", str(CHILD / "confine.py"), json.dumps(rules), *command]


class Seatbelt:
    """macOS's sandbox-exec."""

    name = "sandbox-exec"
    _SYSTEM = ("/System", "/Library/Frameworks", "/Library/Fonts", "/opt/homebrew/Cellar", "/usr/local/Cellar")
    _RULES = (
        "(version 1)",
        "(deny default)",
        '(import "system.sb")',
        "(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem)",
        "(allow signal (target same-sandbox))",
    )
    _NETWORK = (
        "(system-network)",
        '(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))',
    )

    def wrap(self, command: Sequence[str], access: Access) -> list[str]:
        grants = [("file-read*", str(path)) for path in (*self._SYSTEM, *(p.resolve() for p in access.readable))]
        grants += [("file-read* file-write*", str(path.resolve())) for path in (access.work, access.scratch)]
        rules = [*self._RULES, *(self._NETWORK if access.network else ())]
        line = ["/usr/bin/sandbox-exec"]
        for number, (rights, path) in enumerate(grants):  # As parameters, so that no path is read as a rule.
            rules.append(f'(allow {rights} (subpath (param "P{number}")))')
            line += ["-D", f"P{number}={path}"]
        return [*line, "-p", "\n".join(rules), *command]


class NoSandbox:
    """Leaves only the limits and the empty environment."""

    name = "none"

    def wrap(self, command: Sequence[str], access: Access) -> list[str]:
        return list(command)
