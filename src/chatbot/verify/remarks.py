"""Tells the words of an answer that are about the data from those that are the model's own."""

import calendar
import re

from chatbot.common.passages import terms_of
from chatbot.verify import words
from chatbot.verify.figures import Figure
from chatbot.verify.grounds import Grounds
from chatbot.verify.statements import Statement

_CAPITALISED = r"[A-ZÀ-ÖØ-Þ][^\W\d_]+"
_NAME = re.compile(rf"{_CAPITALISED}(?: {_CAPITALISED})*")
_MID_SENTENCE = re.compile(r"(?:[^\W\d_]|,) [*_\"“]{0,2}\Z")
_WORD_BEFORE = re.compile(r"(?P<word>[A-ZÀ-ÖØ-Þ][^\W_]*|§)[ \u00a0-]?\Z")
_PLACE_BEFORE = re.compile(r"(?i)(?:\b(?:top|first|last|bottom|rank|place|no\.|platz|puesto)|#|\A\|)[ *:]*\Z")
_GERMAN = re.compile(r"\b(?:der|die|das|und|ist|mit|von|im|beträgt|sind|hat|ein|eine|es|den)\b", re.IGNORECASE)
_ORDINARY = {name.casefold() for name in (*calendar.month_name, *calendar.month_abbr, *calendar.day_name)} | {"python"}
_FEWEST_OWN_WORDS = 3
_LEVELS = ("90%", "95%", "99%", "1%", "5%", "0.05", "0.01", "0.001")


def is_part_of_a_name(figure: Figure, statement: Statement, grounds: Grounds) -> bool:
    """Whether it is a version, a standard's number or a place in a ranking: Postgres 16, ISO 8601, the top 3."""
    before = statement.text[: figure.start - statement.start]
    if not re.fullmatch(r"\d+(\.\d+)?", figure.text):
        return False
    if _PLACE_BEFORE.search(before):
        return figure.value <= max(grounds.cells.lengths, default=0)
    found = _WORD_BEFORE.search(before)
    if not found or found["word"] in grounds.data_values or words.HEDGE.fullmatch(found["word"]):
        return False
    labels = (label.text for cell in grounds.cells.all for label in cell.at)
    if any(found["word"].casefold() in re.split(r"[\W_]+", label.casefold()) for label in set(labels)):
        return False
    is_ordinary_start = found["word"].istitle() and not _MID_SENTENCE.search(before[: found.start()])
    return not is_ordinary_start or statement.kind == "heading" or is_aside(figure, statement, grounds)


def is_customary(figure: Figure, statement: Statement) -> bool:
    """Whether it belongs to a way of speaking: the 100 of a percentage, "out of 5", the 95% of an interval."""
    start, end = statement.clause_at(figure.start)
    before = statement.text[start : figure.start - statement.start].rstrip()
    if before.endswith(("/", "×", "*")) or words.ends_with(before, words.OUT_OF):
        is_a_scale = figure.text in ("5", "10") and before.endswith(("/", "out of"))
        if is_a_scale or figure.text in ("100", "100%", "100 %", "1,000", "100,000"):
            return True
    is_a_level = figure.text.replace(" ", "").replace(",", ".") in _LEVELS and not before.endswith(("<", ">", "≤", "≥"))
    return is_a_level and bool(words.CONVENTION.search(statement.text[start:end]))


def is_advice(statement: Statement, until: int | None = None) -> bool:
    """Whether it is advice, by its heading or by its words up to a place in the answer."""
    introduction = statement.context if statement.kind == "item" else ""
    return bool(
        words.ADVICE.search(f"{statement.heading} {introduction} {statement.text[: until and until - statement.start]}")
    )


def is_aside(figure: Figure, statement: Statement, grounds: Grounds) -> bool:
    """Whether a figure is in advice; or is a plain one among hardly any words of the question or the results."""
    terms = _terms(statement.text)
    own = terms - grounds.terms
    is_apart = len(own) >= _FEWEST_OWN_WORDS and len(own) > 3 * len(terms - own)
    return is_advice(statement, figure.start) or (is_apart and figure.text.isdigit() and figure.unit.isalpha())


def has_own_words(statement: Statement, grounds: Grounds) -> bool:
    """Whether it may say more than its figures do: it compares, says yes or no, or has words that no result has."""
    judging = (
        words.GREATEST,
        words.LEAST,
        words.BEATS,
        words.TRAILS,
        words.RISES,
        words.FALLS,
        words.YES,
        words.DENIES,
    )
    is_a_judgement = any(pattern.search(statement.text) for pattern in judging) or bool(
        unfound_cause(statement, grounds)
    )
    return is_a_judgement or len(_terms(statement.text) - grounds.terms) >= _FEWEST_OWN_WORDS


def unfound_cause(statement: Statement, grounds: Grounds) -> str:
    """The cause that it gives, if that is mostly in words which no result or source has; or ""."""
    found = words.CAUSE.search(statement.text)
    if not found or is_advice(statement):
        return ""
    _, end = statement.clause_at(statement.start + found.end())
    terms = _terms(statement.text[found.end() : end])
    return statement.text[found.start() : end].strip(" .") if len(terms - grounds.terms) > len(terms) / 2 else ""


def unknown_names(statement: Statement, grounds: Grounds, answer: str) -> list[str]:
    """Its names that no result or source has. A value of an attached table counts as a name wherever it stands."""
    if statement.kind == "heading" or is_advice(statement):
        return []
    capitalises_nouns = len({word.lower() for word in _GERMAN.findall(answer)}) > 1
    names = []
    for found in _NAME.finditer(statement.text):
        is_mid_sentence = _MID_SENTENCE.search(statement.text[: found.start()])
        is_name = is_mid_sentence and not capitalises_nouns and not found[0].isupper()
        # At the start of a sentence, the first word may be no part of the name.
        values = [name for name in (found[0], found[0].partition(" ")[2]) if name in grounds.data_values]
        names += values[:1] or [found[0]] * bool(is_name)
    ordinary = set(terms_of(" ".join(_ORDINARY)))
    return [name for name in names if not _terms(name) - ordinary <= grounds.terms]


def _terms(text: str) -> set[str]:
    return {term for term in terms_of(text) if not term[0].isdigit() and len(term) > 1}
