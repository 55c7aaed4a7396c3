"""A task's script as a file that runs by itself, without ask."""

import ast
import builtins
import re
import symtable
import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path

from chatbot.api.export.readers import readers_for
from chatbot.common.source import imported_modules, parse, replaced
from chatbot.common.text import one_line
from chatbot.data.file_set import FileSet
from chatbot.models.state import RunHead, TaskState
from chatbot.tools.sandbox.allowlist import WELL_KNOWN

_ENGINES = {"+psycopg": "psycopg[binary]", "+pymysql": "pymysql"}
_ENGINES |= {"engine='calamine'": "python-calamine", "'calamine'\"": "python-calamine", "read_parquet": "pyarrow"}
_IMPORTS = {name: f"import {name}" for name in ("copy", "csv", "functools", "io", "json", "os", "sqlite3")}
_IMPORTS["pd"] = "import pandas as pd"
_QUERY = """import sqlalchemy

url = sqlalchemy.make_url(os.environ["CHATBOT_DB"])
is_postgres = url.drivername.startswith("postgres")
engine = sqlalchemy.create_engine(url.set(drivername="postgresql+psycopg" if is_postgres else "mysql+pymysql"))
with engine.connect().execution_options(no_parameters=True) as connection:
    connection.exec_driver_sql("SET TRANSACTION READ ONLY")
    result = pd.read_sql_query({query!r}, connection)"""
_SAVE_FIGURES = """for number in plt.get_fignums():
    plt.figure(number).savefig(f"figure-{number}.png", dpi=120, bbox_inches="tight")"""


def standalone(head: RunHead, tasks: list[TaskState], target: TaskState, file_set: FileSet) -> str:
    """A script that gives the target's result. It includes its needs' scripts, or failing that their values."""
    tasks, target = list(map(_as_python, tasks)), _as_python(target)
    steps, files = _steps({task.id: task for task in tasks if not task.item}, target, {}), file_set.paths
    code = "\n\n".join(
        _each(task, tasks, files) if task.for_each and task is target else _step(task, files, is_last=task is target)
        for task in steps.values()
    )
    opening = ["task_results = {}" if len(steps) > 1 else "", readers_for(code, file_set)]
    ending = [
        f"import matplotlib.pyplot as plt\n\n{_SAVE_FIGURES}" if re.search(r"\bplt\.|\.plot\b|\bsns\.", code) else ""
    ]
    body = "\n\n".join(filter(None, [*opening, code, *ending]))
    imports = "".join(f"{line}\n" for name, line in _IMPORTS.items() if re.search(rf"\b{name}\.", body))
    return f"{_comment(head.question or target.input)}{_dependencies(imports + body, steps)}{imports}\n{body}\n"


def _as_python(task: TaskState) -> TaskState:
    """A query of a database server as a script, which takes the server's URL from the environment."""
    if task.tool != "sql" or task.final_code is None:
        return task
    return task.model_copy(update={"final_code": _QUERY.format(query=task.final_code)})


def _steps(tasks: Mapping[str, TaskState], task: TaskState, found: dict[str, TaskState]) -> dict[str, TaskState]:
    for need in task.needs:
        if need not in found and _can_run_again(tasks[need]):
            _steps(tasks, tasks[need], found)
        found.setdefault(need, tasks[need])
    found[task.id] = task
    return found


def _can_run_again(task: TaskState) -> bool:
    """Whether its script can be exported: not if it only printed its value, has items, or is from an earlier turn."""
    tree = None if task.for_each else parse(task.final_code or "")
    has_its_inputs = task.needs or "inputs" not in (task.final_code or "")
    return bool(
        tree and tree.body and has_its_inputs and ("result" in _globals(tree) or _last_value(tree) or task.files)
    )


def _last_value(tree: ast.Module) -> ast.stmt | None:
    last = tree.body[-1] if tree.body else None
    return last if isinstance(last, ast.Expr) and not re.match(r"print\(|plt\.", ast.unparse(last)) else None


