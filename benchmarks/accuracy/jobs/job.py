"""What a job is, and the helpers that both halves use to write theirs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    """One conversation, of which only the last turn is scored. Percentages run from 0 to 100."""

    kind: str
    questions: list[str]
    files: list[str]
    expected: list  # What the last answer must state. Empty for unanswerable, chart and save jobs.
    saved: tuple[str, int, list] | None = None  # The file's name, its number of data rows, and some of its cells.
    charted: dict | None = None  # Each label that the chart must show, with its number.


def answer(kind, questions, files, *expected):
    return Job(kind, _turns(questions), files, [_plain(value) for value in expected])


def chart(questions, files, numbers):
    return Job("chart", _turns(questions), files, [], charted={str(k): _plain(v) for k, v in numbers.items()})


def save(questions, files, name, rows, *cells):
    return Job("save", _turns(questions), files, [], saved=(name, len(rows), [_plain(cell) for cell in cells]))


def top(numbers, count):
    """The labels of the largest numbers. A tie for the last place is an error, as it allows two answers."""
    ranked = numbers.sort_values(ascending=False)
    if not ranked.iloc[count - 1] - ranked.iloc[count] > 1e-6:
        raise ValueError(f"{ranked.index[count - 1]} and {ranked.index[count]} are tied")
    return list(ranked.index[:count])


def highest(numbers):
    return top(numbers, 1)[0]


def lowest(numbers):
    return highest(-numbers)


def above(numbers, limit):
    """Which numbers exceed the limit. One that equals it is an error, as it could be counted either way."""
    if (numbers == limit).any():
        raise ValueError(f"{numbers.name} has a value of exactly {limit}")
    return numbers > limit


def growth(before, after):
    return 100 * (after - before) / before


def interleave(*kinds):
    """Spread each kind evenly over the list, so that any first part of it is a fair mix."""
    places = [((number + 0.5) / len(jobs), job) for jobs in kinds for number, job in enumerate(jobs)]
    return [job for _, job in sorted(places, key=lambda place: place[0])]


def _turns(questions):
    return [questions] if isinstance(questions, str) else questions


def _plain(value):
    value = value.item() if hasattr(value, "item") else value
    return round(value, 8) if isinstance(value, float) else value
