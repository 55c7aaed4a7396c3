"""Records, as a script runs, what its result may depend on: its files, the clock, chance, a server or the user.

It errs on one side only. Whatever it cannot watch, such as another program, is recorded as "unseen".
"""

import datetime
import functools
import gc
import os
import pickle
import pkgutil
import random
import sys
import time
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import crash, hooks

_CLOCKS = [
    *("time", "monotonic", "perf_counter", "process_time", "thread_time", "clock_gettime"),
    *("time_ns", "monotonic_ns", "perf_counter_ns", "process_time_ns", "thread_time_ns", "clock_gettime_ns"),
]
# These read the clock only if they get fewer arguments than this.
_CLOCKS_BY_DEFAULT = {"localtime": 1, "gmtime": 1, "ctime": 1, "asctime": 1, "strftime": 2}
_USE_OF_EVENT = {
    **dict.fromkeys(("socket.connect", "socket.sendto", "socket.getaddrinfo"), "server"),
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn"), "unseen"),
    **dict.fromkeys(("ctypes.dlopen", "ctypes.dlsym"), "unseen"),
    "builtins.input": "user",
}
# The packages that reach the clock and chance only in the ways that are watched here.
_WATCHED = {
    *("numpy", "pandas", "dateutil", "pytz", "tzdata", "six", "pyarrow", "duckdb", "_duckdb", "python_calamine"),
    *("matplotlib", "mpl_toolkits", "PIL", "cycler", "kiwisolver", "pyparsing", "packaging", "contourpy", "fontTools"),
    *("openpyxl", "et_xmlfile", "defusedxml", "scipy", "seaborn", "cloudpickle", "typing_extensions"),
}
# What a library does for these is no part of a result. `queries.py` reports on each query itself.
_HELPERS = {str(Path(__file__).with_name(f"{name}.py")) for name in ("reading", "queries", "plots", "values")}


class Record:
    """What one script has depended on so far."""

    def __init__(self, files: list[str]) -> None:
        self._uses: set[str] = set()
        self._folder = str(Path.cwd())
        self._files = files
        self._touched: set[str] = set()
        self._has_listed = False
        self._modules = set(sys.modules)
        self._generators: list[tuple[Callable[[], Any], Any]] = []
        self._watch_generator(random.getstate)
        hooks.when_imported(
            "numpy.random", lambda module: self._watch_generator(lambda: pickle.dumps(module.get_state()))
        )

    def report(self) -> dict[str, list[str]]:
        if any(state() != first for state, first in self._generators):
            self._uses.add("chance")
        for name in sys.modules.keys() - self._modules:
            members = getattr(sys.modules[name], "__dict__", {})
            is_installed = "site-packages" in str(members.get("__file__"))
            if is_installed and str(members.get("__name__")).partition(".")[0] not in _WATCHED:
                self._uses.add("unseen")
        files = [name for name in self._files if self._has_listed or name.rpartition("/")[2] in self._touched]
        return {"uses": sorted(self._uses), "files_touched": files}

    def add(self, use: str) -> None:
        self._uses.add(use)

    def add_if_for_script(self, use: str) -> None:
        """A library that reads the clock or draws a name, as many do for their own ends, counts as "unseen"."""
        callers = None if use in self._uses else self._callers_for_script()
        if callers is not None:
            is_by_library = use in ("clock", "chance") and any("site-packages" in file for file in callers)
            self._uses.add("unseen" if is_by_library else use)

    def touch(self, path: object) -> None:
        """Notes a file that is opened or measured. It goes by the last part of the path, to miss no way of spelling."""
        if isinstance(path, str | bytes | os.PathLike):
            name = os.fsdecode(path)
            self._touched.add(name.rpartition("/")[2])
            if name.startswith(("/dev/", "/proc/")) and name != os.devnull:
                self.add_if_for_script("unseen")

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self.touch(arguments[0])
        elif event == "os.scandir":  # Its entries know their files' sizes.
            self._has_listed |= self._callers_for_script() is not None
        elif event == "sqlite3.connect":  # A query or a view may call random() or date('now').
            self.add("unseen")
        elif event == "exec" and self._is_scripts_own(arguments[0]) and _names_the_present(arguments[0]):
            self.add("clock")
        elif event in _USE_OF_EVENT:
            self.add_if_for_script(_USE_OF_EVENT[event])

    def _watch_generator(self, state: Callable[[], Any]) -> None:
        self._generators.append((state, state()))

    def _is_scripts_own(self, code: object) -> bool:
        return isinstance(code, types.CodeType) and code.co_filename.startswith((crash.SCRIPT, self._folder, "<string"))

    def _callers_for_script(self) -> list[str] | None:
        """The files through which the script made the current call. None if it is for a helper, or for an import."""
        callers: list[str] = []
        frame: types.FrameType | None = sys._getframe(1)
        while frame:
            file = frame.f_code.co_filename
            if file == crash.SCRIPT or file.startswith(self._folder):
                break
            if file in _HELPERS or file.startswith("<frozen importlib"):
                return None
            callers += [] if file == __file__ else [file]
            frame = frame.f_back
        return callers


