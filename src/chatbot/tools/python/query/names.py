"""The names by which a small model's query may call its columns."""

import re
from collections.abc import Collection

from chatbot.common.source import is_plain_name, is_reserved
from chatbot.data.readers.base import Column
from chatbot.tools.python.query.catalog import Catalog


def quoted(name: str) -> str:
    return name if is_plain_name(name) else '"' + name.replace('"', '""') + '"'


def column_names(catalog: Catalog) -> dict[str, tuple[list[str], Column]]:
    """Each column as a query writes it, with the tables that have it. A key that two tables share is one column."""
    shared = {join.key for join in catalog.joins if join.key == join.column}
    having: dict[str, list[str]] = {}
    for name, table in catalog.all_tables.items():
        for column in table.columns:
            having.setdefault(column.name, []).append(name)
    names = {}
    for name, table in catalog.all_tables.items():
        for column in table.columns:
            if len(having[column.name]) == 1 or column.name in shared or not catalog.joins:
                names[quoted(column.name)] = having[column.name], column
            else:
                names[f"{name}.{quoted(column.name)}"] = [name], column
    return names


def aliases(names: Collection[str]) -> dict[str, str]:
    """Aliases such as `unit_price` for `"unit price"`, because a small model rarely quotes a name."""
    plain = {re.sub(r"\W+", "_", name).strip("_"): name for name in names if name.startswith('"')}
    return {
        alias: name
        for alias, name in plain.items()
        if alias.isidentifier() and not is_reserved(alias) and alias not in names
    }
