"""Rules for missing names: forgotten imports, and misspelled columns, keys and files."""

import ast
import builtins
import re
import sys
from pathlib import PurePosixPath

from chatbot.common.source import bound_names
from chatbot.tools.python.rules.fault import Fault, Fix

_ALIASES = {
    "np": "numpy",
    "pd": "pandas",
    "plt": "matplotlib.pyplot",
    "sns": "seaborn",
    "nx": "networkx",
    "sm": "statsmodels.api",
    "px": "plotly.express",
}
_MEMBERS = {
    "math": "sqrt isqrt pi floor ceil factorial gcd lcm comb log log2 log10 exp sin cos tan radians hypot prod",
    "collections": "Counter defaultdict deque namedtuple OrderedDict",
    "datetime": "timedelta timezone",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "functools": "reduce lru_cache partial",
    "io": "StringIO BytesIO",
    "itertools": "combinations permutations accumulate",
    "pathlib": "Path",
    "typing": "Any Dict List Optional Tuple",
    "scipy.stats": "pearsonr spearmanr shapiro normaltest kstest zscore skew kurtosis ttest_ind f_oneway linregress",
    "sklearn.linear_model": "LinearRegression LogisticRegression",
    "sklearn.metrics": "accuracy_score mean_absolute_error mean_squared_error r2_score",
    "sklearn.model_selection": "train_test_split",
    "sklearn.preprocessing": "LabelEncoder MinMaxScaler StandardScaler",
}
_HOME_OF = {name: module for module, names in _MEMBERS.items() for name in names.split()}
_MODULES = {*sys.stdlib_module_names, "numpy", "pandas", "scipy", "sympy", "matplotlib"}
_OTHER_LANGUAGES = {"true": "True", "false": "False", "null": "None", "xrange": "range", "raw_input": "input"}
_SHORTEST_TYPO = 8
_OF_DATETIME_CLASS = ("now", "strptime", "fromisoformat", "fromtimestamp", "today", "combine")


def add_imports(fault: Fault) -> Fix | None:
    undefined = _undefined(fault)
    imports = {name: line for name in undefined if (line := _import_for(name, fault.tree))}
    if not imports.keys() & fault.crash.near.keys():
        return None
    body = fault.tree.body
    first = next(node for node in body if not _must_come_first(node))
    place = min(node.lineno for node in [first, *getattr(first, "decorator_list", [])]) - 1
    lines = fault.code.split("\n")
    return Fix("\n".join([*lines[:place], *imports.values(), *lines[place:]]), f"added {'; '.join(imports.values())}")


def respell_variables(fault: Fault) -> Fix | None:
    undefined = _undefined(fault)
    meant = _OTHER_LANGUAGES | (_typos(fault) | _other_spellings(fault) if fault.crash.type == "NameError" else {})
    meant = {name: meant[name] for name in undefined if name in meant}
    if not meant.keys() & fault.crash.near.keys():
        return None
    nodes = [node for node in ast.walk(fault.tree) if isinstance(node, ast.Name) and node.id in meant]
    return fault.exchanging([(node, meant[node.id]) for node in nodes], _saying(meant))


def respell_texts(fault: Fault) -> Fix | None:
    """Corrects the spelling of keys and file names. Values that are compared or stored are data, and stay."""
    if fault.crash.type == "NameError" or not (meant := _other_spellings(fault)):
        return None
    nodes = list(ast.walk(fault.tree))
    if fault.crash.type == "AttributeError":
        used = [n for n in nodes if isinstance(n, ast.Attribute) and meant.get(n.attr, "").isidentifier()]
        return fault.exchanging([(n, f"{fault.text(n.value)}.{meant[n.attr]}") for n in used], _saying(meant))
    stored = {key for node in nodes if isinstance(node, ast.Dict) for key in node.keys}
    stored |= {node.slice for node in nodes if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)}
    compared = {part for node in nodes if isinstance(node, ast.Compare) for part in (node.left, *node.comparators)}
    texts = [n for n in nodes if isinstance(n, ast.Constant) and n.value in meant and n not in compared]
    if stored.intersection(texts):
        texts = [node for node in texts if node in fault.nodes_on_line]
    quoted = [(node, meant[str(node.value)]) for node in texts]
    return fault.exchanging([(n, _in_quotes(text, fault.text(n)[-1])) for n, text in quoted], _saying(meant))


