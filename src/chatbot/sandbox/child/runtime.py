"""Runs the script in `job.json` as `__main__`, and writes what came of it to `report.json`."""

import _thread
import ast
import gc
import importlib
import json
import linecache
import os
import sys
import time
import types
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import crash, figures, prompting, tables, values


def main(scratch: Path, gate: int, ahead: list[str]) -> None:
    """The job is there once a byte comes through the gate."""
    for name in ahead:
        with suppress(Exception):  # The script will meet the same fault, and report it.
            importlib.import_module(name)
    gc.freeze()  # Or most of the time to exit goes on collecting these.
    if not os.read(gate, 1):
        return
    os.close(gate)
    job = json.loads((scratch / "job.json").read_bytes())
    sys.set_int_max_str_digits(0)
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream:
            stream.reconfigure(errors="replace")
    sys.argv = [crash.SCRIPT]
    sys.path.append(str(Path.cwd()))
    prompting.connect()
    gallery = figures.watch(Path.cwd())
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    scope, pid = vars(module), os.getpid()
    _thread.start_new_thread(_note_if_stuck, (job, scope, _thread.get_ident(), scratch / "stuck.json"))
    try:
        inputs = values.Inputs({name: values.restore(**given) for name, given in job["inputs"].items()})
        scope.update(inputs=inputs, load=tables.loader(job["loadable"]), __file__=crash.SCRIPT)
        scope.update({"item": values.restore(**job["item"])} if job["item"] else {})
        result = _run(job["code"], scope, job["lenient"])
        gallery.save_open_figures()
        if result is None or figures.is_drawing(result):
            result = gallery.plotted_values() if job["lenient"] else None
        report = values.describe(result, scratch / "value.pickle")
    except BaseException as error:
        report = {"crash": crash.describe(error, job["code"], scope)}
    if os.getpid() == pid:  # Not a fork that fell off the script's end.
        _write(report, scratch / "report.json")


def _note_if_stuck(job: dict[str, Any], scope: dict[str, Any], thread: int, path: Path) -> None:
    """A script that runs out of time is killed, so where it stands is noted shortly before."""
    time.sleep(job["seconds"] * 0.7)
    with suppress(Exception):
        report = {"crash": crash.describe_stuck(sys._current_frames().get(thread), job["code"], scope)}
        path.write_text(json.dumps(report))


def _run(code: str, scope: dict[str, Any], lenient: bool) -> object:
    """Gives `result`, else the value of the last expression."""
    linecache.cache[crash.SCRIPT] = (len(code), None, code.splitlines(keepends=True), crash.SCRIPT)
    tree = ast.parse(code, crash.SCRIPT)
    printed = _only_name_printed(tree) if lenient else None
    last = tree.body[-1] if tree.body else None
    value = None
    try:
        if isinstance(last, ast.Expr):
            tree.body.pop()
        exec(compile(tree, crash.SCRIPT, "exec"), scope)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), crash.SCRIPT, "eval"), scope)
    except SystemExit as request:
        if request.code not in (None, 0):
            raise
    return next((v for v in (scope.get("result"), value, scope.get(printed or "")) if v is not None), None)


def _only_name_printed(tree: ast.Module) -> str | None:
    """`total`, if the script's one print is its last line and reads like `print("The sum is", total)`."""
    prints = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and ast.unparse(node.func) == "print"]
    if len(prints) != 1 or getattr(tree.body[-1], "value", None) is not prints[0]:
        return None
    parts = [part for a in prints[0].args for part in (a.values if isinstance(a, ast.JoinedStr) else [a])]
    shown = [part for part in parts if not isinstance(part, ast.Constant)]
    if len(shown) == 1 and isinstance(shown[0], ast.FormattedValue) and shown[0].format_spec is None:
        shown = [shown[0].value]
    return shown[0].id if len(shown) == 1 and isinstance(shown[0], ast.Name) else None


def _write(report: dict[str, Any], path: Path) -> None:
    try:
        path.write_text(json.dumps(report, ensure_ascii=False), errors="replace")
    except OSError as error:
        with suppress(OSError):
            print(f"ask: cannot write the result: {error}", file=sys.stderr)
        os._exit(1)
