"""Records what a script reads, and how many rows each of its filters and joins leaves."""

import ast
import itertools
import json
import operator
import types
from contextlib import suppress
from typing import Any

from .same_table import nodes_in, tree_of

_MOST_STEPS, _MOST_MATCHES = 30, 200
_LONGEST_CODE = 120


class Trail:
    """The steps, as sentences. A place in the code that runs many times, as in a loop, counts once."""

    def __init__(self) -> None:
        self._steps: dict[object, str] = {}
        self.matches: dict[str, dict[str, Any]] = {}
        """The figures that a rerun is held to; see `Match` in models/evidence.py. Those of a loop are added up."""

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

    def matched(self, place: str, step: str, kind: str, rows: list[int], matched: list[int], pairs: int = 0) -> None:
        if earlier := self.matches.get(place):
            rows = list(map(operator.add, rows, earlier["rows"]))
            matched = list(map(operator.add, matched, earlier["matched"]))
            pairs += earlier["pairs"]
        if earlier or len(self.matches) < _MOST_MATCHES:
            self.matches[place] = {"step": _short(step), "kind": kind, "rows": rows, "matched": matched, "pairs": pairs}

    def queried(self, query: str, connection: Any) -> None:
        """Counts the rows that each part of a query has after its joins, and after its filter."""
        parts = _QueryParts(query, connection)
        for node in itertools.islice(_selects(parts.top), 6):
            source, condition = node["from_table"], node["where_clause"]
            for join in _joins(source):
                self._count_join(parts, join)
            if condition:
                self._filtered(parts.text_of(condition), parts.rows(source), parts.rows(source, condition))
            for own in _filters_of_aggregates(node["select_list"]):
                both = {"class": "CONJUNCTION", "type": "CONJUNCTION_AND", "alias": "", "children": [condition, own]}
                after = parts.rows(source, both if condition else own)
                self._filtered(parts.text_of(own), parts.rows(source, condition), after)
            for case in (one["when_expr"] for one in nodes_in(node["select_list"]) if "when_expr" in one):
                with suppress(Exception):  # It may be a test of a total, and not of a row.
                    text = parts.text_of(case)
                    self.matched(text, f"case {text}", "filter", [parts.rows(source)], [parts.rows(source, case)])

    def _filtered(self, condition: str, before: int, after: int) -> None:
        self.narrowed(condition, f"filter {_short(condition)}", before, after)
        self.matched(condition, f"filter {condition}", "filter", [before], [after])

    def _count_join(self, parts: "_QueryParts", join: Any) -> None:
        keys = list(filter(None, join["using_columns"] or [parts.text_of(join["condition"])]))
        left, right = parts.rows(join["left"]), parts.rows(join["right"])
        self.joined(json.dumps(join), keys, left, right, parts.rows(join))
        if join["ref_type"] in ("REGULAR", "NATURAL"):
            turned = join | {"left": join["right"], "right": join["left"]}
            matched = [parts.rows(one | {"join_type": "SEMI"}) for one in (join, turned)]
            pairs = parts.rows(join | {"join_type": "INNER"})
            step = f"join on {', '.join(keys) or 'the columns in common'}"
            self.matched(parts.as_sql(from_table=join), step, "join", [left, right], matched, pairs)


class _QueryParts:
    """A query as DuckDB parses it. Any of its parts can be counted, or written as SQL again."""

    def __init__(self, query: str, connection: Any) -> None:
        self._connection = connection
        self.top = tree_of(query, connection)[0]["node"]
        (self._counting,) = tree_of("SELECT count(*)", connection)

    def rows(self, source: Any, condition: Any = None) -> int:
        return int(self._value(self.as_sql(from_table=source, where_clause=condition, cte_map=self.top["cte_map"])))

    def text_of(self, condition: Any) -> str:
        return self.as_sql(where_clause=condition).partition(" WHERE ")[2]

    def as_sql(self, **parts: Any) -> str:
        """A query that counts rows, with these parts."""
        tree = {"error": False, "statements": [self._counting | {"node": self._counting["node"] | parts}]}
        return str(self._value("SELECT json_deserialize_sql(?::JSON)", json.dumps(tree)))

    def _value(self, query: str, *parameters: str) -> Any:
        return self._connection.execute(query, parameters).fetchall()[0][0]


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


def position_of(frame: types.FrameType) -> tuple[int | None, ...]:
    """The first and last lines, and the first and last columns, of the expression that a frame is working out."""
    return next(itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))


def expression_at(frame: types.FrameType, code: str) -> str:
    """The last step of the expression that a frame is working out: a filter's condition, or a method's call."""
    first, last, start, end = position_of(frame)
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
