"""Finds the parts of a question that asks for several things, since a small model would answer one of them and stop."""

import itertools

from chatbot.agent.replies import Complete, decide, lines_from
from chatbot.common.passages import terms_of
from chatbot.llm import prompts
from chatbot.llm.grammars import any_of, words_of
from chatbot.verify import words

_RULES = r"""
root ::= "Asked: " thing (("; " thing){1,4} ("\n" line){2,5})?
thing ::= word (" " word){0,3}
line ::= word (" " word){1,25}
"""
_LONGEST_SPLIT = 400
"""A longer question spells out its method, which its parts would lose."""
_LEAST_KEPT = 0.6


def parts_of(question: str, complete: Complete) -> list[str]:
    """The parts, in the question's own words. A question for one thing is its own only part."""
    if len(question) > _LONGEST_SPLIT:
        return [question]
    # With only the question's words, it can neither translate it nor add a condition.
    own = words_of(question)
    grammar = f"{_RULES}word ::= {any_of([*own, *map(str.lower, own)])}\n"
    lines = lines_from(complete, "parts", prompts.load("parts").part("case", question=question), grammar)[1:]
    parts = list(dict.fromkeys(line[0].upper() + line[1:] for line in lines))
    return parts if len(parts) > 1 and _are_several(parts, question) else [question]


def stand_alone(parts: list[str], question: str, complete: Complete) -> bool:
    """Whether each part can be a task: together they keep the question's conditions, and none refers to another."""
    asked, kept = set(terms_of(question)), set(terms_of(" ".join(parts)))
    if any(term[0].isdigit() for term in asked - kept) or len(asked & kept) < _LEAST_KEPT * len(asked):
        return False
    return not any(_refers_back(one, two, complete) for one, two in itertools.pairwise(parts))


def _refers_back(earlier: str, part: str, complete: Complete) -> bool:
    """Whether a part needs the one before it, as "how many" does after "which product sold most".

    The model errs both ways, so it is asked only where the words leave it open.
    """
    if not set(terms_of(words.QUANTITY.sub("", part))) - set(terms_of(earlier)):
        return True
    names = {word for word in words_of(earlier)[1:] if word[0].isupper() or word[0].isdigit()}
    if names and names <= set(words_of(part)):
        return False
    return (
        bool(words.POINTS_BACK.search(part))
        or decide(complete, "follow_up", earlier=earlier, question=part) == "follow-up"
    )


def _are_several(parts: list[str], question: str) -> bool:
    """It is apt to say one thing twice, or to cut a question at a comma and call a condition a part.

    Real parts each have a word of their own. And they were separate questions, or a word joined them that is now gone.
    """
    terms = [set(terms_of(part)) for part in parts]
    is_repeat = any(one <= other for one, other in itertools.permutations(terms, 2))
    kept = set(words_of(" ".join(parts).casefold()))
    has_lost_a_word = any(word not in kept for word in words_of(question.casefold())[1:-1])
    return not is_repeat and (has_lost_a_word or question.count("?") > 1)
