"""Writes what a small model only names in a query, or leaves out: growth, headings and the order of groups."""

import itertools
from collections.abc import Callable

from sqlglot import exp

from chatbot.common.passages import mentions
from chatbot.common.source import is_plain_name
from chatbot.data.readers.base import Column, Table
from chatbot.tools.python.query.catalog import Catalog
from chatbot.tools.python.query.names import column_names

_STATISTICS: dict[type[exp.Expr], str] = {
    exp.Sum: "total",
    exp.Avg: "average",
    exp.Median: "median",
    exp.Min: "lowest",
    exp.Max: "highest",
}
_GROWTHS = {"GROWTH": "change", "PERCENT_GROWTH": "percent_change"}


def drop_unasked(tree: exp.Expr, is_asked: Callable[[exp.Expr], bool]) -> None:
    """Drops each condition on the whole query's rows that the question does not ask for."""
    where = tree.args.get("where")
    if where is None:
        return
    conditions = list(where.this.flatten(unnest=False)) if isinstance(where.this, exp.And) else [where.this]
    kept = list(filter(is_asked, conditions))
    if len(kept) < len(conditions):
        tree.set("where", exp.Where(this=exp.and_(*kept)) if kept else None)


def name_keys(tree: exp.Expr, catalog: Catalog, question: str) -> None:
    """Shows what a number refers to by its name, unless the question is for that number."""
    known = column_names(catalog)
    for shown in [one for one in tree.expressions if isinstance(one, exp.Column) and not mentions(question, one.name)]:
        targets = [
            join.target
            for join in catalog.joins
            if (shown.name == join.column and shown.table in ("", join.table, join.target))
            or (shown.name == join.key and shown.table == join.target)
        ]
        label = _label_of(catalog.tables[targets[0]], shown.name) if targets else None
        name = next((name for name, (tables, one) in known.items() if one is label and targets[0] in tables), None)
        if name and not tree.args.get("distinct"):
            column = exp.to_column(name, dialect="duckdb")
            shown.replace(column)
            if group := tree.args.get("group"):
                group.append("expressions", column.copy())


def _label_of(table: Table, key: str) -> Column | None:
    """The first text that tells its rows apart, if its key is only a number."""
    if any(column.name == key and column.kind != "integer" for column in table.columns):
        return None
    return next((one for one in table.columns if one.kind == "text" and one.distinct >= 0.9 * table.rows), None)


def compose(tree: exp.Expr, catalog: Catalog) -> None:
    if isinstance(tree, exp.Select):
        _name_measures(tree)
        _order_groups(tree)
        _leave_out_prepared(tree, catalog)
    for select in tree.find_all(exp.Select):
        _choose_form(select, catalog)
    for call in list(tree.find_all(exp.Anonymous)):
        if call.name.upper() in _GROWTHS and len(call.expressions) == 3:
            call.replace(_growth(*call.expressions, is_percent=call.name.upper() != "GROWTH"))


def _growth(measure: exp.Expr, before: exp.Expr, after: exp.Expr, *, is_percent: bool) -> exp.Expr:
    """A group with no rows in a period has a total of 0 there, but no average."""

    def during(period: exp.Expr) -> exp.Expr:
        value = exp.Filter(this=measure.copy(), expression=exp.Where(this=period.copy()))
        is_grouped = isinstance(measure, exp.Sum) and measure.root().args.get("group")
        return exp.Coalesce(this=value, expressions=[exp.Literal.number(0)]) if is_grouped else value

    change = exp.paren(exp.Sub(this=during(after), expression=during(before)))
    if not is_percent:
        return change
    base = exp.Nullif(this=exp.Abs(this=during(before)), expression=exp.Literal.number(0))
    return exp.paren(exp.Div(this=exp.Mul(this=exp.Literal.number(100), expression=change), expression=base))


def _name_measures(select: exp.Select) -> None:
    """Without names, a table's headings and a chart's axes would be SQL."""
    if len(select.expressions) < 2:
        return
    taken = {column.name.casefold() for column in select.find_all(exp.Column)}
    for measure in select.expressions:
        name = "" if isinstance(measure, exp.Column | exp.Star | exp.Alias) else _name_of(measure)
        if name:
            numbered = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
            name = next(one for one in numbered if one.casefold() not in taken)
            taken.add(name.casefold())
            measure.replace(exp.alias_(measure.copy(), name, quoted=not is_plain_name(name)))


def _name_of(measure: exp.Expr) -> str:
    measure = measure.this if isinstance(measure, exp.Filter) else measure
    inner = measure.args.get("this")
    if isinstance(measure, exp.Count) and not isinstance(inner, exp.Distinct):
        return "count"
    if type(measure) in _STATISTICS:
        of = inner.name if isinstance(inner, exp.Column) else ""
        return ("_" if is_plain_name(of) else " ").join([_STATISTICS[type(measure)], of]).strip()
    if isinstance(measure, exp.Anonymous):
        return _GROWTHS.get(measure.name.upper(), "")
    if isinstance(measure, exp.Year | exp.Quarter | exp.Month | exp.Day | exp.Hour):
        return measure.key
    return "value" if measure.find(exp.AggFunc) else ""


def _order_groups(select: exp.Select) -> None:
    """Groups would otherwise come in another order each time."""
    group = select.args.get("group")
    if group and not select.args.get("order") and not select.args.get("limit"):
        select.order_by(*(key.copy() for key in group.expressions), copy=False, dialect="duckdb")


def _leave_out_prepared(select: exp.Select, catalog: Catalog) -> None:
    """Whole rows are the user's rows, without the columns that were added to find them."""
    used = {column.name for column in select.find_all(exp.Column)}
    added = [exp.column(name) for name in dict.fromkeys(name for _, name in catalog.derived) if name in used]
    for star in select.expressions if added else ():
        if isinstance(star, exp.Star):
            star.set("except_", added)


def _choose_form(select: exp.Select, catalog: Catalog) -> None:
    """Of a table and its long form, a SELECT reads the one that has its columns."""
    source = select.args["from_"].this if select.args.get("from_") else None
    used = {column.name for column in select.find_all(exp.Column) if column.parent_select is select}
    for name, long in catalog.long_forms.items():
        if isinstance(source, exp.Table) and source.name in (name, long.of):
            is_long = any(column.name in used for column in long.table.columns[-2:])
            source.set("this", exp.to_identifier(name if is_long else long.of))