def _step(task: TaskState, files: Mapping[str, Path], *, is_last: bool) -> str:
    if not is_last and not _can_run_again(task):
        value = (
            f"pd.{task.result_type}({task.result!r})"
            if task.result_type in ("DataFrame", "Series")
            else repr(task.result)
        )
        by_item = task.results_by_item
        names = f"\ntask_results[{task.by_item!r}] = {by_item!r}" if by_item else ""
        return f"{_comment(f'What task {task.id} gave: {task.input}')}task_results[{task.id!r}] = {value}{names}"
    code = task.final_code or ""
    if (tree := parse(code)) is None:
        return code
    code = _with_paths(code, tree, files)
    has_result = "result" in _globals(tree)
    if not has_result and (last := _last_value(parse(code) or tree)):
        code, has_result = replaced(code, [(last, f"result = {ast.get_source_segment(code, last)}")]), True
    if task.needs:
        needs = [*task.needs, *(name for need in task.needs if (name := f"{need}.by_item") in code)]
        code = f"inputs = {{need: copy.deepcopy(task_results[need]) for need in {needs!r}}}\n{code}"
    if is_last:
        return f"{code}\nprint(result)" if has_result and "print(" not in code else code
    heading = _comment(f"Task {task.id}: {task.input}")
    code = f"{heading}{code}\ntask_results[{task.id!r}] = {'result' if has_result else None}"
    # This step may have shadowed a built-in that the next one needs.
    return code + "".join(f"\nglobals().pop({name!r}, None)" for name in sorted(_globals(tree) & set(dir(builtins))))


def _each(task: TaskState, tasks: list[TaskState], files: Mapping[str, Path]) -> str:
    """The code of a `for_each` task: a loop over the items on which its script succeeded."""
    own = [other for other in tasks if other.item and other.item.of == task.id and not other.dropped]
    worked = {version for version in task.shared.versions if version != task.final_code}
    items = [o.item.value for o in own if o.item and o.status == "succeeded" and o.final_code not in worked]
    code = re.sub(r"(read_\w+|\bopen)\(item\b", r"\1(paths.get(item, item)", task.final_code or "")
    paths = {item: str(files[item]) for item in items if isinstance(item, str) and item in files}
    body = _step(task.model_copy(update={"final_code": code}), files, is_last=True).removesuffix("\nprint(result)")
    body = ast.unparse(tree) if (tree := parse(body)) and re.search("\"\"\"|'''", body) else body
    left_out = len(own) - len(items)
    lines = [
        f"# {left_out} of the items failed, or ran another version of this script." if left_out else "",
        f"paths = {paths!r}" if "paths.get" in code else "",
        f"for item in {items!r}:",
        textwrap.indent(body, "    "),
        "    print(item, result)" if re.search(r"\bresult\b", body) else "",
    ]
    return "\n".join(filter(None, lines))


def _globals(tree: ast.Module) -> set[str]:
    table = symtable.symtable(ast.unparse(tree), "script", "exec")
    return {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned() or symbol.is_declared_global()}


def _with_paths(code: str, tree: ast.Module, files: Mapping[str, Path]) -> str:
    """The code with full paths where it reads a file. Writes are left alone, to protect the user's files."""
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args]
    reads = [call for call in calls if re.search(r"(read_\w+|loadtxt|PdfReader)$", ast.unparse(call.func))]
    reads += [
        call
        for call in calls
        if re.fullmatch(r"""(\w+\.)?open\('[^']*'(, (mode=)?'r[bt]?')?(, (?!mode)\w+=.*)?\)""", ast.unparse(call))
    ]
    names = [(call.args[0], getattr(call.args[0], "value", None)) for call in reads]
    return replaced(
        code, [(node, repr(str(files[name]))) for node, name in names if isinstance(name, str) and name in files]
    )


def _dependencies(code: str, steps: Mapping[str, TaskState]) -> str:
    """The script's dependencies as a PEP 723 header, so that `uv run` installs them."""
    provided = WELL_KNOWN | {module: package for task in steps.values() for module, package in task.provided.items()}
    names = {provided.get(module, module) for module in imported_modules(code) if module not in sys.stdlib_module_names}
    names |= {package for sign, package in _ENGINES.items() if sign in code}
    return f"# /// script\n# dependencies = {sorted(names)!r}\n# ///\n" if names else ""


def _comment(text: str) -> str:
    return f"# {one_line(text, 110)}\n" if text else ""
