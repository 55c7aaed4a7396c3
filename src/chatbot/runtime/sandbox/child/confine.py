"""`confine.py RULES_JSON COMMAND...` confines itself with Landlock and seccomp, then executes the command."""

import ctypes
import errno
import json
import os
import stat
import struct
import sys

_libc = ctypes.CDLL(None, use_errno=True)

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _MAKE_CHAR, _MAKE_BLOCK, _TRUNCATE = (
    1 << bit for bit in (0, 1, 2, 3, 6, 11, 14)
)
_RIGHTS_OF_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_RIGHTS_IN_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}
_SCOPE_SOCKETS_AND_SIGNALS = 0b11
_ALSO_READABLE = ("/dev/urandom", "/dev/random", "/dev/zero", "/proc/cpuinfo", "/proc/meminfo", "/proc/self")
# joblib, and so scikit-learn, counts the cores by these, and fails on one that exists and cannot be read.
_CPU_QUOTAS = [f"/sys/fs/cgroup/{name}" for name in ("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")]

_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _AND, _RETURN = 0x20, 0x15, 0x35, 0x54, 0x06
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_NUMBER_AT, _ARCHITECTURE_AT, _FIRST_ARGUMENT_AT, _SECOND_ARGUMENT_AT = 0, 4, 16, 24
_X32_CALLS = 0x40000000
_UNIX, _INET, _INET6, _STREAM = 1, 2, 10, 1

_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_Numbers = tuple[int, int | None]  # A system call on each of those.
_SOCKET, _SOCKETPAIR = (41, 198), (53, 199)
_LASTING: dict[str, _Numbers] = {
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
}
_REFUSED: dict[str, _Numbers] = {
    **_LASTING,
    "io_uring_setup": (425, 425),  # It can open sockets.
    "truncate": (76, 45),  # Early Landlock does not see it.
    "shmat": (30, 196),
    "unshare": (272, 97),
}
# Landlock does not guard a file's metadata, and a new session would leave the process group. These calls report
# success and do nothing, because everyday functions such as shutil.copy make them.
_IGNORED: dict[str, _Numbers] = {
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "setxattrat": (463, 463),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "removexattrat": (466, 466),
    "setsid": (112, 157),
    "setpgid": (109, 154),
}


def confine(read: list[str], write: list[str], network: bool) -> None:
    _call("prctl", 38, 1, 0, 0, 0)  # No new privileges.
    _restrict_files(read, write)
    _call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))  # No capabilities, even for root.
    _install(_filter(network))


def refuse_lasting_objects() -> None:
    """Refuses the kernel's keys, queues and shared memory, which would outlast the process that made them."""
    column, _ = _ARCHITECTURES[os.uname().machine]
    refuse = _step(_RETURN, _FAIL | errno.EPERM)
    _call("prctl", 38, 1, 0, 0, 0)
    _install(
        _opening() + b"".join(_when(numbers[column], refuse) for numbers in _LASTING.values()) + _step(_RETURN, _ALLOW)
    )


def _install(program: bytes) -> None:
    buffer = ctypes.create_string_buffer(program)
    _call("prctl", 22, 2, struct.pack("HP", len(program) // 8, ctypes.addressof(buffer)), 0, 0)


def _restrict_files(read: list[str], write: list[str]) -> None:
    version = _call("syscall", _CREATE_RULESET, None, 0, 1)
    every_right = (1 << _RIGHTS_IN_VERSION.get(version, 16)) - 1
    attributes = struct.pack("QQQ", every_right, 0, _SCOPE_SOCKETS_AND_SIGNALS if version >= 6 else 0)
    ruleset = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    quotas = filter(os.path.exists, _CPU_QUOTAS)
    grants = dict.fromkeys([*read, *_ALSO_READABLE, *quotas], _EXECUTE | _READ_FILE | _READ_DIR)
    grants |= dict.fromkeys([*write, os.devnull], every_right & ~(_MAKE_CHAR | _MAKE_BLOCK))
    for path, rights in grants.items():
        descriptor = os.open(path, os.O_PATH)
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _RIGHTS_OF_FILES
        _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def _filter(network: bool) -> bytes:
    """A seccomp program. Landlock's own network rules cover TCP alone, so sockets are refused here."""
    column, _ = _ARCHITECTURES[os.uname().machine]
    refuse = _step(_RETURN, _FAIL | errno.EPERM)
    allow = _step(_RETURN, _ALLOW)

    program = _opening()
    for calls, verdict in ((_REFUSED, refuse), (_IGNORED, _step(_RETURN, _FAIL | 0))):
        program += b"".join(_when(numbers[column], verdict) for numbers in calls.values())
    families = _when(_UNIX, refuse)  # Not "unreachable", since --allow-network would not help.
    families += _when(_INET, allow) + _when(_INET6, allow) if network else b""
    unreachable = _step(_RETURN, _FAIL | errno.ENETUNREACH)
    program += _when(_SOCKET[column], _step(_LOAD, _FIRST_ARGUMENT_AT) + families + unreachable)
    # asyncio needs a stream pair. One end of a datagram pair could be pointed at any socket file.
    kind = _step(_LOAD, _SECOND_ARGUMENT_AT) + _step(_AND, 0xF)
    return program + _when(_SOCKETPAIR[column], kind + _when(_STREAM, allow) + refuse) + allow


def _opening() -> bytes:
    """Refuses the calls of other architectures, whose numbers differ, and loads the call's number."""
    architecture, refuse = _ARCHITECTURES[os.uname().machine][1], _step(_RETURN, _FAIL | errno.EPERM)
    program = _step(_LOAD, _ARCHITECTURE_AT) + _step(_JUMP_IF_EQUAL, architecture, if_true=1) + refuse
    return program + _step(_LOAD, _NUMBER_AT) + _step(_JUMP_IF_AT_LEAST, _X32_CALLS, if_false=1) + refuse


def _step(operation: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, if_true, if_false, value)


def _when(value: int | None, steps: bytes) -> bytes:
    return b"" if value is None else _step(_JUMP_IF_EQUAL, value, if_false=len(steps) // 8) + steps


def _call(name: str, *arguments: int | bytes | None) -> int:
    result: int = getattr(_libc, name)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


if __name__ == "__main__":
    confine(**json.loads(sys.argv[1]))
    os.execv(sys.argv[2], sys.argv[2:])
