"""Dates and amounts as banks, shops and logs write them. The preview and a script must both get them right."""

import csv
import io
import json

import pandas as pd
import pyarrow.parquet
import pytest

from tests.support.files import rows_of, saved, tables_in, workbook


def column(bot, values, name="value", as_workbook=False):
    rows = [["who", name], *(["Ann", value] for value in values)]
    csv.writer(text := io.StringIO()).writerows(rows)
    file = saved("t.xlsx", workbook(t=rows)) if as_workbook else saved("t.csv", text.getvalue())
    preview = bot.preview(file)
    return preview, [row[name] for row in preview.head], tables_in(file)["t"][name]


@pytest.mark.parametrize("as_workbook", [False, True])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("3. März 2024|15. Dezember 2024", "2024-03-03|2024-12-15"),
        ("1er août 2024|15 févr. 2024", "2024-08-01|2024-02-15"),
        ("martes, 5 de marzo de 2024|lunes, 1 de enero de 2024", "2024-03-05|2024-01-01"),
        ("5-mag-2024|7-giu-2024", "2024-05-05|2024-06-07"),
        ("5 mrt. 2024|7 okt. 2024", "2024-03-05|2024-10-07"),
        ("5 października 2024|7 stycznia 2024", "2024-10-05|2024-01-07"),
        ("Monday, March 4th, 2024|Sunday, Sept 22nd, 2024", "2024-03-04|2024-09-22"),
        ("05JAN2024|17FEB2024", "2024-01-05|2024-02-17"),
        ("Tue, 05 Mar 2024 23:30:00 -0800|Wed, 06 Mar 2024 01:00:00 -0800", "2024-03-05T23:30-08|2024-03-06T01:00-08"),
        ("[10/Oct/2023:23:55:36 -0700]|[11/Oct/2023:00:00:01 -0700]", "2023-10-10T23:55:36-07|2023-10-11T00:00:01-07"),
        ("Tue Mar  5 10:00:00 UTC 2024|Fri Mar 15 11:00:00 UTC 2024", "2024-03-05T10:00Z|2024-03-15T11:00Z"),
        ("2024-03-05 10:00:00,250|2024-03-05 10:00:01,000", "2024-03-05T10:00:00.25|2024-03-05T10:00:01"),
        ("2024-03-30 00:30:00 +0100|2024-04-01 00:30:00 +0200", "2024-03-30T00:30+01|2024-04-01T00:30+02"),
        ("2024-03-30T00:30:00+01:00|2024-04-01T00:30:00+02:00", "2024-03-30T00:30+01|2024-04-01T00:30+02"),
        ("Mar 5, 2024 11:05:00 PM PST|Mar 15, 2024 1:05:00 AM PDT", "2024-03-05T23:05-08|2024-03-15T01:05-07"),
        ("March 5, 2024 at 3:07 p.m.|March 6, 2024 at 12:10 a.m.", "2024-03-05T15:07|2024-03-06T00:10"),
        ("25/03/2024|26/03/2024 14:05|27/03/2024 14:05:09", "2024-03-25|2024-03-26T14:05|2024-03-27T14:05:09"),
        ("25/03/55|26/03/88|27/03/04", "1955-03-25|1988-03-26|2004-03-27"),
        ("25/03/24|26/03/29", "2024-03-25|2029-03-26"),
    ],
)
def test_dates(bot, written, meant, as_workbook):
    preview, shown, loaded = column(bot, written.split("|"), as_workbook=as_workbook)
    right = list(map(pd.Timestamp, meant.split("|")))
    assert (preview.types[1], list(map(pd.Timestamp, shown)), list(loaded)) == ("date", right, right)
    assert [time.hour for time in loaded] == [time.hour for time in right]


def test_eight_digits_are_a_date_only_if_they_all_can_be(bot):
    assert list(column(bot, ["20240305", "20241231"], "Date")[2].dt.day) == [5, 31]
    assert column(bot, ["20240305", "20249999"], "Date")[0].types[1] == "integer"
    assert column(bot, ["20240305", "20241231"], "invoice")[0].types[1] == "integer"


def test_a_birthday_is_not_in_the_future(bot):
    preview, shown, _ = column(bot, ["25/03/44", "26/03/05"], "Born")
    assert (shown, "25/03/44 was read as in 1944" in " ".join(preview.notes)) == (["1944-03-25", "2005-03-26"], True)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("1,200.50 CR|45.10 DR", [1200.5, -45.1]),
        ("45.10DR|12.00", [-45.1, 12]),
        ("45.10 DR|12.00 DR", [-45.1, -12]),
        ("45.10|12.00 CR", [45.1, -12]),
        ("1.200,50 H|45,10 S", [1200.5, -45.1]),
        ("12,-|3,50|-4,-", [12, 3.5, -4]),
        ("–5.25|7.00", [-5.25, 7]),
        ("$(1,200.50)|$7.00", [-1200.5, 7]),
        ("- 5,25 €|+ 7,00 €", [-5.25, 7]),
        ("5.25-|7.00+", [-5.25, 7]),
        ("\uff15\uff0e\uff15|7.00", [5.5, 7]),
        ("(5.25)|7.00-|1.00", [-5.25, -7, 1]),
    ],
)
def test_amounts(bot, written, meant):
    _, shown, loaded = column(bot, written.split("|"))
    assert shown == list(loaded) == meant


@pytest.mark.parametrize("written", ["10 C|12 C", "5 h|7 h", "12-14|15-19", "Invoice 5 Mar 2024|Invoice 6 Mar 2024"])
def test_what_only_looks_alike_keeps_its_sign_and_is_no_date(bot, written):
    preview, shown, _ = column(bot, written.split("|"))
    assert preview.types[1] != "date"
    assert not any(str(value).startswith("-") for value in shown)


def test_long_ids_keep_every_digit_beside_a_gap():
    ids = [1234567890123456789, None, 1234567890123456781]
    pyarrow.parquet.write_table(pyarrow.table({"id": ids}), "t.parquet")
    saved("t.json", json.dumps([{"id": one, "n": 1} for one in ids]))
    saved("t.jsonl", "\n".join(json.dumps({"id": one, "n": 1}) for one in ids))
    for name in ("t.json", "t.jsonl", "t.parquet"):
        assert [None if pd.isna(one) else int(one) for one in tables_in(name)["t"]["id"]] == ids, name


@pytest.mark.parametrize("values", [["red", "blue;green"], ["a|b", "c", "d|e", "f"], ["Smith, Ann", "Li"]])
def test_one_column_keeps_values_that_hold_a_separator(values):
    assert rows_of(tables_in(saved("t.csv", "\n".join(["tag", *values])))["t"]) == [["tag"], *([v] for v in values)]
