"""Changes that leave a right run right."""

import re
from datetime import date

from benchmarks.verifier.cells import in_order, leaves, mapped

_DAY = re.compile(r"(\d{4}-\d\d-\d\d)(T00:00:00)?")
_MONTH = re.compile(r"\d{4}-\d\d")


def unchanged(run, rng):
    yield run


def _in_checks(run, change, code=lambda check: check.final_code):
    for check in (task for task in run.tasks if task.checks):
        result = change(check)
        if repr(result) != repr(check.result):
            yield run.with_result(check, result, final_code=code(check))


def _names(check):
    """The names of a table's columns, or those of a record's fields."""
    if isinstance(check.result, list) and check.result and isinstance(check.result[0], dict):
        return list(check.result[0])
    return list(check.result) if check.shape == "record" else []


def _renaming(run, rename, on_cell=lambda check, key, cell: cell):
    """The check's script is given the new names too, since it would have had to write them."""

    def change(check):
        names = {name: rename(check, name) for name in _names(check)}
        return mapped(check.result, lambda key, cell: on_cell(check, key, cell), lambda key: names.get(key, key))

    return _in_checks(run, change, lambda check: f"{check.final_code}\n{[rename(check, n) for n in _names(check)]}")


def other_column_names(run, rng):
    return _renaming(run, lambda check, name: f"column_{chr(97 + _names(check).index(name))}")


def other_units(run, rng):
    """Large amounts are given in thousands, and fractions in percent, under a name that says so."""

    def unit(check, name):
        cells = [cell for path, cell in leaves(check.result) if path[-1:] == (name,)]
        if name not in _names(check) or not cells or not all(isinstance(cell, float) for cell in cells):
            return "", 1
        if re.search("pct|percent", name):
            return "", 1
        size = max(map(abs, cells))
        return ("_thousands", 0.001) if size > 1000 else ("_pct", 100) if size < 1 else ("", 1)

    def converted(check, key, cell):
        return cell * unit(check, key)[1] if isinstance(cell, float) else cell

    return _renaming(run, lambda check, name: name + unit(check, name)[0], converted)


def other_spelling_of_dates(run, rng):
    def respelled(text):
        if isinstance(text, str) and _MONTH.fullmatch(text):
            return in_a_form(date.fromisoformat(f"{text}-01"), ("%Y-%m-%dT00:00:00", "%B %Y", "%b %Y"))
        if isinstance(text, str) and (found := _DAY.fullmatch(text)):
            return in_a_form(date.fromisoformat(found[1]), ("%d %B %Y", "%Y/%m/%d", "%B %d, %Y"))
        return text

    def in_a_form(day, forms):
        return day.strftime(forms[choice])

    choice = rng.randrange(3)
    return _in_checks(run, lambda check: mapped(check.result, lambda key, cell: respelled(cell), respelled))


def other_rounding(run, rng):
    def shorter(key, cell):
        """A number that was already rounded to a half would be rounded twice, which is not harmless."""
        is_exact = isinstance(cell, float) and abs(cell) > 0.01 and not str(cell).endswith("5")
        return round(cell, 1 if abs(cell) > 10 else 3) if is_exact else cell

    return _in_checks(run, lambda check: mapped(check.result, shorter))


def other_order_of_rows(run, rng):
    """Where no ranking is asked for, the check does not sort."""
    for check in (task for task in run.tasks if task.checks and task.shape == "table" and not run.is_ranking):
        order = rng.sample(range(len(check.result)), len(check.result))
        output = check.output.model_copy(update={"is_ordered": False})
        yield run.with_result(check, in_order(check.result, order), output=output)


def rounding_in_answer(run, rng):
    """Amounts of a hundred or more lose their cents."""
    answer = re.sub(r"«(\d[\d,]{2,}\.\d\d)»", lambda found: f"{float(found[1].replace(',', '')):,.0f}", run.answer)
    if answer != run.answer:
        yield run.with_answer(answer, "")


ALL = (
    *(unchanged, other_column_names, other_units, other_spelling_of_dates, other_rounding, other_order_of_rows),
    rounding_in_answer,
)
