"""Completes a small model's query, in sqlglot's tree of it."""

from collections.abc import Callable, Collection

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError

from chatbot.common.numbers import marked_number_in_sql
from chatbot.common.source import is_plain_name
from chatbot.tools.python.query.catalog import Catalog
from chatbot.tools.python.query.days import columns_with_times
from chatbot.tools.python.query.names import aliases, column_names, quoted
from chatbot.tools.python.query.prepared import DAY

_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.In)
_STATISTICS = (exp.Avg, exp.Median, exp.Min, exp.Max)
_TAKE_NUMBERS = (*_STATISTICS, exp.Sum, exp.Stddev, exp.Corr, exp.Ordered, exp.Add, exp.Sub, exp.Mul, exp.Div)


def with_real_names(query: str, catalog: Catalog) -> str:
    real = aliases(column_names(catalog))
    return _with_names(query, lambda name: real.get(name, name))


def parsed(query: str, catalog: Catalog) -> exp.Expr | None:
    """sqlglot reserves more words than DuckDB does, so our names are quoted while it parses."""
    names = {*catalog.all_tables, *(column.name for one in catalog.all_tables.values() for column in one.columns)}
    plain = {name for name in names if is_plain_name(name)}
    try:
        tree = sqlglot.parse_one(_with_names(query, lambda name: f'"{name}"' if name in plain else name), read="duckdb")
    except SqlglotError:
        return None
    for identifier in tree.find_all(exp.Identifier):
        if identifier.name in plain:
            identifier.set("quoted", False)
    return tree


def complete(tree: exp.Expr, catalog: Catalog) -> None:
    _drop_idle_source(tree)
    if not tree.find(exp.Join):
        for select in list(tree.find_all(exp.Select)):
            _add_joins(select, catalog)
    _cast_marked_numbers(tree, catalog)
    _compare_whole_days(tree, catalog)


def _with_names(query: str, rename: Callable[[str], str]) -> str:
    """The query with each bare word renamed, except in texts and as the name of a function."""
    try:
        tokens = sqlglot.tokenize(query, read="duckdb")
    except SqlglotError:
        return query
    for token in reversed(tokens):
        before, word, after = query[: token.start], query[token.start : token.end + 1], query[token.end + 1 :]
        if token.token_type not in (TokenType.STRING, TokenType.IDENTIFIER) and not after.startswith(("(", " (WHERE ")):
            query = before + rename(word) + after
    return query


def _own(select: exp.Expr, part: exp.Expr, kind: type[exp.Expr]) -> list[exp.Expr]:
    """The nodes of a kind in a part of a SELECT, except those of its subqueries."""
    return [node for node in part.find_all(kind) if node.parent_select is select]


def _drop_idle_source(tree: exp.Expr) -> None:
    """Drops a FROM that only the grammar required. It would repeat the subqueries' value for each row."""
    if not isinstance(tree, exp.Select) or not any(part.find(exp.Subquery) for part in tree.expressions):
        return
    kinds = (exp.Column, exp.Star, exp.AggFunc)
    if not any(_own(tree, part, kind) for part in tree.expressions for kind in kinds):
        for clause in ("from_", "where", "group", "having", "order", "limit"):
            tree.set(clause, None)


def _add_joins(select: exp.Select, catalog: Catalog) -> None:
    """Adds the joins that a SELECT needs, if it names one table and uses the columns of others."""
    source = select.args["from_"].this if select.args.get("from_") else None
    if not isinstance(source, exp.Table):
        return
    table = catalog.without_repeats.get(source.name, source.name)
    if table not in catalog.tables:
        return
    if table != source.name:
        source.set("alias", exp.TableAlias(this=exp.to_identifier(table)))
    holders = {name: tables for name, (tables, _) in column_names(catalog).items()}
    columns = _own(select, select, exp.Column)
    foreign = [column for column in columns if table not in holders.get(_name_of(column), [table])]
    wanted = [holders[_name_of(column)][0] for column in foreign]
    joins = _joins(catalog, table, wanted)
    keys = [join.key for join in catalog.joins if join.target == table and join.table in wanted]
    only_filter = all(column.find_ancestor(exp.Where) is select.args.get("where", False) for column in foreign)
    if keys and only_filter and select.parent is None:
        # Joined to its orders, a customer would be counted once for each. Where those only filter, they must not.
        key = _column(table, keys[0])
        matching = exp.select(key.copy()).from_(exp.Table(this=exp.to_identifier(table)))
        matching.set("joins", joins)
        matching.set("where", select.args["where"])
        select.set("where", exp.Where(this=exp.In(this=key, query=exp.Subquery(this=matching))))
    elif joins:
        select.set("joins", joins)


