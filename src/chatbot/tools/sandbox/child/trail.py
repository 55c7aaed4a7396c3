"""Records what a script reads, and how many rows each of its filters and joins leaves."""

import ast
import itertools
import json
import types
from typing import Any

_MOST_STEPS = 30
_LONGEST_CODE = 120


class Trail:
    """The steps, as sentences. A place in the code that runs many times, as in a loop, counts once."""

    def __init__(self) -> None:
        self._steps: dict[object, str] = {}

    @property
    def steps(self) -> list[str]:
        return list(self._steps.values())

    def add(self, place: object, text: str) -> None:
        if len(self._steps) < _MOST_STEPS:
            self._steps.setdefault(place, text)

    def read(self, name: str, rows: int | None, *, is_estimate: bool = False) -> None:
        self.add(("read", name), f"Read {name}" + ("" if rows is None else f": {'about ' * is_estimate}{_rows(rows)}"))

    def narrowed(self, place: object, what: str, before: int, after: int) -> None:
        self.add(place, f"{what[0].upper()}{what[1:]}: {after:,} of {_rows(before)} left")

    def joined(self, place: object, keys: list[Any], left: int, right: int, after: int) -> None:
        on = f" on {', '.join(map(str, keys))}" if keys else ""
        self.add(place, f"Joined {_rows(left)} with {right:,}{on}: {_rows(after)}")

    def queried(self, query: str, connection: Any) -> None:
        """Counts the rows that each part of a query has after its joins, and after its filter."""
        tree = json.loads(connection.execute("SELECT json_serialize_sql(?)", [query]).fetchone()[0])
        top = tree["statements"][0]["node"]
        counting = json.loads(connection.execute("SELECT json_serialize_sql('SELECT count(*)')").fetchone()[0])
        blank = counting["statements"][0]["node"]

        def as_sql(**parts: Any) -> str:
            counting["statements"][0]["node"] = blank | parts
            return str(connection.execute("SELECT json_deserialize_sql(?::JSON)", [json.dumps(counting)]).fetchone()[0])

        def rows(source: Any, condition: Any = None) -> int:
            counted = as_sql(from_table=source, where_clause=condition, cte_map=top["cte_map"])
            return int(connection.execute(counted).fetchone()[0])

        for node in itertools.islice(_selects(top), 6):
            source, condition = node["from_table"], node["where_clause"]
            for join in _joins(source):
                keys = join["using_columns"] or [as_sql(where_clause=join["condition"]).partition(" WHERE ")[2]]
                self.joined(
                    json.dumps(join), list(filter(None, keys)), rows(join["left"]), rows(join["right"]), rows(join)
                )
            if condition:
                text = as_sql(where_clause=condition).partition(" WHERE ")[2]
                self.narrowed(text, f"filter {_short(text)}", rows(source), rows(source, condition))
            for own in _filters_of_aggregates(node["select_list"]):
                both = {"class": "CONJUNCTION", "type": "CONJUNCTION_AND", "alias": "", "children": [condition, own]}
                text, after = as_sql(where_clause=own).partition(" WHERE ")[2], rows(source, both if condition else own)
                self.narrowed(text, f"filter {_short(text)}", rows(source, condition), after)


def _selects(node: Any) -> list[Any]:
    """The SELECT clauses of a query, innermost first, without those inside expressions."""
    named = [entry["value"].get("query_node") or entry["value"]["query"]["node"] for entry in node["cte_map"]["map"]]
    inner = node.get("from_table", {}).get("subquery", {}).get("node")
    parts = [*named, *filter(None, [inner, node.get("left"), node.get("right")]), *node.get("children", ())]
    return [*(found for part in parts for found in _selects(part)), *[node] * (node["type"] == "SELECT_NODE")]


def _filters_of_aggregates(part: Any) -> list[Any]:
    """The conditions of the FILTER clauses in some expressions, except in their subqueries."""
    if isinstance(part, dict) and part.get("class") != "SUBQUERY":
        return [part["filter"]] if part.get("filter") else _filters_of_aggregates(list(part.values()))
    return [found for one in part for found in _filters_of_aggregates(one)] if isinstance(part, list) else []


def _joins(source: Any) -> list[Any]:
    return [*_joins(source["left"]), source] if source["type"] == "JOIN" and source["ref_type"] != "CROSS" else []


def expression_at(frame: types.FrameType, code: str) -> str:
    """The last step of the expression that a frame is working out: a filter's condition, or a method's call."""
    first, last, start, end = next(itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Subscript | ast.Call) and (node.end_lineno, node.end_col_offset) == (last, end):
            if isinstance(node, ast.Subscript):
                return _short(ast.unparse(node.slice.elts[0] if isinstance(node.slice, ast.Tuple) else node.slice))
            arguments = ", ".join(map(ast.unparse, [*node.args, *node.keywords]))
            return _short(f"{getattr(node.func, 'attr', '')}({arguments})")
    return _short(code.splitlines()[(first or 1) - 1][start:])


def _short(code: str) -> str:
    code = " ".join(code.split())
    return code if len(code) <= _LONGEST_CODE else f"{code[: _LONGEST_CODE - 1]}…"


def _rows(number: int) -> str:
    return f"{number:,} row{'s' * (number != 1)}"
