"""Writes what a small model only names in a query, or leaves out: growth, headings and the order of groups."""

import itertools
import operator
from collections.abc import Callable

from sqlglot import exp

from chatbot.common.passages import mentions
from chatbot.common.source import is_plain_name
from chatbot.common.text import folded
from chatbot.data.readers.base import Column, Table
from chatbot.tools.python.query.catalog import Catalog
from chatbot.tools.python.query.grammar import STAND_IN_NAME
from chatbot.tools.python.query.names import column_names

_STATISTICS: dict[type[exp.Expr], str] = {
    exp.Sum: "total",
    exp.Avg: "average",
    exp.Median: "median",
    exp.Min: "lowest",
    exp.Max: "highest",
}
_ORDERED: dict[type[exp.Expr], Callable[[int, int], bool]] = {
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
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


def place_values(tree: exp.Expr, catalog: Catalog) -> None:
    """Compares a text with the one column that has it, if the model chose a column of quite other values."""
    texts = {name: one for name, (_, one) in column_names(catalog).items() if one.kind == "text"}
    if any(table.is_sampled for table in catalog.tables.values()):
        return
    for test in tree.find_all(exp.EQ):
        chosen = texts.get(test.this.sql("duckdb"))
        if chosen is None or not test.expression.is_string or folded(test.expression.name) in chosen.folded_values:
            continue
        spellings = {folded(test.expression.name), folded(test.expression.name).removesuffix("s")}
        found = [(name, text) for name, one in texts.items() for text in one.counts if folded(str(text)) in spellings]
        name, value = found[0] if len(found) == 1 else ("", "")
        if name and (texts[name] is chosen or not set(texts[name].counts) & set(chosen.counts)):
            test.set("this", exp.to_column(name, dialect="duckdb"))
            test.set("expression", exp.Literal.string(value))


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
            key = exp.cast(shown.copy(), "text")  # A row that refers to nothing keeps its number.
            shown.replace(exp.alias_(exp.Coalesce(this=column.copy(), expressions=[key]), column.this))
            if group := tree.args.get("group"):
                group.append("expressions", column)


def _label_of(table: Table, key: str) -> Column | None:
    """The first text that tells its rows apart, if its key is only a number."""
    if any(column.name == key and column.kind != "integer" for column in table.columns):
        return None
    return next((one for one in table.columns if one.kind == "text" and one.distinct >= 0.9 * table.rows), None)


def rank_as_shown(tree: exp.Expr) -> None:
    """For a question that asks for a name. A filter on only the figure beside the name would have no bearing on it."""
    shown = [one.unalias() for one in tree.expressions if one.find(exp.AggFunc)]
    order = tree.args.get("order")
    if order and len(shown) == 1 and isinstance(shown[0], exp.Filter):
        for key in order.expressions:
            if key.this == shown[0].this:
                key.set("this", shown[0].copy())


def compose(tree: exp.Expr, catalog: Catalog) -> None:
    if isinstance(tree, exp.Select):
        _resolve_stand_in_names(tree)
        _show_groups(tree)
        _name_measures(tree)
        _order_groups(tree)
        _leave_out_prepared(tree, catalog)
    for select in tree.find_all(exp.Select):
        _choose_form(select, catalog)
    _compare_by_calendar(tree, catalog)
    for call in list(tree.find_all(exp.Anonymous)):
        if call.name.upper() in _GROWTHS and len(call.expressions) == 3:
            call.replace(_growth(*call.expressions, is_percent=call.name.upper() != "GROWTH"))


def _resolve_stand_in_names(select: exp.Select) -> None:
    """The grammar lets it name a measure, as it is used to doing, but only by a name that means nothing."""
    named = [one for one in select.expressions if isinstance(one, exp.Alias) and one.alias == STAND_IN_NAME]
    measures = [one.this for one in named] or [one for one in select.expressions if one.find(exp.AggFunc)]
    for one in named:
        one.replace(one.this)
    order = select.args.get("order") if select.args.get("group") else None
    for key in [one for one in order.find_all(exp.Column) if one.name == STAND_IN_NAME] if order else ():
        key.replace(measures[0].copy() if measures else exp.Count(this=exp.Star()))


def _show_groups(select: exp.Select) -> None:
    """A figure for each group means nothing without the group."""
    group = select.args.get("group")
    if group and all(one.find(exp.AggFunc) for one in select.expressions) and not select.args.get("limit"):
        select.set("expressions", [*(key.copy() for key in group.expressions), *select.expressions])


def _compare_by_calendar(tree: exp.Expr, catalog: Catalog) -> None:
    """As text, April would come before March."""
    orders = {name: list(one.order) for (_, name), one in catalog.derived.items()}
    for test in list(tree.find_all(exp.Between, *_ORDERED)):
        names = orders.get(test.this.name, []) if isinstance(test.this, exp.Column) else []
        bounds = [part.name for part in test.iter_expressions() if part is not test.this]
        if not names or not set(bounds) <= set(names):
            continue
        places = list(map(names.index, bounds))
        if isinstance(test, exp.Between):
            wanted = names[places[0] : places[1] + 1]
        else:
            wanted = [name for place, name in enumerate(names) if _ORDERED[type(test)](place, places[0])]
        test.replace(test.this.isin(*wanted) if wanted else exp.false())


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
    source = select.args["from_"].this if select.args.get("from_") else None
    for star in select.expressions if added and isinstance(source, exp.Table) else ():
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