def _joins(catalog: Catalog, start: str, wanted: list[str]) -> list[exp.Join]:
    """The joins from one table to the wanted ones. They are LEFT JOINs, so that no row of the first is lost."""
    paths: dict[str, list[exp.Join]] = {start: []}
    for _ in catalog.tables:
        for join in catalog.joins:
            for here, there in ((join.table, join.target), (join.target, join.table)):
                if here not in paths or there in paths:
                    continue
                step = exp.Join(this=exp.Table(this=exp.to_identifier(there)), side="LEFT")
                if join.key == join.column:
                    step.set("using", [_identifier(join.key)])
                else:
                    step.set("on", _column(join.table, join.column).eq(_column(join.target, join.key)))
                paths[there] = [*paths[here], step]
    return list(dict.fromkeys(step for table in wanted for step in paths.get(table, ())))


def _cast_marked_numbers(tree: exp.Expr, catalog: Catalog) -> None:
    """Casts a text column of numbers wherever the query adds it up, orders by it or compares it with a number."""
    numeric = {name for name, (_, column) in column_names(catalog).items() if catalog.holds_numbers(column)}
    used = [column for column in tree.find_all(exp.Column) if _name_of(column) in numeric and _is_number_there(column)]
    for column in used:
        cast = sqlglot.parse_one(marked_number_in_sql("cell"), read="duckdb")
        next(cast.find_all(exp.Column)).replace(column.copy())
        column.replace(cast)


def _is_number_there(column: exp.Column) -> bool:
    around = column.parent
    if around is None or not isinstance(around, _COMPARISONS):
        return isinstance(around, _TAKE_NUMBERS)
    return any(part.is_number or part.find(*_STATISTICS) for part in around.iter_expressions())


def _compare_whole_days(tree: exp.Expr, catalog: Catalog) -> None:
    """Where a time is compared with a day, takes its day. Otherwise all after midnight would be dropped."""
    timed = {name.lower() for name in columns_with_times(catalog)}
    columns = [column for table in catalog.tables.values() for column in table.columns]
    days = {column.name.lower() for column in columns if column.kind == "date"} - timed
    for test in list(tree.find_all(*_COMPARISONS)):
        parts = list(test.iter_expressions())
        times = [part for part in parts if isinstance(part, exp.Column) and part.name.lower() in timed]
        if len(times) == 1 and len(parts) > 1 and all(_is_day(part, days) for part in parts if part is not times[0]):
            times[0].replace(exp.cast(times[0].copy(), "date"))


def _is_day(part: exp.Expr, columns_of_days: Collection[str]) -> bool:
    if isinstance(part, exp.Cast) and part.is_type("date", "timestamp", "timestampntz") and part.this.is_string:
        part = part.this
    if isinstance(part, exp.Column):
        return part.name.lower() in columns_of_days
    return part.is_string and bool(DAY.fullmatch(part.name))


def _name_of(column: exp.Expr) -> str:
    """A column's name as `column_names` has it."""
    table = column.text("table")
    return f"{table}.{quoted(column.name)}" if table else quoted(column.name)


def _identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=not is_plain_name(name))


def _column(table: str, name: str) -> exp.Column:
    return exp.Column(this=_identifier(name), table=exp.to_identifier(table))
