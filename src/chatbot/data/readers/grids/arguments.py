"""Expresses how a table is read as pandas arguments, so that an exported script reads it in the same way."""

from collections.abc import Iterable

from chatbot.common.durations import duration_source
from chatbot.common.numbers import looks_like_number
from chatbot.data.readers.cells import PANDAS_MISSING
from chatbot.data.readers.columns.field import Field
from chatbot.data.readers.grids.parsed import Parsed

_FEWEST_ROWS_IN_PIECES = 1000


def pandas_options(parsed: Parsed, blank: list[int], *, is_sheet: bool = False) -> dict[str, str]:
    """The Python source of each pandas argument. A clean file needs none, unless it has dates.

    `blank` has the numbers of the rows that have cells, but nothing in them.
    """
    return _layout(parsed, blank, is_sheet) | value_options(parsed.fields, is_sheet=is_sheet)


def _layout(parsed: Parsed, blank: list[int], is_sheet: bool) -> dict[str, str]:
    frame, names = parsed.frame, [one.name for one in parsed.fields]
    header = frame.header
    options: dict[str, str] = {}
    written = [cell or f"Unnamed: {place}" for place, cell in enumerate(header.cells)] if header else None
    # A sheet's header may hold numbers and dates, which pandas would not turn into text.
    is_as_written = (
        written == names and parsed.width == len(names) and not (is_sheet and any(n[0].isdigit() for n in names))
    )
    if header and is_as_written:
        start = header.number
    else:
        start = frame.data[0].number if frame.data else header.number + 1 if header else 0
        places = [one.place for one in parsed.fields]
        if parsed.width == len(names) or is_sheet:
            options |= {"header": "None", "names": repr(names)}
            options |= {"usecols": repr(places)} if parsed.width > len(names) else {}
        else:
            # Names for the empty columns too: pandas takes the width from them, where rows differ in length.
            by_place = dict(zip(places, names, strict=True))
            longest = max((len(row.cells) for row in frame.data), default=0)
            padded = [by_place.get(place, f"Unused: {place}") for place in range(max(longest, places[-1] + 1))]
            options |= {"header": "None", "names": repr(padded)} | ({"usecols": repr(names)} if padded != names else {})
    end = frame.data[-1].number if frame.data else start
    unwanted = sorted([*blank, *(row.number for row in frame.left_out)])
    # In a sheet, pandas miscounts `nrows` beside a list of rows to skip.
    if inside := [number for number in unwanted if start <= number and (number < end or is_sheet)]:
        options = {"skiprows": repr([*range(start), *inside])} | options
    elif start:
        options = {"skiprows": repr(start)} | options
    return options | ({"nrows": repr(parsed.rows)} if unwanted and unwanted[-1] > end and not is_sheet else {})


def value_options(fields: list[Field], *, is_sheet: bool = False) -> dict[str, str]:
    options = _marks([one for one in fields if one.numbers and not one.numbers[0].symbols], is_sheet)
    converters = {one.name: source for one in fields if (source := _converter(one, options, is_sheet))}
    plain = [one for one in fields if one.name not in converters]
    # Given a custom separator, pandas would take 1.2.3 and 01.02.2024 for numbers.
    as_text = [one.name for one in plain if one.kind in ("text", "date") and _needs_to_be_text(one, bool(options))]
    missing = {one.name: odd for one in plain if (odd := sorted(one.missing - PANDAS_MISSING))}
    if any(one.keeps_na for one in fields):
        options["keep_default_na"] = "False"
        missing = {one.name: sorted(one.missing | {""}) for one in plain}
    formats = {one.name: one.dates[0] for one in (plain if is_sheet else fields) if one.dates and not one.zone}
    more = {
        "dtype": _mapping((name, "str") for name in as_text),
        "na_values": repr(missing) if missing else "",
        "converters": _mapping(converters.items()),
        "parse_dates": repr(list(formats)) if formats else "",
        "date_format": repr(formats) if formats else "",
    }
    return options | {name: source for name, source in more.items() if source}


def _marks(fields: list[Field], is_sheet: bool) -> dict[str, str]:
    """The decimal and thousands separators for pandas, which takes one of each for the whole file."""
    forms = [one.numbers[0] for one in fields]
    decimals = {form.decimal for form in forms if not form.is_integer}
    groups = set("".join(form.groups for form in forms))
    if is_sheet or len(decimals) > 1 or len(groups) > 1 or decimals & groups or not groups <= set(".,'"):
        return {}
    options = {"decimal": "','"} if "," in decimals or "." in groups else {}
    return options | ({"thousands": repr(groups.pop())} if groups else {})


def _converter(one: Field, marks: dict[str, str], is_sheet: bool) -> str | None:
    missing = sorted(one.missing | {""})
    if one.numbers:
        form = one.numbers[0]
        # pandas matches its marks for no value only with cells of the very same text.
        has_odd_gaps = (one.is_padded and bool(one.missing)) or (is_sheet and any(map(looks_like_number, one.odd)))
        fits = not form.symbols and not form.has_trailing_minus and (marks or not form.replacements)
        if fits and not has_odd_gaps and not one.rewrites.steps and not form.is_exact:
            return None
        gap = "None" if form.is_exact else "float('nan')"
        return f"lambda s: {gap} if str(s).strip() in {missing!r} else {form.source(one.rewrites.source)}"
    if one.kind == "boolean":
        value = "str(s).strip().lower() == 'true'"
    elif one.is_decomposed:
        value = "__import__('unicodedata').normalize('NFC', str(s).strip())"
    elif one.durations:
        value = duration_source("str(s).strip()", one.durations[0])
    elif one.dates and (is_sheet or one.zone):  # In a sheet, pandas either converts a column or parses its dates.
        value = f"__import__('pandas').to_datetime({one.rewrites.source}, format={one.dates[0]!r})"
        value += f".tz_convert({str(one.zone)!r})" if one.zone else ""
    else:
        value = one.rewrites.source
    needs_one = one.is_padded or one.is_decomposed or one.rewrites.steps or one.durations or one.zone
    return f"lambda s: None if str(s).strip() in {missing!r} else {value}" if needs_one else None


def _needs_to_be_text(one: Field, has_marks: bool) -> bool:
    signs = "0123456789+-.,'eE" if has_marks else "0123456789+-.eE"
    # pandas reads a long file in pieces, and may take all of one piece for numbers.
    test = any if one.kind == "text" and one.counts.total() > _FEWEST_ROWS_IN_PIECES else all
    return (one.kind == "text" or has_marks) and test(not value.strip(signs) for value in one.values)


def _mapping(pairs: Iterable[tuple[str, str]]) -> str:
    inside = ", ".join(f"{name!r}: {source}" for name, source in pairs)
    return inside and f"{{{inside}}}"
