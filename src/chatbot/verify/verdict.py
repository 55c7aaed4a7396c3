"""The run's verdict, which is that of its weakest part, and the one line that says what was and was not checked."""

from collections.abc import Iterator, Sequence

from chatbot.common.source import INSTEAD
from chatbot.common.text import count, one_line
from chatbot.models import Checked, Claim
from chatbot.models.results import AGREED, DISAGREED, UNCHECKED
from chatbot.models.state import TaskState, is_from_earlier_turn
from chatbot.verify import agreement
from chatbot.verify.agreement import Verdict

_MOST_NAMED = 3
_LONGEST_GOAL = 60


def overall(tasks: Sequence[TaskState], claims: Sequence[Claim] = (), gaps: Sequence[str] = ()) -> tuple[Checked, str]:
    """`gaps` say what of the answer's own words is not borne out. The line is empty for plain talk."""
    verdicts = {one.task.id: one for one in agreement.verdicts(tasks)}
    own = [task for task in agreement.settled(tasks) if not is_from_earlier_turn(task)]
    own = [task for task in own if not (task.only_delivers and task.is_whole and not task.doubts)]
    scripts = [task for task in own if task.spec.calculates and task.status == "succeeded"]
    by_verdict: dict[Checked, list[TaskState]] = {"agreed": [], "disagreed": [], "unchecked": []}
    for task in scripts:
        by_verdict[verdicts[task.id].checked if task.id in verdicts else "unchecked"].append(task)
    agreed, disagreed, unchecked = by_verdict.values()
    is_only_script = len(scripts) == 1
    if disagreed:
        return "disagreed", DISAGREED if is_only_script else f"{DISAGREED.rstrip('.')} on {_named(disagreed)}."
    # Where nothing is agreed, it goes without saying that a result with no check was calculated only once.
    explained = [task for task in unchecked if agreed or task.id in verdicts]
    reasons = [_why_unchecked(task, verdicts.get(task.id), is_only_script=is_only_script) for task in explained]
    weak = [*filter(None, reasons), *(_other_weaknesses(own, claims) if agreed else ()), *gaps]
    if agreed and not weak and not unchecked:
        limits = {
            "Only the name was compared, not the amount.": any(one.is_only_of_a_name for one in verdicts.values()),
            "It did not cover the workbook's cells.": any(task.output.changes for task in agreed),
            "The figures in its advice and general remarks were not checked.": any(c.support == "none" for c in claims),
        }
        return "agreed", " ".join([AGREED, *(limit for limit, applies in limits.items() if applies)])
    if agreed:
        which = f" on {_named(agreed)}" if unchecked else ""
        return "unchecked", f"Partly checked: a second calculation agreed{which}, but {_listed(weak)}."
    if scripts and not any(claim.support == "quoted" for claim in claims):
        return "unchecked", f"{UNCHECKED.rstrip('.')}: {_listed(weak)}." if weak else UNCHECKED
    return "unchecked", _by_quotations(claims, [*(["nothing was calculated twice"] if scripts else []), *gaps])


def _why_unchecked(task: TaskState, verdict: Verdict | None, *, is_only_script: bool) -> str:
    of_task = "" if is_only_script else f" of {_named([task])}"
    if verdict and verdict.has_failed_check:
        return f"the check{of_task} failed"
    if verdict and verdict.leader is not verdict.task:
        return f"only one calculation{of_task} gave a whole result"
    if verdict and task.doubts:
        return f"the result{of_task} is in doubt"
    if verdict and any(check.status == "succeeded" for check in verdict.checks):
        if verdict.shared_guesses:
            return f"the check{of_task} rests on the same reading of {', '.join(map(repr, verdict.shared_guesses))}"
        return f"the check{of_task} only repeated the first script"
    return "" if is_only_script else f"{_named([task])} was calculated only once"


def _other_weaknesses(own: Sequence[TaskState], claims: Sequence[Claim]) -> Iterator[str]:
    """The parts of a run that no second calculation can confirm."""
    done = [task for task in own if task.status == "succeeded"]
    calculated_from = {need for task in done if task.spec.calculates for need in task.needs}
    if not all(task.is_whole and not task.output.is_partial for task in own):
        yield "a part is missing"
    if any(note.startswith(INSTEAD) for task in done for note in task.notes):
        yield "whether the stand-in fits the question was not checked"
    for task in (task for task in done if not task.spec.calculates):
        if task.spec.is_models_words and task.id in calculated_from:
            yield f"it starts from the model's own judgement in {_named([task])}"
        elif task.spec.is_models_words and (task.for_each or not task.needs):
            yield f"{_named([task])} is the model's own reading{_quoted_share(claims)}"
        elif task.doubts:
            yield f"{_named([task])} is in doubt"
        elif not task.spec.is_models_words and task.shape != "file" and task.id not in calculated_from:
            yield f"what {_named([task])} gave is taken as it is{_quoted_share(claims)}"


def _quoted_share(claims: Sequence[Claim]) -> str:
    quoted = sum(claim.support == "quoted" for claim in claims)
    return f" (with {count(quoted, 'quotation')} found)" if quoted else ""


def _by_quotations(claims: Sequence[Claim], gaps: Sequence[str]) -> str:
    quoted = sum(claim.support == "quoted" for claim in claims)
    unquoted = sum(claim.support == "none" for claim in claims)
    if not (quoted or unquoted or gaps) and any(claim.is_calculation for claim in claims):
        return "Checked against the sources only: code did the arithmetic, with figures that they have."
    if not quoted:
        gaps = gaps or [f"no quotation was found for {count(unquoted, 'claim')}"] * bool(unquoted)
        return f"Not checked: {_listed(gaps)}." if gaps else ""
    found = f"{quoted:,} of {count(quoted + unquoted, 'claim')}" if unquoted else "each claim"
    return f"Checked against the sources only: a quotation was found for {_listed([found, *gaps])}."


def _named(tasks: Sequence[TaskState]) -> str:
    names = [f"“{one_line(task.input, _LONGEST_GOAL)}”" if task.input else f"task {task.id}" for task in tasks]
    return " and ".join(names) if len(names) <= _MOST_NAMED else count(len(names), "result")


def _listed(reasons: Sequence[str]) -> str:
    more = [f"and {len(reasons) - _MOST_NAMED} more"] if len(reasons) > _MOST_NAMED else []
    return "; ".join([*reasons[:_MOST_NAMED], *more])
