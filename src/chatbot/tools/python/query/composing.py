"""Writes what a small model only names in a query, or leaves out: growth, headings and the order of groups."""

from collections.abc import Callable

from sqlglot import exp

from chatbot.common.source import is_plain_name
from chatbot.tools.python.query.catalog import Catalog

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
        if name and name.casefold() not in taken:
            taken.add(name.casefold())
            measure.replace(exp.alias_(measure.copy(), name, quoted=not is_plain_name(name)))


def _name_of(measure: exp.Expr) -> str:
    inner = measure.args.get("this")
    if isinstance(measure, exp.Count) and not isinstance(inner, exp.Distinct):
        return "count"
    if type(measure) in _STATISTICS:
        return _STATISTICS[type(measure)] + (f"_{inner.name}" if isinstance(inner, exp.Column) else "")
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
