"""Turns a small model's query into a script."""

import itertools
import re
from collections.abc import Collection

from chatbot.common.source import ONE_VALUE, is_plain_name, is_reserved
from chatbot.data.readers.base import Column
from chatbot.tools.python.query.catalog import NUMBER, Catalog
from chatbot.tools.python.query.days import by_whole_days_in_sql

_NUMBER_IN = f"TRY_CAST(regexp_extract(replace({{}}, ',', ''), '{NUMBER}') AS DOUBLE)"
_BEFORE_A_NUMBER = re.compile(r"(?:(?:SUM|AVG|MEDIAN|STDDEV|MIN|MAX)\(|ORDER BY | [-+*/] )\Z")
_AFTER_A_NUMBER = re.compile(r" (?:[-+*/] |(?:[<>!=]+|BETWEEN|IN) \(?-?\d|[<>=]+ \(SELECT (?:AVG|MEDIAN|MIN|MAX))")
_KIND = re.compile(r"\A-- *(.*)\n")
_TOKEN = re.compile(r"""'(?:[^']|'')*'|(?:\w+\.)?(?:"(?:[^"]|"")*"|\w+\(?)|[()]""")


def quoted(name: str) -> str:
    return name if is_plain_name(name) else '"' + name.replace('"', '""') + '"'


def column_names(catalog: Catalog) -> dict[str, tuple[list[str], Column]]:
    """Each column as a query writes it, with the tables that have it. A key that two tables share is one column."""
    shared = {join.key for join in catalog.joins if join.key == join.column}
    having: dict[str, list[str]] = {}
    for name, table in catalog.tables.items():
        for column in table.columns:
            having.setdefault(column.name, []).append(name)
    names = {}
    for name, table in catalog.tables.items():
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


def completed(query: str, catalog: Catalog) -> str:
    """The query with the joins, casts and quotes that the grammar spares the model."""
    query = _without_idle_source(_with_real_names(" ".join(_KIND.sub("", query).splitlines()), catalog))
    return by_whole_days_in_sql(_with_casts(_with_joins(query, catalog), catalog), catalog)


def as_script(query: str, catalog: Catalog) -> str:
    kind, query = found[1] if (found := _KIND.match(query)) else "", completed(query, catalog)
    is_one_value = kind in ("how many", "how much") and "GROUP BY" not in query
    names = [name for name in (*catalog.tables, *catalog.without_repeats) if re.search(rf"\b{name}\b", query)]
    literal = f'"""{query} """' if '"' in query and '"""' not in query and "\\" not in query else repr(query)
    code = f"result = sql({', '.join([literal, *(f'{name}={name}' for name in names)])}).squeeze()"
    return catalog.loading(code) + (f"{ONE_VALUE}\n" if is_one_value else "") + code


def _with_real_names(query: str, catalog: Catalog) -> str:
    real = aliases(column_names(catalog))
    return _TOKEN.sub(lambda token: real.get(token[0], token[0]), query)


def _without_idle_source(query: str) -> str:
    """Drops a FROM that only the grammar required. It would repeat the subqueries' value for each row."""
    outer, *inner = _selects(query)
    words = [token[0] for token in outer]
    if not inner or "FROM" not in words:
        return query
    selected = words[1 : (place := words.index("FROM"))]
    is_idle = all(word in ("ABS(", "ROUND(", "(") or word.isdigit() for word in selected)
    return query[: outer[place].start()].rstrip() if is_idle and "*" not in query[:8] else query


def _with_casts(query: str, catalog: Catalog) -> str:
    """Casts a text column of numbers wherever the query adds it up, orders by it or compares it with a number."""
    numeric = {name for name, (_, column) in column_names(catalog).items() if catalog.holds_numbers(column)}

    def cast(token: re.Match[str]) -> str:
        is_used = _BEFORE_A_NUMBER.search(query, 0, token.start()) or _AFTER_A_NUMBER.match(query, token.end())
        return _NUMBER_IN.format(token[0]) if token[0] in numeric and is_used else token[0]

    return _TOKEN.sub(cast, query)


def _with_joins(query: str, catalog: Catalog) -> str:
    """Adds the joins that a SELECT needs, if it names one table and uses the columns of others."""
    if re.search(r"\bJOIN\b", query, re.IGNORECASE):
        return query
    columns, additions = column_names(catalog), {}
    for tokens in _selects(query):
        words = [token[0] for token in tokens]
        source = tokens[words.index("FROM") + 1] if "FROM" in words[:-1] else None
        if source and (table := catalog.without_repeats.get(source[0], source[0])) in catalog.tables:
            wanted = [columns[word][0][0] for word in words if word in columns and table not in columns[word][0]]
            alias, joins = f" AS {table}" if table != source[0] else "", _joins(catalog, table, wanted)
            additions[source.end()] = alias + joins
            # Joined to its orders, a customer would be counted once for each. Where those only filter, they must not.
            where = _where(tokens)
            only_filters = all(
                token in where or table in columns[token[0]][0] for token in tokens if token[0] in columns
            )
            keys = [join.key for join in catalog.joins if join.target == table and join.table in wanted]
            if keys and only_filters and tokens[0].start() == 0:
                key, after = f"{table}.{quoted(keys[0])}", tokens[tokens.index(where[-1]) + 1 :]
                end = after[0].start() - 1 if after else len(query)
                additions |= {source.end(): f"{alias} WHERE {key} IN (SELECT {key} FROM {table}{joins}", end: ")"}
    for place in sorted(additions, reverse=True):
        query = query[:place] + additions[place] + query[place:]
    return query


def _where(tokens: list[re.Match[str]]) -> list[re.Match[str]]:
    rest = itertools.dropwhile(lambda token: token[0] != "WHERE", tokens)
    return list(itertools.takewhile(lambda token: token[0] not in ("GROUP", "ORDER", "LIMIT"), rest))


def _selects(query: str) -> list[list[re.Match[str]]]:
    """The tokens of each SELECT, without those of its subqueries."""
    selects: list[list[re.Match[str]]] = [[]]
    enclosing = [selects[0]]
    for token in _TOKEN.finditer(query):
        if token[0].endswith("(") and query.startswith("SELECT", token.end()):
            selects.append([])
            enclosing.append(selects[-1])
        elif token[0].endswith("("):
            enclosing[-1].append(token)
            enclosing.append(enclosing[-1])
        elif token[0] == ")" and len(enclosing) > 1:
            enclosing.pop()
        else:
            enclosing[-1].append(token)
    return selects


def _joins(catalog: Catalog, start: str, wanted: list[str]) -> str:
    """The JOIN clauses from one table to the wanted ones. They are LEFT JOINs, so that no row of the first is lost."""
    paths: dict[str, list[str]] = {start: []}
    for _ in catalog.tables:
        for join in catalog.joins:
            on = f"ON {join.table}.{quoted(join.column)} = {join.target}.{quoted(join.key)}"
            condition = f"USING ({quoted(join.key)})" if join.key == join.column else on
            for here, there in ((join.table, join.target), (join.target, join.table)):
                if here in paths and there not in paths:
                    paths[there] = [*paths[here], f" LEFT JOIN {there} {condition}"]
    return "".join(dict.fromkeys(clause for table in wanted for clause in paths.get(table, ())))
