"""Runs the script in `job.json` as `__main__`, and writes what came of it to `report.json`.

A job that is a cell leaves the process alive, with its variables, for the next. Its code is that of all the cells so
far, and `cell_line` is where the new one starts.
"""

import _thread
import ast
import functools
import gc
import importlib
import io
import itertools
import json
import linecache
import os
import sys
import time
import types
from contextlib import nullcontext, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from . import (
    calls,
    crash,
    csv_quoting,
    dependence,
    evidence,
    hooks,
    plots,
    prompting,
    queries,
    shapes,
    tables,
    values,
    workbooks,
)


def main() -> None:
    """Arguments: the scratch folder, the gate, "fork" or "once", and the modules to import ahead."""
    scratch, gate, mode, *ahead = sys.argv[1:]
    _serve(Path(scratch), int(gate), mode == "fork", ahead)


def _serve(scratch: Path, gate: int, forks: bool, ahead: list[str]) -> None:
    """Serves jobs. A byte on the `gate` descriptor announces a job, and a byte sent back says that a cell has ended."""
    gc.disable()  # Imports make many objects, and next to no garbage.
    dependence.install()
    csv_quoting.mend()
    for name in ahead:
        with suppress(Exception):  # The script will meet the same fault, and report it.
            importlib.import_module(name)
    gc.freeze()  # Or most of the time to exit goes on collecting these.
    gc.enable()
    os.set_inheritable(gate, False)
    if forks:
        from . import forking

        forking.serve_forks(gate, lambda: _run_one(scratch))
    interpreter, pid = None, os.getpid()
    while os.read(gate, 1):
        job = json.loads((scratch / "job.json").read_bytes())
        if job["cell_line"] is None:
            os.close(gate)
        interpreter = interpreter or _Interpreter(scratch, job)
        report = interpreter.run(job)
        if os.getpid() != pid:  # A fork that fell off the script's end.
            return
        _write(report, scratch / "report.json")
        if job["cell_line"] is None:
            return
        os.write(gate, b"!")


def _run_one(scratch: Path) -> None:
    job, pid = json.loads((scratch / "job.json").read_bytes()), os.getpid()
    report = _Interpreter(scratch, job).run(job)
    if os.getpid() == pid:
        _write(report, scratch / "report.json")


