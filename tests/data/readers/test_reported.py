"""Kinds of file that users of other tools have reported as misread. The fixture names each report."""

import json
from pathlib import Path

import pytest

from tests.support.files import load, rows_of, saved, tables_in, workbook
from tests.support.reported_files import FILES

CASES = json.loads((Path(__file__).parents[2] / "fixtures" / "reported-files.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_a_reported_file_is_read_rightly(case):
    FILES[case["file"]](Path(case["file"]))
    exec(case["script"], variables := {"load": load, "tables": tables_in})
    assert variables["result"] == case["right"]


def test_a_row_of_spaces_is_blank():
    name = saved("t.xlsx", workbook(t=[["who", "days"], ["Ann", 12], [" ", "\xa0"], ["Bo", 30]]))
    assert rows_of(load(name)) == [["who", "days"], ["Ann", 12], ["Bo", 30]]


@pytest.mark.parametrize("between", ["\n# Sessions\n", "\n", "Sessions by channel\n"])
def test_a_csv_file_may_hold_several_tables(between):
    text = f"# ----\n# Overview\n# ----\nday,users\n1,11\n2,14\n3,9\n{between}channel,sessions\nweb,300\nmail,120\n"
    assert [rows_of(table)[-1] for table in tables_in(saved("t.csv", text)).values()] == [[3, 9], ["mail", 120]]


def test_a_survey_s_further_header_rows_are_no_answers():
    text = 'Started,Q1\nStart time,How was the food?\n{"id":"start"},{"id":"q1"}\n'
    text += "".join(f"2025-03-0{day},{day % 5}\n" for day in range(1, 7))
    assert list(load(saved("t.csv", text)).Q1) == [1, 2, 3, 4, 0, 1]


def test_a_first_record_that_lost_a_delimiter_is_no_header():
    text = "day,time,n,code,price\n2025-03-0109:00,4,AB,1.5\n" + "2025-03-02,10:00,5,CD,2.5\n" * 5
    assert len(load(saved("t.csv", text))) == 6
