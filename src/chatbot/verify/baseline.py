"""Holds a rerun's task to what its first run established: how well its joins and filters matched."""

import math
import operator
from collections.abc import Iterable, Mapping
from typing import Any

from chatbot.common.errors import TaskError
from chatbot.models.attempt import Outcome
from chatbot.models.evidence import Baseline, Match
from chatbot.models.state import TaskState, is_all_none

ACCEPT = "If that is right, pass --accept-changes."
_COMMON_SHARE = 0.1
_FEW_ROWS, _MANY_ROWS = 3, 10
_STANDARD_ERRORS = 4
_MOST_LOST_BY_A_JOIN = 0.1


def baseline_of(task: TaskState) -> Baseline | None:
    """What a rerun of this task is held to. A rerun passes its own on, so that the data cannot drift by small steps."""
    if task.status != "succeeded" or task.checks or not task.spec.calculates:
        return task.baseline
    first = task.baseline or Baseline(matches={}, has_value=not _is_empty(task.result))
    return Baseline(matches=task.evidence.matches | first.matches, has_value=first.has_value)


def check(baseline: Baseline, outcome: Outcome) -> None:
    """Raises TaskError if the outcome breaks the baseline. Nothing is then made from its result.

    The outcome may be that of a script which crashed, since such a break is then the likely cause.
    """
    pairs = [
        (was, outcome.evidence.matches[place])
        for place, was in baseline.matches.items()
        if place in outcome.evidence.matches
    ]
    changes = [change for was, now in pairs if (change := _change(was, now))]
    if baseline.has_value and outcome.error is None and _is_empty(outcome.result):
        changes.append("the result is empty, which it was not at first")
    if changes:
        raise TaskError("permanent", "DataChanged", f"The data has changed: {changes[0]}. {ACCEPT}")


def added_up(all_matches: Iterable[Mapping[str, Match]]) -> dict[str, Match]:
    """The matches of a task's items, as those of one script. Single items may differ widely."""
    total: dict[str, Match] = {}
    for place, match in (pair for matches in all_matches for pair in matches.items()):
        if earlier := total.get(place):
            rows = list(map(operator.add, match.rows, earlier.rows))
            matched = list(map(operator.add, match.matched, earlier.matched))
            match = match.model_copy(update={"rows": rows, "matched": matched, "pairs": match.pairs + earlier.pairs})
        total[place] = match
    return total


def _is_empty(result: Any) -> bool:
    return result in ([], {}) or is_all_none(result)


def _change(was: Match, now: Match) -> str | None:
    side = _side_of_the_data(was)
    if not was.rows[side] or len(now.rows) != len(was.rows) or len(now.matched) != len(was.matched):
        return None
    rows, matched = now.rows[side], now.matched[side]
    if _matches_otherwise(was.kind, was.rows[side], was.matched[side], rows, matched):
        verb = "keeps" if was.kind == "drop" else "matches"
        before = f"{was.matched[side]:,} of {was.rows[side]:,}"
        return f"the {was.step} {verb} {matched:,} of {rows:,} rows, against {before} at first"
    if was.pairs == was.matched[side] and now.pairs > matched and was.kind == "join":
        return f"the {was.step} makes {now.pairs:,} rows of {matched:,}, since keys repeat, which they did not at first"
    return None


def _side_of_the_data(match: Match) -> int:
    """Of a join's two tables, the one whose rows are looked up in the other. That one's rows may go unused.

    It is the one in which more rows matched, since its keys repeat; or else the one that matched more fully.
    """
    sides = range(min(len(match.rows), len(match.matched)))
    return max(sides, key=lambda side: (match.matched[side], -match.rows[side]))


def _matches_otherwise(kind: str, first_rows: int, first_matched: int, rows: int, matched: int) -> bool:
    share = first_matched / first_rows
    expected = share * rows
    if matched == 0:
        return share >= _COMMON_SHARE or expected >= _FEW_ROWS
    if kind == "join" and share == 1:
        return matched < rows
    if kind == "filter" and matched == rows:  # What it left out may now be spelled in another way.
        return rows - expected >= _MANY_ROWS
    if kind == "filter" and matched >= first_matched / 2:  # It may pick one month from a file that grows.
        return False
    pooled = (first_matched + matched) / (first_rows + rows)
    error = math.sqrt(pooled * (1 - pooled) * (1 / first_rows + 1 / rows))
    least = share * (1 - _MOST_LOST_BY_A_JOIN) if kind == "join" else share / 2
    return matched / rows < min(least, share - _STANDARD_ERRORS * error)
