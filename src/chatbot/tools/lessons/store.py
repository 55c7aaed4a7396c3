"""The stored lessons: finding those that match a failure, merging new ones in, and keeping score."""

import sqlite3
from collections.abc import Collection, Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from chatbot.checkpoint.database import Database
from chatbot.common.errors import UsageError
from chatbot.models import Lesson
from chatbot.models.state import Clues
from chatbot.tools.lessons.drafts import LessonDraft
from chatbot.tools.lessons.masking import similarity

_DUPLICATE = 0.8
_MATCH = 0.7
_CONTEXT_WEIGHT = 0.35
_FIRST_CONFIDENCE = 0.6
_STEP = 0.25  # Each outcome moves the confidence this much of the way to 1 or 0, so old ones fade.
_RETIRE_BELOW = 0.3
_CANDIDATES = 100  # Look-ups weigh only the latest, so that their time does not grow with the store.
_MOST_FOUND = 3
_COLUMNS = ", ".join(Lesson.model_fields)


class Lessons:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Lesson]:
        with self._database.reading() as db:
            return _select(db, "1 ORDER BY retired, confidence DESC, last_seen DESC")

    def matching(self, error_type: str, clues: Clues) -> list[Lesson]:
        """The lessons for a failure, ranked by the similarity of the failures and by how well each has worked."""
        with self._database.reading() as db:
            candidates = _candidates(db, clues.tool, error_type, clues.signature)
        scored = [(_likeness(lesson, clues), lesson) for lesson in candidates if not lesson.retired]
        scored.sort(key=lambda pair: -(pair[0] ** 2) * pair[1].confidence)
        return [lesson for likeness, lesson in scored if likeness >= _MATCH][:_MOST_FOUND]

    def proven(self, key: str) -> tuple[Lesson, str] | None:
        """The stored fix for exactly this script and error, if any."""
        with self._database.reading() as db:
            if row := db.execute("SELECT lesson_id, fix FROM proven WHERE key = ?", (key,)).fetchone():
                return next(((lesson, row[1]) for lesson in _select(db, "id = ? AND NOT retired", row[0])), None)
        return None

    def for_planning(self, question: str) -> list[Lesson]:
        """The lessons about a website or a whole tool. Websites that the question names come first."""
        where = "strategy = 'replan' AND tool IN ('search', 'scrape') AND NOT retired"
        order = "context != '' AND instr(?, context) DESC, context = '' DESC, last_seen DESC"
        with self._database.reading() as db:
            return _select(db, f"{where} ORDER BY {order} LIMIT {_MOST_FOUND}", question.lower())

    def unworded(self) -> list[tuple[int, str]]:
        with self._database.reading() as db:
            query = f"SELECT id, unworded FROM lessons WHERE unworded IS NOT NULL ORDER BY id DESC LIMIT {_MOST_FOUND}"
            return db.execute(query).fetchall()

    def word(self, lesson_id: int, advice: str | None) -> None:
        with self._database.writing() as db:
            query = "UPDATE lessons SET advice = coalesce(?, advice), unworded = NULL WHERE id = ?"
            db.execute(query, (advice, lesson_id))

    def forget(self, ids: Iterable[int] | None) -> list[Lesson]:
        """Deletes these lessons, or with None all of them."""
        with self._database.writing() as db:
            known = {lesson.id: lesson for lesson in _select(db, "1")}
            chosen = list(dict.fromkeys(known if ids is None else ids))
            if unknown := [lesson_id for lesson_id in chosen if lesson_id not in known]:
                raise UsageError(f"There is no lesson {unknown[0]}; see `ask lessons`.")
            db.executemany("DELETE FROM lessons WHERE id = ?", [(lesson_id,) for lesson_id in chosen])
            return [known[lesson_id] for lesson_id in chosen]


def add(db: sqlite3.Connection, draft: LessonDraft, credited: Collection[int] = ()) -> int:
    """Stores a lesson. One that is nearly a duplicate counts as a success of the old, unless that is `credited`."""
    candidates = _candidates(db, draft.tool, draft.error_type, draft.signature)
    likeness, twin = max(((_sameness(c, draft), c) for c in candidates), key=lambda pair: pair[0], default=(0, None))
    if twin and likeness >= _DUPLICATE:
        lesson_id = twin.id
        if lesson_id not in credited:
            score(db, lesson_id, worked=True)
    else:
        row = asdict(draft) | {"confidence": _FIRST_CONFIDENCE, "successes": 1, "failures": 0, "retired": False}
        row = {name: value for name, value in row.items() if name != "proven"} | {"last_seen": _now()}
        query = f"INSERT INTO lessons ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        lesson_id = db.execute(query, list(row.values())).lastrowid or 0
    if draft.proven:
        db.execute("INSERT OR REPLACE INTO proven VALUES (?, ?, ?)", (draft.proven[0], lesson_id, draft.proven[1]))
    return lesson_id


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


def _candidates(db: sqlite3.Connection, tool: str, error_type: str, signature: str) -> list[Lesson]:
    latest = f"ORDER BY last_seen DESC LIMIT {_CANDIDATES}"
    found = _select(db, f"tool = ? AND signature = ? {latest}", tool, signature)
    found += _select(db, f"tool = ? AND error_type = ? {latest}", tool, error_type)
    return list({lesson.id: lesson for lesson in found}.values())


def _likeness(lesson: Lesson, clues: Clues) -> float:
    if lesson.tool != "python" and lesson.context != clues.context:
        return 0.0  # One site says nothing about another.
    signature, context = similarity(lesson.signature, clues.signature), similarity(lesson.context, clues.context)
    return max(signature * (1 - _CONTEXT_WEIGHT) + context * _CONTEXT_WEIGHT, _MATCH if signature == 1 else 0)


def _sameness(lesson: Lesson, draft: LessonDraft) -> float:
    is_exact = draft.tool != "python" or draft.strategy == "install"
    if is_exact and (lesson.context, lesson.advice) != (draft.context, draft.advice):
        return 0.0
    return min(similarity(lesson.signature, draft.signature), similarity(lesson.advice, draft.advice))


def _select(db: sqlite3.Connection, where: str, *values: Any) -> list[Lesson]:
    rows = db.execute(f"SELECT {_COLUMNS} FROM lessons WHERE {where}", values)
    return [Lesson(**dict(zip(Lesson.model_fields, row, strict=True))) for row in rows]


def _now() -> str:
    return datetime.now(UTC).isoformat()