def reach_into_datetime(fault: Fault) -> Fix | None:
    """Fixes confusion between the `datetime` module and the class of the same name."""
    attributes = [
        n for n in ast.walk(fault.tree) if isinstance(n, ast.Attribute) and ast.unparse(n.value) == "datetime"
    ]
    if re.match(r"module 'datetime' has no attribute", fault.crash.message):
        used = [node for node in attributes if node.attr in _OF_DATETIME_CLASS]
        return fault.exchanging([(n, f"datetime.datetime.{n.attr}") for n in used], "used the datetime class")
    if fault.crash.message == "type object 'datetime.datetime' has no attribute 'datetime'":
        return fault.exchanging(
            [(n, "datetime") for n in attributes if n.attr == "datetime"], "used the datetime class"
        )
    return None


def _undefined(fault: Fault) -> list[str]:
    known = bound_names(fault.tree) | {*dir(builtins), "inputs", "load", "tables", "sql", "fetch", "search", "find"}
    used = [node.id for node in ast.walk(fault.tree) if isinstance(node, ast.Name) and node.id not in known]
    return list(dict.fromkeys(used)) if fault.crash.type == "NameError" else []


def _import_for(name: str, tree: ast.Module) -> str | None:
    nodes = list(ast.walk(tree))
    attributes = {n.attr for n in nodes if isinstance(n, ast.Attribute) and ast.unparse(n.value) == name}
    if name == "datetime" and (not attributes or attributes & set(_OF_DATETIME_CLASS)):
        return "from datetime import datetime"
    if name == "stats" and attributes & set(_MEMBERS["scipy.stats"].split()):
        return "from scipy import stats"
    if name in _ALIASES and attributes:
        return f"import {_ALIASES[name]} as {name}"
    if name in _MODULES and attributes:
        return f"import {name}"
    is_called = any(isinstance(n, ast.Call) and ast.unparse(n.func) == name for n in nodes)
    if name in _HOME_OF and (is_called or name == "pi" or name[0].isupper() or name in ("lru_cache", "timezone")):
        return f"from {_HOME_OF[name]} import {name}"
    return None


def _must_come_first(node: ast.stmt) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or (isinstance(node, ast.ImportFrom) and node.module == "__future__")


def _other_spellings(fault: Fault) -> dict[str, str]:
    """Where exactly one real name differs from a missing one only in case, spacing or folder."""

    def letters(name: str) -> str:
        name = PurePosixPath(name.replace("\\", "/")).name if fault.crash.type == "FileNotFoundError" else name
        return re.sub(r"(?<=[^\W\d])[\s_-]+(?=\w)", "", name.strip().casefold())

    def fits(name: str, real: str) -> bool:
        # 2024/sales.csv is not 2023/sales.csv.
        is_elsewhere = "/" in name and "/" in real and not name.casefold().endswith(real.casefold())
        return letters(real) == letters(name) and not is_elsewhere

    alike = {name: [real for real in near if fits(name, real)] for name, near in fault.crash.near.items()}
    # `x` and `X` are commonly two things.
    return {name: found[0] for name, found in alike.items() if len(found) == 1 and len(name) > 1}


def _typos(fault: Fault) -> dict[str, str]:
    """Where a long name lacks one inner letter of a variable that is set, and otherwise never used."""
    used = {node.id for node in ast.walk(fault.tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    return {
        name: real
        for name, near in fault.crash.near.items()
        for real in near[:1]
        if len(name) >= _SHORTEST_TYPO and real not in used
        if any(real[n - 1 : n + 2].isalpha() and real[:n] + real[n + 1 :] == name for n in range(1, len(real) - 1))
    }


def _in_quotes(text: str, quote: str) -> str:
    """Inside an f-string, only the quotes that were there will do."""
    return f"{quote}{text}{quote}" if repr(text)[1:-1] == text and quote not in text else repr(text)


def _saying(meant: dict[str, str]) -> str:
    return ", ".join(f"wrote {right!r} for {wrong!r}" for wrong, right in meant.items())


RULES = (add_imports, respell_variables, respell_texts, reach_into_datetime)
