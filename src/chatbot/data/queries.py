"""What a query for a database server does, as sqlglot reads it."""

from dataclasses import dataclass, field

from chatbot.common.errors import TaskError
from chatbot.models.evidence import Use

_CLOCKS = {"now", "sysdate", "clock_timestamp", "unix_timestamp", "curtime", "statement_timestamp"}


@dataclass(frozen=True)
class QueryFacts:
    is_sorted: bool = False
    uses: list[Use] = field(default_factory=list)


def facts_of(query: str, dialect: str) -> QueryFacts:
    import sqlglot
    from sqlglot import exp

    try:
        tree = sqlglot.parse_one(query, read=dialect)
    except sqlglot.errors.SqlglotError:
        return QueryFacts(is_sorted=True, uses=["unseen"])
    functions = {function.name.lower() for function in tree.find_all(exp.Anonymous)}
    uses: list[Use] = []
    if tree.find(exp.CurrentTimestamp, exp.CurrentTime) or functions & _CLOCKS:
        uses.append("clock")
    if tree.find(exp.Rand, exp.Uuid, exp.TableSample):
        uses.append("chance")
    return QueryFacts(bool(tree.args.get("order")), uses)


def check_reads_only(query: str, dialect: str) -> None:
    """Raises TaskError unless this is one query that only reads. Its read-only transaction guards against the rest.

    It goes by the tokens, since a server understands more than sqlglot can parse.
    """
    import sqlglot
    from sqlglot import TokenType

    try:
        tokens = sqlglot.tokenize(query, read=dialect)
    except sqlglot.errors.TokenError:
        raise TaskError("repairable", "SyntaxError", "A quote or a comment of the query is never closed.") from None
    kinds = [token.token_type for token in tokens]
    while kinds and kinds[-1] is TokenType.SEMICOLON:
        kinds.pop()
    if TokenType.SEMICOLON in kinds:
        raise TaskError("repairable", "NotOneQuery", "Only one statement may be run at a time.")
    first = next((kind for kind in kinds if kind is not TokenType.L_PAREN), None)
    is_query = first in (TokenType.SELECT, TokenType.WITH, TokenType.VALUES, TokenType.TABLE)
    # MySQL runs what stands in a comment that begins like this.
    comments = [comment for token in tokens for comment in token.comments]
    has_hidden_code = any(comment.startswith(("!", "M!")) and f"/*{comment[:2]}" in query for comment in comments)
    if not is_query or TokenType.INTO in kinds or has_hidden_code:
        raise TaskError("repairable", "ReadOnly", "The database is read-only: only a SELECT query may be run.")
