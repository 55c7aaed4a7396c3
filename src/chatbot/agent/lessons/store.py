"""The stored lessons: finding them, merging new ones in, and keeping score."""

import sqlite3
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from chatbot.agent.lessons.drafts import LessonDraft
from chatbot.checkpoint.database import Database
from chatbot.common.errors import UsageError
from chatbot.models import Lesson
from chatbot.models.repairs import Conversion

_FIRST_CONFIDENCE = 0.6
_STEP = 0.25  # Each outcome moves the confidence this much of the way to 1 or 0, so old ones fade.
_RETIRE_BELOW = 0.3
_MOST_FOUND = 3
_COLUMNS = ", ".join(Lesson.model_fields)


class NoSuchLesson(UsageError):
    """The lesson was never stored, or has been deleted."""


class Lessons:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Lesson]:
        with self._database.reading() as db:
            return _select(db, "1 ORDER BY retired, confidence DESC, last_seen DESC")

    def conversions(self, table: str) -> list[tuple[Lesson, Conversion]]:
        """What is known of the columns of the tables with this key."""
        with self._database.reading() as db:
            rows = db.execute("SELECT lesson_id, fix FROM proven WHERE key GLOB ?", (f"column {table} *",)).fetchall()
            return [
                (lesson, Conversion.model_validate_json(fix))
                for lesson_id, fix in rows
                for lesson in _select(db, "id = ?", lesson_id)
            ]

    def proven(self, key: str) -> tuple[Lesson, str] | None:
        """The stored fix for exactly this script and error, if any."""
        with self._database.reading() as db:
            if row := db.execute("SELECT lesson_id, fix FROM proven WHERE key = ?", (key,)).fetchone():
                return next(((lesson, row[1]) for lesson in _select(db, "id = ? AND NOT retired", row[0])), None)
        return None

    def scripts(self) -> dict[int, list[str]]:
        """The repaired scripts that the lessons hold, by the lesson's id."""
        query = "SELECT id, fix FROM proven JOIN lessons ON id = lesson_id WHERE strategy = 'model'"
        found: dict[int, list[str]] = {}
        with self._database.reading() as db:
            for lesson_id, fix in db.execute(query):
                found.setdefault(lesson_id, []).append(fix)
        return found

    def for_planning(self, question: str) -> list[Lesson]:
        """The lessons about a website or a whole tool. Websites that the question names come first."""
        where = "strategy = 'replan' AND tool IN ('search', 'scrape') AND NOT retired"
        order = "context != '' AND instr(?, context) DESC, context = '' DESC, last_seen DESC"
        with self._database.reading() as db:
            return _select(db, f"{where} ORDER BY {order} LIMIT {_MOST_FOUND}", question.lower())

    def forget(self, ids: Iterable[int] | None) -> list[Lesson]:
        """Deletes these lessons, or with None all of them."""
        with self._database.writing() as db:
            known = {lesson.id: lesson for lesson in _select(db, "1")}
            chosen = list(dict.fromkeys(known if ids is None else ids))
            if unknown := [lesson_id for lesson_id in chosen if lesson_id not in known]:
                raise NoSuchLesson(f"There is no lesson {unknown[0]}; see `ask lessons`.")
            db.executemany("DELETE FROM lessons WHERE id = ?", [(lesson_id,) for lesson_id in chosen])
            return [known[lesson_id] for lesson_id in chosen]


def add(db: sqlite3.Connection, draft: LessonDraft) -> None:
    """Stores a lesson. One that is known already counts as a success of the old."""
    if draft.error_type == "Column" and draft.proven:  # A column has one lesson: its latest.
        db.execute("DELETE FROM lessons WHERE id IN (SELECT lesson_id FROM proven WHERE key = ?)", draft.proven[:1])
    if known := _same_as(db, draft):
        lesson_id = known[0].id
        score(db, lesson_id, worked=True)
    else:
        row = asdict(draft) | {"confidence": _FIRST_CONFIDENCE, "successes": 1, "failures": 0, "retired": False}
        row = {name: value for name, value in row.items() if name != "proven"} | {"last_seen": _now()}
        query = f"INSERT INTO lessons ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        lesson_id = db.execute(query, list(row.values())).lastrowid or 0
    if draft.proven:
        db.execute("INSERT OR REPLACE INTO proven VALUES (?, ?, ?)", (draft.proven[0], lesson_id, draft.proven[1]))


def _same_as(db: sqlite3.Connection, draft: LessonDraft) -> list[Lesson]:
    """A repair is of one script. Another script's is another lesson, however like their errors are."""
    if draft.strategy == "model" and draft.proven:
        return _select(db, "id IN (SELECT lesson_id FROM proven WHERE key = ? AND fix = ?)", *draft.proven)
    same = "tool = ? AND signature = ? AND context = ? AND advice = ? AND error_type != 'Column'"
    return _select(db, same, draft.tool, draft.signature, draft.context, draft.advice)


def undo(db: sqlite3.Connection, conversion: Conversion) -> None:
    """Deletes the lesson of a conversion that had to be taken out of a script."""
    query = "DELETE FROM lessons WHERE id IN (SELECT lesson_id FROM proven WHERE key = ? AND json_extract(fix, ?) = ?)"
    db.execute(query, (conversion.key, "$.code", conversion.code))


def score(db: sqlite3.Connection, lesson_id: int, *, worked: bool) -> None:
    confidence = f"round(confidence + {_STEP} * (:worked - confidence), 3)"
    db.execute(
        f"""UPDATE lessons SET confidence = {confidence}, retired = {confidence} < {_RETIRE_BELOW}, last_seen = :now,
        successes = successes + :worked, failures = failures + 1 - :worked WHERE id = :id""",
        {"worked": worked, "now": _now(), "id": lesson_id},
    )


def disprove(db: sqlite3.Connection, key: str) -> None:
    db.execute("DELETE FROM proven WHERE key = ?", (key,))


def doubt_warnings(db: sqlite3.Connection, tool: str, site: str) -> None:
    """Lowers the confidence of lessons that warn against a tool or a website, after it has just worked."""
    query = "SELECT id FROM lessons WHERE strategy = 'replan' AND context = ? AND tool = ? AND NOT retired"
    for (lesson_id,) in db.execute(query, (site, tool)).fetchall():
        score(db, lesson_id, worked=False)


def _select(db: sqlite3.Connection, where: str, *values: Any) -> list[Lesson]:
    rows = db.execute(f"SELECT {_COLUMNS} FROM lessons WHERE {where}", values)
    return [Lesson(**dict(zip(Lesson.model_fields, row, strict=True))) for row in rows]


def _now() -> str:
    return datetime.now(UTC).isoformat()
