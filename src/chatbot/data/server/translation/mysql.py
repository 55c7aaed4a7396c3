"""What MySQL and MariaDB lack of DuckDB's SQL, or would answer differently."""

from sqlglot import exp

from chatbot.common.errors import TaskError
from chatbot.data.server.translation.trees import call, filled, is_whole_match, own, rewrite, type_of

_SOURCE = ("from_", "joins", "where")
# Variances are summed without the loss of digits that a sum of products has.
_CORRELATION = "((VAR_POP(:x + :y) - VAR_POP(:x) - VAR_POP(:y)) / NULLIF(2 * STDDEV_POP(:x) * STDDEV_POP(:y), 0))"


def adapt(tree: exp.Expr) -> None:
    for select in tree.find_all(exp.Select):
        _check_groups(select)
    rewrite(tree, _without_filter)
    rewrite(tree, _adapted)
    for select in reversed(list(tree.find_all(exp.Select))):
        if own(select, exp.Median):
            _work_out_medians(select)


def _check_groups(select: exp.Select) -> None:
    """For a column that is neither grouped nor aggregated, MariaDB gives the value of any one row."""
    group = select.args.get("group")
    keys = group.expressions if group else []
    is_by_result = any(key.is_number or (isinstance(key, exp.Column) and not type_of(key)) for key in keys)
    if not keys or is_by_result:
        return

    def is_settled(node: exp.Expr) -> bool:
        return node in keys or isinstance(node, exp.AggFunc | exp.Filter | exp.Subquery)

    order = select.args["order"].expressions if select.args.get("order") else []
    for node in (node for part in [*select.expressions, *order] for node in part.walk(prune=is_settled)):
        if type_of(node) and not is_settled(node):
            raise TaskError("repairable", "QueryError", f"{node.name} must be in the GROUP BY, or in an aggregate.")


def _without_filter(node: exp.Expr) -> exp.Expr:
    """An aggregate skips missing values, so its argument is made missing in the rows that the filter leaves out."""
    if not isinstance(node, exp.Filter):
        return node
    aggregate: exp.Expr = node.this.copy()
    argument = aggregate.this.expressions[0] if isinstance(aggregate.this, exp.Distinct) else aggregate.this
    value = exp.Literal.number(1) if isinstance(argument, exp.Star) else argument
    argument.replace(filled("CASE WHEN :test THEN :value END", test=node.expression.this, value=value))
    return aggregate


def _adapted(node: exp.Expr) -> exp.Expr:
    match node:
        case exp.Avg() | exp.Stddev() | exp.Div() | exp.Median() if not isinstance(node.this, exp.Distinct):
            node.set("this", filled("CAST(:x AS DOUBLE)", x=node.this))  # Or only four more decimals are kept.
        case exp.Column() if type_of(node) == "ENUM":  # It would be sorted by its place in the declaration.
            text = call("CONCAT", node)
            return exp.alias_(text, node.name) if isinstance(node.parent, exp.Select) else text
        case exp.Corr():
            beside = "CASE WHEN :other IS NOT NULL THEN CAST(:x AS DOUBLE) END"
            x, y = node.this, node.expression
            return filled(_CORRELATION, x=filled(beside, x=x, other=y), y=filled(beside, x=y, other=x))
        case _ if is_whole_match(node):
            return filled("NULLIF(:x, '')", x=call("REGEXP_SUBSTR", node.this, node.expression))
    return node


def _work_out_medians(select: exp.Select) -> None:
    """Moves the SELECT's source into a subquery that ranks each group's values. A median is then a mean of two."""
    rows = exp.Select(**{part: select.args.pop(part, None) for part in _SOURCE})
    keys = [key.copy() for key in select.args["group"].expressions] if select.args.get("group") else []
    passed: dict[exp.Expr, str] = {}

    def passed_on(value: exp.Expr) -> exp.Expr:
        return exp.column(passed.setdefault(value.copy(), f"c{len(passed) + 1}"), "ranked")

    for result in [one for one in select.expressions if isinstance(one, exp.Column)]:
        result.replace(exp.alias_(result.copy(), result.name))
    for median in own(select, exp.Median):
        value = median.this
        order = exp.Order(expressions=[exp.Ordered(this=value.copy(), desc=True, nulls_first=False)])
        rank = exp.Window(this=exp.RowNumber(), partition_by=[key.copy() for key in keys], order=order)
        size = exp.Window(this=exp.Count(this=value.copy()), partition_by=[key.copy() for key in keys])
        middle = "AVG(CASE WHEN 2 * :rank BETWEEN :size AND :size + 2 THEN :value END)"
        median.replace(filled(middle, rank=passed_on(rank), size=passed_on(size), value=passed_on(value)))
    for column in filter(type_of, own(select, exp.Column)):
        column.replace(passed_on(column))
    rows.set("expressions", [exp.alias_(value, name) for value, name in passed.items()])
    select.from_(rows.subquery("ranked"), copy=False)
