"""A run's scripts as one program that runs without ask. It is saved as a script or as a notebook."""

import ast
import builtins
import re
import symtable
import sys
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from chatbot.api.export.readers import helpers_for, readers_of
from chatbot.api.lineage import Lineage
from chatbot.common.source import host_calls_in, imported_modules, load_patterns, parse, replaced
from chatbot.common.text import one_line
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Overrides
from chatbot.data.versions import answers_given
from chatbot.models.graph import ALL_FILES
from chatbot.models.state import RunHead, TaskState
from chatbot.runtime.sandbox.allowlist import WELL_KNOWN
from chatbot.tools.python.loading import files_used

_DRAWS = re.compile(r"\bplt\.|\.plot\b|\bsns\.|\.hist\(")
_STYLE_CHOICES = re.compile(
    r"rot=|rotation=|set_rotation|autofmt_xdate|ticklabel_format|figsize|set_size_inches|loc=|bbox_to_anchor|subplots_adjust|add_axes"
)
_WRITES = re.compile(r"\.(to_\w+|save\w*|write\w*)$|Writer$|Workbook$")
_PACKAGES = {"calamine": "python-calamine", "parquet": "pyarrow", "+psycopg": "psycopg[binary]", "+pymysql": "pymysql"}
_MODULES = ("ast", "copy", "csv", "hashlib", "io", "itertools", "json", "os", "re", "sqlite3", "sys", "warnings")
_IMPORTS = {
    **{rf"{name}\.": f"import {name}" for name in _MODULES},
    r"Callable\[|Iterator\[": "from collections.abc import Callable, Iterator",
    r"(closing|suppress)\(": "from contextlib import closing, contextmanager, redirect_stdout, suppress",
    r"fnmatchcase\(": "from fnmatch import fnmatchcase",
    r"Path\(": "from pathlib import Path",
    r"Any\b": "from typing import Any",
}
_QUERY = """import pandas as pd
import sqlalchemy

url = sqlalchemy.make_url(os.environ["CHATBOT_DB"])
is_postgres = url.drivername.startswith("postgres")
engine = sqlalchemy.create_engine(url.set(drivername="postgresql+psycopg" if is_postgres else "mysql+pymysql"))
with engine.connect().execution_options(no_parameters=True) as connection:
    connection.exec_driver_sql("SET TRANSACTION READ ONLY")
    result = pd.read_sql_query({query!r}, connection)"""


@dataclass(frozen=True)
class Step:
    """One task's code. It leaves its value in `result` if it `has_result`. `head` is the run that it is from."""

    task: TaskState
    head: RunHead
    code: str
    has_result: bool

    @property
    def chart_choices(self) -> str | None:
        """The words of its code by which it chooses a chart's look itself, or None if it draws nothing."""
        return " ".join(_STYLE_CHOICES.findall(self.code)) if _DRAWS.search(self.code) else None


@dataclass(frozen=True)
class Program:
    """`files` has the relative path of each input, and `readers` the code that says how those are read."""

    head: RunHead
    steps: list[Step]
    files: dict[str, str]
    readers: str

    def opening(self, body: str) -> str:
        """The imports, definitions and functions that `body` needs."""
        style = "import matplotlib\n\nset_chart_style(matplotlib)" * any(
            s.chart_choices is not None for s in self.steps
        )
        helpers = helpers_for(f"{style}\n{body}", self.readers)
        used = "\n".join([*helpers, body])
        parts = [
            "\n".join(line for sign, line in _IMPORTS.items() if re.search(rf"(?<![\w.])({sign})", used)),
            f"# The inputs, and where to find each.\nFILES = {self.files!r}" * ("FILES" in used),
            f"# How each input is read.\n{self.readers}" * ("READERS" in used),
            *helpers,
            style,
            "task_results = {}" * ("task_results" in body),
        ]
        return "\n\n\n".join(filter(None, parts))

    def packages(self, code: str) -> list[str]:
        provided = WELL_KNOWN | {module: name for step in self.steps for module, name in step.task.provided.items()}
        modules = [module for step in self.steps for module in imported_modules(step.code)]
        modules += re.findall(r"(?m)^ *import (pandas|duckdb|matplotlib)\b", code)
        names = {provided.get(module, module) for module in modules if module not in sys.stdlib_module_names}
        own = "".join([self.readers, *(step.code for step in self.steps)])
        return sorted(names | {package for sign, package in _PACKAGES.items() if sign in own})


