"""Has a small model write a follow-up in full. Left as it is, its query would lose what the earlier turn said."""

from chatbot.agent.replies import Complete, lines_from
from chatbot.agent.turns import Turn
from chatbot.common.passages import terms_of
from chatbot.common.text import one_line
from chatbot.llm import prompts
from chatbot.llm.grammars import any_of, words_of
from chatbot.verify.words import DENIES

_LONGEST_QUESTION = 400
_MOST_NAMES, _LONGEST_NAME = 5, 100


def in_full(question: str, turn: Turn, complete: Complete) -> str | None:
    """The question with what it takes from the turn before. None if it takes nothing, or the model loses its point."""
    results = [turn.results[name] for name in turn.last_results if name in turn.results]
    earlier = results[0].input if len(results) == 1 and results[0].tool == "python" else turn.question
    if len(question) + len(earlier) > _LONGEST_QUESTION:
        return None
    prompt, names = prompts.load("restate"), ", ".join(_names_in(results[0].result) if len(results) == 1 else [])
    answer = f"{prompt.part('answer', names=names)}\n" if names else ""
    # With only the words that were said, it can add no condition.
    said = words_of(f"{earlier} {names} {question}")
    grammar = f'root ::= word (" " word){{1,60}}\nword ::= {any_of([*said, *map(str.lower, said)])}\n'
    case = prompt.part("case", earlier=earlier, answer=answer, question=question)
    whole = " ".join(lines_from(complete, "restate", case, grammar))
    if not _keeps_its_point(whole, question, earlier):
        return None
    return whole[0].upper() + whole[1:] + "?" * question.rstrip().endswith("?")


def _names_in(result: object) -> list[str]:
    """The few names that "they" or "it" may stand for."""
    values = list(result.values()) if isinstance(result, dict) else result if isinstance(result, list) else [result]
    names = [one_line(value, _LONGEST_NAME) for value in values if isinstance(value, str)]
    return names if len(names) <= _MOST_NAMES else []


def _keeps_its_point(whole: str, question: str, earlier: str) -> bool:
    """Whether it adds to the question, and has most of what is new there, with every number, name and denial."""
    kept, own = set(terms_of(whole)), set(terms_of(question))
    new = own - set(terms_of(earlier))
    exact = {term for word in words_of(question)[1:] if len(word) > 1 and word[0].isupper() for term in terms_of(word)}
    exact |= {term for term in own if term[0].isdigit()}
    keeps_denial = bool(DENIES.search(whole)) or not DENIES.search(" ".join(words_of(question)[1:]))
    return bool(kept - own) and 3 * len(new & kept) >= len(new) and exact <= kept and keeps_denial
