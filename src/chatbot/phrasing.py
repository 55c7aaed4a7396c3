"""What the words of a request say for certain, read by rule. The rules know English only."""

import re

from chatbot.passages import terms_of

_SMALL_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBER = rf"\d+(?:[.,]\d+)*|{'|'.join(_SMALL_NUMBERS[2:])}|twelve|\w+teen|(?:twen|thir|for|fif|six)ty|hundred|dozen"
# A share or a factor tells of no amount, and "the two" only counts what was named.
_AMOUNT = re.compile(rf"(?<![\w.])(?<!the )(?<!these )(?<!all )(?>{_NUMBER})\b(?!\s?(%|percent|times))", re.IGNORECASE)
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d|\b\d\d?[./]\d\d?[./]\d{4}|[A-Z][a-z]+ (\d\d?, )?(19|20)\d\d\b")
_OPENS_WITH_THE_REQUEST = re.compile(
    r"\W*(please|how|what|which|who|where|why|is|are|do|does|can|calculate|compute|count|find|list|work|take|add"
    r"|sum|write|explain|tell|give|show|make|plot|draw|convert|sort|compare|determine|generate|simulate|solve)\b",
    re.IGNORECASE,
)
_WANTS_AN_AMOUNT = re.compile(r"\b(how (?!do|can|to)\w+|what|calculate|compute|find|determine|work out)\b", re.I)
_OF_A_SCRIPT = re.compile(r"\b(plot|chart|graph|script|code|simulat\w+)\b", re.IGNORECASE)
_NAME = re.compile(r"(?<=[a-z,:] )[A-Z][\w'’-]+(?: [A-Z][\w'’-]*)*")
_MEASURE = re.compile(
    r"%|\b(percent|ratio|(height|depth|length|width|weight|area|size|speed|distance|population|price)s?"
    r"|(tall|high|deep|long|short|wid|larg|bigg|small|heavi|fast|slow)(er|est))\b",
    re.IGNORECASE,
)
_PLACES = re.compile(rf"\b(\d{{1,2}}|{'|'.join(_SMALL_NUMBERS)})[ -](?:decimal|dp\b|d\.p\.)", re.IGNORECASE)
_IDENTIFIER = re.compile(r"[A-Za-z]_\w")
_CLAUSE_END = re.compile(r"[.?!]\s+|[;\n]")
_QUOTED = re.compile(r"""(?<!\w)["'“‘]([^"'“”‘’\n]{1,40})["'”’](?!\w)""")


def is_word_problem(question: str) -> bool:
    """Whether it first tells of several amounts, and then asks for one that follows from them."""
    if _OPENS_WITH_THE_REQUEST.match(question) or _OF_A_SCRIPT.search(question) or _DATE.search(question):
        return False
    return len(_AMOUNT.findall(question)) > 1 and bool(_WANTS_AN_AMOUNT.search(question))


def lacks_its_figures(question: str) -> bool:
    """Whether it sets the measures of named things against each other, and gives none of them."""
    has_figures = _AMOUNT.search(question) or quoted(question)
    return not has_figures and len(set(_NAME.findall(question))) > 1 and bool(_MEASURE.search(question))


def decimal_places(question: str, name: str = "") -> int | None:
    """Those that it asks for: in the clause that speaks most of `name`, or with no name, throughout."""
    if not _PLACES.search(question):
        return None
    wanted, asked = set(terms_of(name)), []
    for clause in _CLAUSE_END.split(question):
        mentions = [found.end() for found in re.finditer(rf"\b{re.escape(name)}\b", clause)] if name else []
        bearing = len(wanted & set(terms_of(clause))) + bool(mentions)
        numbers = [int(n) if n.isdigit() else _SMALL_NUMBERS.index(n.lower()) for n in _PLACES.findall(clause)]
        # One that first lists other names, and then speaks of one of those, counts for less.
        is_last_named = bool(mentions) and not _IDENTIFIER.search(clause, mentions[-1])
        asked += [((bearing, is_last_named), number) for number in numbers if bearing or not name]
    best = {number for rank, number in asked if rank == max(asked)[0]}
    return best.pop() if len(best) == 1 else None


def is_named(column: str, question: str) -> bool:
    words = r"[\s_]+".join(map(re.escape, re.split(r"[\s_]+", column.strip())))
    return len(column.strip()) > 1 and bool(re.search(rf"(?<!\w){words}s?(?!\w)", question, re.IGNORECASE))


def asks_for_several(question: str) -> bool:
    return bool(re.search(r"\b(for|in|of|by) (each|every)\b", question, re.IGNORECASE))


def quoted(question: str) -> list[str]:
    return _QUOTED.findall(question)