def program_of(head: RunHead, lineage: Lineage, files: Mapping[str, Path], overrides: Overrides) -> Program:
    file_set, tasks = FileSet.of(files, overrides, conventions=head.conventions), list(lineage.tasks.values())
    file_set = file_set.answering(answers_given(head, tasks))
    needed = {need for task in tasks if task.tool != "write_file" for need in task.needs}
    steps = [_step(task, lineage, file_set, is_needed=task.id in needed) for task in tasks if task.tool != "write_file"]
    code = "\n".join(step.code for step in steps)
    patterns = dict.fromkeys([*filter(None, map(_pattern, tasks)), *load_patterns(code)])
    examples = {pattern: names[0] for pattern in patterns if (names := file_set.matching(pattern))}
    in_sets = {name for pattern in examples for name in file_set.matching(pattern) if name not in code}
    named = [name for name in files_used(code, file_set) if name not in in_sets]
    paths = {name: name for name in named}
    for pattern, name in examples.items():
        folder = Path(head.originals.get(name, name).removesuffix(name))
        is_inside = folder.is_relative_to(head.working_folder)
        paths[pattern] = folder.relative_to(head.working_folder).as_posix() if is_inside else "."
    return Program(head, steps, paths, readers_of({name: name for name in named} | examples, code, file_set))


def _pattern(task: TaskState) -> str | None:
    return None if task.source else "*" if task.for_each == ALL_FILES else task.for_each


def _step(task: TaskState, lineage: Lineage, file_set: FileSet, *, is_needed: bool) -> Step:
    head, code = lineage.heads[task.id], _code_of(task, lineage, file_set)
    if code is None:
        work = _work_of_ask(task)
        what = f"task {task.id} ({f'it {work}, which only ask can do; see ask rerun' if work else task.tool})"
        value = (
            f"__import__('pandas').DataFrame({task.result!r})" if task.output.type == "DataFrame" else repr(task.result)
        )
        code, has_result = f"result = earlier_result({what!r}, {value})", True
        code = _commented_out(task.final_code or "") + code if work else code
    else:
        code, has_result = _giving_result(_with_paths(code, file_set), wants_printed=is_needed or bool(task.for_each))
        code = _for_each(task, code, has_result=has_result) if task.for_each else code
        code, has_result = _given_inputs(task, code) + code, has_result or bool(task.for_each)
    if is_needed:
        code += f"\ntask_results[{task.id!r}] = {'result' if has_result else None}"
        code += f"\ntask_results[{task.by_item!r}] = by_item" * ("by_item = " in code)
        # This step may have shadowed a name that the next one needs.
        code += "".join(f"\nglobals().pop({name!r}, None)" for name in sorted(_assigned(code) & set(dir(builtins))))
    return Step(task, head, code, has_result)


def _code_of(task: TaskState, lineage: Lineage, file_set: FileSet) -> str | None:
    """A task's work as Python. None if only ask can do it."""
    if task.tool == "read_file" and not task.needs and not task.for_each:
        return (
            f"result = load({task.input!r})"
            if task.input in file_set.paths and not task.output.profile
            else f"result = Path(path_of({task.input!r})).read_text(errors='replace')"
        )
    if task.final_code is None or lineage.is_lost(task) or _work_of_ask(task):
        return None
    return _QUERY.format(query=task.final_code) if task.tool == "sql" else task.final_code


def _work_of_ask(task: TaskState) -> str:
    """What its script needs ask for, if anything. Run by itself, an edit would write over the user's workbook."""
    if task.output.changes:
        return "edits a workbook"
    calls = host_calls_in(task.final_code or "") if task.tool == "python" else set()
    return f"calls {' and '.join(sorted(calls))}" if calls else ""


