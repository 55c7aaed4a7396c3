"""What the tools that find a fact share: how a question uses earlier findings, and how a finding is recorded."""

from collections.abc import Sequence

from chatbot.models import Claim
from chatbot.models.attempt import Attempt, Outcome


def question_of(attempt: Attempt) -> str:
    """The task's input, with each need's result in place of its id in braces."""
    question = attempt.task.input
    for need in attempt.needs:
        question = question.replace(f"{{{need.id}}}", str(need.result))
    return question


def outcome_of(question: str, answer: str, quotations: Sequence[tuple[str, str]]) -> Outcome:
    """`quotations` are pairs of a source and its words."""
    outcome = Outcome(result=answer, shape="value")
    text = f"{question} {answer}"
    outcome.output.claims = [Claim(text=text, source=name, support="quoted", basis=words) for name, words in quotations]
    return outcome