class _Interpreter:
    def __init__(self, scratch: Path, job: dict[str, Any]) -> None:
        sys.set_int_max_str_digits(0)
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream:
                stream.reconfigure(errors="replace")
        sys.argv = [crash.SCRIPT]
        sys.path.append(str(Path.cwd()))
        prompting.connect()
        calls.connect()
        self._scratch = scratch
        self._plots = plots.watch(Path.cwd(), lambda: self._observer.code)
        self._known: dict[str, Any] = {}
        self._observer = evidence.Observer(job["code"], self._known, tables.loader(self._known))
        self._lines_done = 0
        self._job: dict[str, Any] | None = None
        module = sys.modules["__main__"] = types.ModuleType("__main__")
        self._scope = vars(module)
        self._observer.start(job["files"])
        self._record = dependence.begin(job["files"])
        self._workbooks = workbooks.Recorder()
        if job["cell_line"] is not None:
            hooks.when_imported("pandas", _print_tables_whole)

    def run(self, job: dict[str, Any]) -> dict[str, Any]:
        self._job, self._observer.code = job, job["code"]
        self._known.update(job["loadable"])
        if any(table["reader"] == "duckdb" for entry in self._known.values() for table in entry.get("tables", ())):
            self._record.add("unseen")  # A view may call now() or random().
        linecache.cache[crash.SCRIPT] = (len(job["code"]), None, job["code"].splitlines(keepends=True), crash.SCRIPT)
        _thread.start_new_thread(self._note_if_stuck, (job, _thread.get_ident()))
        try:
            if not self._lines_done:
                self._give_names(job)
            report = self._run_script(job) if job["cell_line"] is None else self._run_cell(job)
        except BaseException as error:
            report = {"crash": crash.describe(error, job["code"], self._scope)}
        self._job = None
        recorded = self._observer.report() | self._record.report() | {"workbooks": self._workbooks.saved}
        return report | recorded | {"lines_done": self._lines_done}

    def _give_names(self, job: dict[str, Any]) -> None:
        inputs = values.Inputs({name: values.restore(**given) for name, given in job["inputs"].items()})
        sql = queries.querier(self._known, inputs, self._observer, self._record)
        on_read = functools.partial(self._observer.note_read, by="load")
        load = self._observer.counting(tables.loader(self._known, on_read))
        every_table = self._observer.counting(tables.lister(self._known, on_read))
        self._scope.update(inputs=inputs, load=load, tables=every_table, sql=sql, __file__=crash.SCRIPT)
        self._scope.update(fetch=calls.fetch, search=calls.search, find=calls.find)
        self._scope.update({"item": values.restore(**job["item"])} if job["item"] else {})

    def _run_script(self, job: dict[str, Any]) -> dict[str, Any]:
        """Runs a whole script. Its result is `result`, or else the value of the last expression."""
        tree, value = ast.parse(job["code"], crash.SCRIPT), None
        printed = _only_name_printed(tree) if job["lenient"] else None
        try:
            value = self._execute(tree.body)
        except SystemExit as request:
            if request.code not in (None, 0):
                raise
        given = (self._scope.get("result"), value, self._scope.get(printed or ""))
        result = next((one for one in given if one is not None), None)
        self._plots.save_open_figures()
        is_drawing = result is None or plots.is_drawing(result)
        if is_drawing:
            result = self._plots.plotted_values() if job["lenient"] else None
        report = values.describe(result, self._scratch / "value.pickle")
        if self._plots.missing_letters:
            self._record.add("unseen")  # Once a font is installed, a rerun must draw it again.
        report |= {"is_drawing": is_drawing, "missing_letters": self._plots.missing_letters}
        return report | shapes.describe(report.get("result"), tree, self._observer)

    def _run_cell(self, job: dict[str, Any]) -> dict[str, Any]:
        """Runs a cell, and prints its last value. Earlier cells that this process lacks are replayed silently."""
        value = None
        statements = ast.parse(job["code"], crash.SCRIPT).body
        for statement, following in itertools.zip_longest(statements, statements[1:]):
            if statement.lineno > job["lines_done"]:
                with redirect_stdout(io.StringIO()) if statement.lineno < job["cell_line"] else nullcontext():
                    value = self._execute([statement])
                if following is None or following.lineno > (statement.end_lineno or 0):  # No `;` joins the two.
                    self._lines_done = statement.end_lineno or 0
        if value is not None:
            print(value)
        return {}

    def _execute(self, statements: list[ast.stmt]) -> object:
        last = statements[-1] if statements else None
        body = statements[:-1] if isinstance(last, ast.Expr) else statements
        exec(compile(ast.Module(body, []), crash.SCRIPT, "exec"), self._scope)
        if isinstance(last, ast.Expr):
            return eval(compile(ast.Expression(last.value), crash.SCRIPT, "eval"), self._scope)
        return None

    def _note_if_stuck(self, job: dict[str, Any], thread: int) -> None:
        """Records the current line shortly before the time limit, when the script will be killed."""
        time.sleep(job["seconds"] * 0.7)
        with suppress(Exception):
            if self._job is job:
                stuck = crash.describe_stuck(sys._current_frames().get(thread), job["code"], self._scope)
                (self._scratch / "stuck.json").write_text(json.dumps({"crash": stuck}))


def _print_tables_whole(pd: Any) -> None:
    for option, value in {"max_columns": 100, "width": 250, "max_rows": 100, "max_colwidth": 200}.items():
        pd.set_option(f"display.{option}", value)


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