_records: list[Record] = []
"""The record of this process's script, once that has begun."""


def begin(files: list[str]) -> Record:
    record = Record(files)
    _records.append(record)
    sys.addaudithook(record.audit)
    return record


def install() -> None:
    """Wraps the functions that raise no audit event. Call it before a library can take its own references to them."""
    for name in _CLOCKS:
        _watch(time, name, _noting("clock"))
    for name, enough in _CLOCKS_BY_DEFAULT.items():
        _watch(time, name, functools.partial(_note_default_time, enough))
    for module, name in ((os, "urandom"), (os, "getrandom"), (random, "_urandom")):
        _watch(module, name, _noting("chance"))
    for name in ("stat", "lstat"):
        _watch(os, name, lambda record, arguments: record.touch(next(iter(arguments), None)))
    _watch(os, "times", _noting("clock"))
    _watch_dates()
    _watch_seeding()
    hooks.when_imported("uuid", lambda module: _watch(module, "uuid1", _noting("clock")))
    hooks.when_imported("pyarrow.compute", lambda module: _watch(module, "random", _noting("chance")))
    hooks.when_imported("duckdb", lambda module: setattr(module, "__class__", _UnseenModule))


_Note = Callable[[Record, tuple[Any, ...]], None]


class _Watched:
    """A function whose calls are noted. Like a built-in one, it does not become a method when a class holds it."""

    def __init__(self, function: Callable[..., Any], note: _Note) -> None:
        functools.update_wrapper(self, function)
        self._function, self._note = function, note

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        for record in _records:
            self._note(record, arguments)
        return self._function(*arguments, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"{self._function.__module__}:{self._function.__name__}",)


class _UnseenModule(types.ModuleType):
    """DuckDB's queries are parsed only if they go through `sql`."""

    def __getattribute__(self, name: str) -> Any:
        if not name.startswith("__"):
            _note("unseen")
        return super().__getattribute__(name)


def _watch(module: types.ModuleType, name: str, note: _Note) -> None:
    if function := getattr(module, name, None):
        watched = _Watched(function, note)
        setattr(module, name, watched)
        for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if function in abilities:
                abilities.add(watched)


def _note(use: str) -> None:
    for record in _records:
        record.add_if_for_script(use)


def _noting(use: str) -> _Note:
    return lambda record, arguments: record.add_if_for_script(use)


def _note_default_time(enough: int, record: Record, arguments: tuple[Any, ...]) -> None:
    if sum(argument is not None for argument in arguments) < enough:
        record.add_if_for_script("clock")


def _watch_dates() -> None:
    """These classes are built in, so their methods can be replaced only through the dicts behind them."""
    import ctypes

    def watched(method: Any) -> Any:
        @functools.wraps(method)
        def call(cls: type, *arguments: Any, **options: Any) -> Any:
            _note("clock")
            return method(cls, *arguments, **options)

        return classmethod(call)

    for cls, name in ((datetime.datetime, "now"), (datetime.datetime, "utcnow"), (datetime.date, "today")):
        members = gc.get_referents(vars(cls))[0]
        members[name] = watched(members[name])
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(cls))


def _watch_seeding() -> None:
    """A generator that is given no seed takes one from the system, without `os.urandom`."""
    seed = random.Random.seed

    @functools.wraps(seed)
    def watched(self: random.Random, a: Any = None, version: int = 2) -> None:
        if a is None:
            _note("chance")
        seed(self, a, version)

    random.Random.seed = watched  # type: ignore[method-assign]


def _names_the_present(code: types.CodeType) -> bool:
    """numpy reads the clock for these two words, in C, where it cannot be watched."""
    return any(map(_is_the_present, code.co_consts))


def _is_the_present(constant: object) -> bool:
    if isinstance(constant, types.CodeType):
        return _names_the_present(constant)
    if isinstance(constant, tuple):
        return any(map(_is_the_present, constant))
    return isinstance(constant, str) and constant.lower() in ("now", "today")