def _commented_out(code: str) -> str:
    return "".join(f"# {line}\n" for line in code.splitlines())


def _giving_result(code: str, *, wants_printed: bool) -> tuple[str, bool]:
    """The code with its value in `result`, and whether it has one."""
    tree = parse(code)
    if tree is None or not tree.body or "result" in _assigned(code):
        return code, tree is not None and bool(tree.body)
    last = tree.body[-1]
    if isinstance(last, ast.Expr) and not re.match(r"print\(|plt\.", ast.unparse(last)):
        return replaced(code, [(last, f"result = {ast.get_source_segment(code, last)}")]), True
    if wants_printed and "print(" in code:
        return f"with printed_value() as printed:\n{_indented(code)}\nresult = printed()", True
    return code, False


def _given_inputs(task: TaskState, code: str) -> str:
    names = {task.aliases.get(need, need): need for need in task.needs}
    names |= {f"{name}.by_item": f"{need}.by_item" for name, need in names.items() if f"{name}.by_item" in code}
    given = ", ".join(f"{name!r}: task_results[{need!r}]" for name, need in names.items())
    return f"inputs = copy.deepcopy({{{given}}})\n" if names else ""


def _for_each(task: TaskState, code: str, *, has_result: bool) -> str:
    source = f"inputs[{task.aliases.get(task.source or '', task.source)!r}]"
    code = re.sub(r"(read_\w+|\bopen|\bPath)\(item\b", r"\1(path_of(item)", code) if _pattern(task) else code
    body = f"{code}\nitem_results.append({'result' if has_result else None})"
    if task.items and (task.items.missing or task.items.repairs):  # Some items are known to fail on this script.
        handler = "print(f'{item} failed: {error}', file=sys.stderr)\nitem_results.append(None)"
        body = f"try:\n{_indented(body)}\nexcept Exception as error:\n{_indented(handler)}"
    lines = [
        f"all_items = {f'files_matching({_pattern(task)!r})' if _pattern(task) else f'items_of({source})'}",
        "item_results = []",
        f"for item in all_items:\n{_indented(body)}",
        "by_item = results_by_item(all_items, item_results)",
        "result = item_results",
    ]
    return "\n".join(lines)


def _with_paths(code: str, file_set: FileSet) -> str:
    """The code with `path_of` round each input's name. Writes are left alone, to protect the user's files."""
    nodes = list(ast.walk(parse(code) or ast.Pass()))
    left_alone: set[ast.AST] = {
        node.args[0] for node in nodes if isinstance(node, ast.Call) and node.args and _keeps_its_name(node)
    }
    left_alone |= {part for node in nodes if isinstance(node, ast.JoinedStr) for part in ast.walk(node)}
    left_alone |= {key for node in nodes if isinstance(node, ast.Dict) for key in node.keys if key}
    names = [node for node in nodes if isinstance(node, ast.Constant) and node not in left_alone]
    return replaced(code, [(node, f"path_of({node.value!r})") for node in names if node.value in file_set.paths])


def _keeps_its_name(call: ast.Call) -> bool:
    function, others = ast.unparse(call.func), " ".join(map(ast.unparse, [*call.args[1:], *call.keywords]))
    is_write = bool(_WRITES.search(function) or (function.endswith("open") and re.match(r"(mode=)?'[wax]", others)))
    return is_write or function in ("load", "tables", "path_of", "print")


def _assigned(code: str) -> set[str]:
    symbols = symtable.symtable(code, "script", "exec").get_symbols() if parse(code) else []
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_declared_global()}


def _indented(code: str) -> str:
    has_long_text = re.search("\"\"\"|'''", code)  # Indenting would change it.
    return textwrap.indent(ast.unparse(tree) if has_long_text and (tree := parse(code)) else code, "    ")


def comment(text: str) -> str:
    return f"# {one_line(text, 300)}\n" if text else ""
