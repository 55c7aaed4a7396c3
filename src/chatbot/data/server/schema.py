"""What a server declares of its tables. SQLAlchemy's inspector would need rights that a reader's account may lack."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from chatbot.data.readers.databases import Relation

if TYPE_CHECKING:
    from sqlalchemy import Connection

_MYSQL_SCHEMAS = "table_schema = COALESCE(DATABASE(), table_schema) AND table_schema != 'information_schema'"
_TABLES = {
    "postgresql": """
        SELECT nspname, relname, relkind = 'v', CASE WHEN relkind = 'p' OR NOT relhassubclass THEN reltuples END
        FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_' AND nspname != 'information_schema'
        ORDER BY 1, 2""",
    "mysql": f"""
        SELECT table_schema, table_name, table_type = 'VIEW', table_rows
        FROM information_schema.tables WHERE {_MYSQL_SCHEMAS} AND table_type != 'SEQUENCE' ORDER BY 1, 2""",
}
"""Each table's schema and name, whether it is a view, and the estimate of its rows."""
_COLUMNS = {
    "postgresql": """
        SELECT nspname, relname, attname,
            CASE typtype WHEN 'e' THEN 'enum' WHEN 'r' THEN 'range' WHEN 'm' THEN 'range'
                WHEN 'd' THEN format_type(typbasetype, NULL) ELSE format_type(atttypid, NULL) END,
            has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, attnum, 'SELECT')
        FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
            JOIN pg_type t ON t.oid = atttypid
        WHERE attnum > 0 AND NOT attisdropped AND relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY attnum""",
    "mysql": f"""
        SELECT table_schema, table_name, column_name, data_type, FIND_IN_SET('select', privileges)
        FROM information_schema.columns WHERE {_MYSQL_SCHEMAS} ORDER BY ordinal_position""",
}
"""Each column's schema, table, name and type, and whether the account may read it."""
_KEYS = {
    "postgresql": """
        SELECT n.nspname, c.relname, a.attname, target_n.nspname, target.relname, target_a.attname
        FROM pg_constraint CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY AS k (own, other, place)
            JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
            JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = k.own
            LEFT JOIN pg_class target ON target.oid = confrelid
            LEFT JOIN pg_namespace target_n ON target_n.oid = target.relnamespace
            LEFT JOIN pg_attribute target_a ON target_a.attrelid = confrelid AND target_a.attnum = k.other
        WHERE contype = 'p' OR (contype = 'f' AND conparentid = 0) ORDER BY place""",
    "mysql": f"""
        SELECT table_schema, table_name, column_name,
            referenced_table_schema, referenced_table_name, referenced_column_name
        FROM information_schema.key_column_usage
        WHERE {_MYSQL_SCHEMAS} AND (constraint_name = 'PRIMARY' OR referenced_table_name IS NOT NULL)
        ORDER BY ordinal_position""",
}
"""The schema, table and name of each column of a key, and of the column that it refers to, if any."""


@dataclass
class ServerRelation(Relation):
    """A server's table or view. `types` has only the columns that the account may read."""

    estimate: int = 0
    """The server's estimate of its rows, or 0 if it has none."""
    forbidden: list[str] = field(default_factory=list)
    """The columns that the account may not read."""


def relations_of(connection: "Connection", kind: str) -> dict[str, ServerRelation]:
    """Each table and view, by its name in a query."""
    quote = connection.dialect.identifier_preparer.quote

    def named(schema: str, table: str) -> str:
        is_own = schema == connection.dialect.default_schema_name
        return quote(table) if is_own else f"{quote(schema)}.{quote(table)}"

    found = {}
    for schema, table, is_view, rows in connection.exec_driver_sql(_TABLES[kind]):
        name = named(schema, table)
        found[name] = ServerRelation(name, name, bool(is_view), estimate=max(int(rows or 0), 0))
    for schema, table, column, declared, may_read in connection.exec_driver_sql(_COLUMNS[kind]):
        relation = found.get(named(schema, table))
        if relation and may_read:
            relation.types[column] = declared.upper()
        elif relation:
            relation.forbidden.append(column)
    for schema, table, column, target_schema, target, key in connection.exec_driver_sql(_KEYS[kind]):
        relation = found.get(named(schema, table))
        if relation and column in relation.types and target:
            relation.references[column] = named(target_schema, target), key
        elif relation and column in relation.types:
            relation.key.append(column)
    return found
