"""What PostgreSQL lacks of DuckDB's SQL."""

from sqlglot import exp

from chatbot.data.server.translation.trees import call, filled, is_whole_match, rewrite, type_of

_READ_AS = {"MONEY": "DECIMAL", "ENUM": "TEXT", "UUID": "TEXT", "JSON": "TEXT", "JSONB": "TEXT", "INET": "TEXT"}
"""The types that few functions take, each with the type that the profile shows it as."""


def adapt(tree: exp.Expr) -> None:
    rewrite(tree, _adapted)


def _adapted(node: exp.Expr) -> exp.Expr:
    match node:
        case exp.Column() if type_of(node) in _READ_AS and not node.find_ancestor(exp.Join):
            return filled(f"CAST(:x AS {_READ_AS[type_of(node)]})", x=node)
        case exp.Sum() if type_of(node.this) == "REAL":  # It would keep only six digits.
            return filled("SUM(CAST(:x AS DOUBLE))", x=node.this)
        case exp.Min() | exp.Max() if type_of(node.this) == "BOOLEAN":
            return call("BOOL_AND" if isinstance(node, exp.Min) else "BOOL_OR", node.this)
        case exp.Dayname() | exp.Monthname():
            return call("TO_CHAR", node.this, exp.Literal.string("FMDay" if node.key == "dayname" else "FMMonth"))
        case exp.Quarter() | exp.Hour():
            return filled(f"EXTRACT({node.key.upper()} FROM CAST(:x AS TIMESTAMP))", x=node.this)
        case _ if is_whole_match(node):
            return call("SUBSTRING", node.this, exp.Literal.string(f"({node.expression.name})"))
    return node
