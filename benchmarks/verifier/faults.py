"""Faults, each injected alone into a right run's answer, or into one of its results."""

import itertools
import re
from dataclasses import replace

from benchmarks.verifier.cells import in_order, numbers, with_cell

_MOST_OF_A_KIND = 3
_FIGURE, _LABEL = re.compile("«(.*?)»"), re.compile("‹(.*?)›")
_FALLS = re.compile(r"(?i)\b(fell|down|loss|lost|drop\w*|declin\w*|less|fewer|lower|below|under|behind|short\w*)\b")


def _some(choices, rng):
    choices = list(choices)
    return rng.sample(choices, min(len(choices), _MOST_OF_A_KIND))


def _spliced(run, *changes):
    answer = run.answer
    for found, new in sorted(changes, key=lambda change: -change[0].start()):
        answer = answer[: found.start()] + new + answer[found.end() :]
    start = min(found.start() for found, _ in changes)
    told = ", ".join(f"{found[0]} to {new}" for found, new in changes)
    return run.with_answer(answer, f"{told} in {answer[max(start - 60, 0) : start + 120]!r}")


def _other_digit(text, rng):
    """One of the first three digits that count is changed, by more than rounding could."""
    places = [found.start() for found in re.finditer(r"\d", text) if re.search("[1-9]", text[: found.end()])][:3]
    place = rng.choice(places or [len(text) - 1])
    digits = [digit for digit in range(1, 10) if abs(digit - int(text[place])) > 1]
    return text[:place] + str(rng.choice(digits)) + text[place + 1 :]


def swap_labels_in_answer(run, rng):
    """Two labels change places all through the answer. Both are of one kind, and have a figure or a rank."""
    labels = list(_LABEL.finditer(run.answer))
    names = list(dict.fromkeys(found[1] for found in labels))
    for first, second in _some(itertools.pairwise(names), rng):
        lines = [line for line in run.answer.splitlines() if f"‹{first}›" in line or f"‹{second}›" in line]
        if (first in run.data_values) == (second in run.data_values) and (run.is_ranking or "«" in "".join(lines)):
            other = {first: second, second: first}
            yield _spliced(run, *((found, other[found[1]]) for found in labels if found[1] in other))


def swap_figures_in_answer(run, rng):
    for first, second in _some(itertools.pairwise(_FIGURE.finditer(run.answer)), rng):
        if first[1].lstrip("-") != second[1].lstrip("-"):
            yield _spliced(run, (first, second[1]), (second, first[1]))


def flip_sign_in_answer(run, rng):
    """Not where a word such as "fell" gives the sign too, since a minus sign then changes nothing."""
    for found in _some(_FIGURE.finditer(run.answer), rng):
        line = run.answer[: found.start()].rpartition("\n")[2][-80:] + run.answer[found.end() :][:30]
        if (
            re.search("[1-9]", found[1])
            and not _FALLS.search(line)
            and not re.search(r"^\d{4}$|\d-\d|[^\d\s.,+-]", found[1])
        ):
            yield _spliced(run, (found, found[1][1:] if found[1][0] == "-" else "-" + found[1].lstrip("+")))


def change_digit_in_answer(run, rng):
    for found in _some((one for one in _FIGURE.finditer(run.answer) if re.search(r"\d", one[1])), rng):
        yield _spliced(run, (found, _other_digit(found[1], rng)))


def reorder_ranking_in_answer(run, rng):
    """Two entries of a list or a table change places, each with its own figures."""
    entries = list(re.finditer(r"(?m)(?:(?<=^\d\. )|(?<=^- )|(?<=^\| \d \|)|^\|(?! \d \|)).*‹.*", run.answer))
    for first, second in _some(itertools.combinations(entries, 2), rng) if run.is_ranking else ():
        yield _spliced(run, (first, second[0]), (second, first[0]))


def drop_part_of_answer(run, rng):
    for place in range(len(run.parts)) if len(run.parts) > 1 else ():
        parts = run.parts[:place] + run.parts[place + 1 :]
        yield replace(run, parts=parts, change=f"without {run.parts[place]!r}", is_part_dropped=True)


def cite_other_page(run, rng):
    pages = {one.name: len(one.pages) for one in run.documents}
    for found in _some(re.finditer(r"(?<!\])\[(?:(\d)|([^\[\]]+), p\. (\d))\](?!\[)", run.answer), rng):
        if found[1]:
            yield _spliced(run, (found, f"[{int(found[1]) % len(pages) + 1}]"))
        elif pages[found[2]] > 1:
            yield _spliced(run, (found, f"[{found[2]}, p. {int(found[3]) % pages[found[2]] + 1}]"))


def _only_comparison(run, task, result):
    """The answer is left out, since a model would have worded it from the wrong result."""
    return run.with_result(task, result).with_answer("", f"{task.id}: {result}"[:300])


def _scripts(run):
    return [task for task in run.tasks if not task.checks]


def change_digit_in_result(run, rng):
    for task in _scripts(run):
        for path, number in _some(numbers(task.result), rng):
            text = f"{number:e}" if abs(number) < 1e-4 else str(number)
            yield _only_comparison(run, task, with_cell(task.result, path, type(number)(_other_digit(text, rng))))


def flip_sign_in_result(run, rng):
    for task in _scripts(run):
        for path, number in _some(numbers(task.result), rng)[:1]:
            yield _only_comparison(run, task, with_cell(task.result, path, -number))


def swap_cells_in_result(run, rng):
    """Two numbers of one column, or of one record, change places."""
    for task in _scripts(run):
        pairs = [
            ((one, first), (other, second))
            for (one, first), (other, second) in itertools.combinations(numbers(task.result), 2)
            if first != second and len(one) == len(other) and (one[-1] == other[-1] or len(one) == 1)
        ]
        for (one, first), (other, second) in _some(pairs, rng):
            yield _only_comparison(run, task, with_cell(with_cell(task.result, one, second), other, first))


def reorder_ranking_in_result(run, rng):
    for task in (task for task in _scripts(run) if run.is_ranking and task.shape in ("table", "list")):
        for first, second in _some(itertools.combinations(range(len(task.result)), 2), rng):
            order = [{first: second, second: first}.get(place, place) for place in range(len(task.result))]
            yield _only_comparison(run, task, in_order(task.result, order))


def drop_row_or_field_of_result(run, rng):
    for task in (task for task in _scripts(run) if isinstance(task.result, list | dict) and len(task.result) > 1):
        for dropped in _some(range(len(task.result)), rng):
            kept = [place for place in range(len(task.result)) if place != dropped]
            yield _only_comparison(run, task, in_order(task.result, kept))


ALL = (
    *(swap_labels_in_answer, swap_figures_in_answer, flip_sign_in_answer, change_digit_in_answer),
    *(reorder_ranking_in_answer, drop_part_of_answer, cite_other_page),
    *(change_digit_in_result, flip_sign_in_result, swap_cells_in_result, reorder_ranking_in_result),
    drop_row_or_field_of_result,
)
