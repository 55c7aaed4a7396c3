"""Turns a small model's query into a script, with the joins, casts and quotes that the grammar spares the model."""

from typing import TYPE_CHECKING

from chatbot.common.source import ONE_NAME, ONE_VALUE
from chatbot.tools.python.query.asked import Asked
from chatbot.tools.python.query.catalog import Catalog

if TYPE_CHECKING:
    from sqlglot import exp


def completed(query: str, catalog: Catalog, asked: Asked | None = None) -> str:
    return _completed(query, catalog, asked)[0]


def as_script(query: str, catalog: Catalog, asked: Asked | None = None) -> str:
    from sqlglot import exp

    asked_for = _asked_for(query)
    query, tree = _completed(query, catalog, asked)
    names = [*catalog.all_tables, *catalog.without_repeats]
    if tree:
        used = {table.name.lower() for table in tree.find_all(exp.Table)}
        names = [name for name in names if name.lower() in used]
    is_one_value = asked_for in ("how many", "how much") and tree is not None and not tree.find(exp.Group)
    is_one_row = (
        asked_for.startswith("which ") and query.endswith(" LIMIT 1") and tree is not None and len(tree.expressions) > 1
    )
    mark = f"{ONE_VALUE}\n" if is_one_value else f"{ONE_NAME}\n" if is_one_row else ""
    has_quotes = '"' in query and '"""' not in query and "\\" not in query
    arguments = [f'"""{query} """' if has_quotes else repr(query), *(f"{name}={name}" for name in names)]
    code = f"result = sql({', '.join(arguments)}).squeeze()"
    return catalog.loading(code) + (asked.comments("#") if asked else "") + mark + code


def _asked_for(query: str) -> str:
    """The comment that the grammar makes the model begin with, such as "how many" or "which town"."""
    return query.partition("\n")[0].removeprefix("--").strip()


def _completed(query: str, catalog: Catalog, asked: Asked | None) -> "tuple[str, exp.Expr | None]":
    """Returns the query and its tree. A query that needs no change, or cannot be parsed, keeps the model's words."""
    from chatbot.tools.python.query import composing, trees  # sqlglot is slow to load.

    lines, asked_for = query.splitlines(), _asked_for(query)
    query = trees.with_real_names(" ".join(lines[1:] if query.startswith("--") else lines), catalog)
    tree = trees.parsed(query, catalog)
    if tree is None:  # Running it will say what is wrong.
        return query, None
    as_written = tree.sql("duckdb")
    if asked:
        composing.drop_unasked(tree, asked.has_condition)
        composing.name_keys(tree, catalog, asked.said)
    if asked_for.startswith("which "):
        composing.rank_as_shown(tree)
    composing.place_values(tree, catalog)
    composing.compose(tree, catalog)
    trees.complete(tree, catalog)
    as_completed = tree.sql("duckdb")
    return query if as_completed == as_written else as_completed, tree
