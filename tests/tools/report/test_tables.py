import pytest

from chatbot.common.tabular import Tabular
from chatbot.models.state import TaskState
from chatbot.tools.report import finding, placed_tables
from chatbot.tools.report.language import Language
from chatbot.tools.report.tables import as_words, shown

ROWS = [{"year": 2024, "net_sales": -1234.5}, {"year": 2025, "net_sales": None}]


def placed(call, result=ROWS):
    text, calls = placed_tables.taken_out(f"Before.\nTable: Mine\n{{{{{call}}}}}\nAfter.")
    tasks = [TaskState(id="a", tool="python", position=0, result=result)]
    return placed_tables.put_in(text, calls, tasks, Language())


def test_a_table_is_set_apart_with_its_formats():
    text, faults = placed('table("a", [1],\n ["net_sales", "Net", "€,.0f"])')
    table = "| Year | Net |\n| --- | --: |\n| 2024 | -€1,235 |\n| 2025 | – |"
    assert (text, faults) == (f"Before.\n\nTable: Mine\n\n{table}\n\nAfter.", [])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ('table("b")', "no table"),
        ('table("a", "key")', "no table"),
        ('table("a", [3])', "no column 3"),
        ('table("a", ["net_sales", "Net", "money"])', "is no format"),
        ('table("a", first="x")', "not written as in the example"),
        ('table("a", [])', "not written as"),
        ("table(a)", "not written as in the example"),
        ('table("a", {[]: 1})', "not written as in the example"),
    ],
)
def test_a_table_that_cannot_be_had_is_left_out_with_its_caption(call, cause):
    text, (fault,) = placed(call)
    assert (text, cause in fault) == ("Before.\n\nAfter.", True)


def test_a_column_s_name_becomes_words_with_its_unit():
    names = ["net_sales_eur", "margin_pct", "eur", "iPhone_sales"]
    assert list(map(as_words, names)) == ["Net sales (EUR)", "Margin (%)", "Eur", "iPhone sales"]


def test_a_long_table_says_that_it_is_cut_unless_that_was_asked_for():
    rows = [{"n": number} for number in range(1200)]
    assert "*The first 500 of 1,200 rows.*" in placed('table("a")', rows)[0]
    assert placed('table("a", first=2)', rows)[0].endswith("| 0 |\n| 1 |\n\nAfter.")


@pytest.mark.parametrize(
    ("amounts", "words"),
    [
        ([100, 300, 400], "highest for **b** (300) and lowest for **a** (100)."),  # The last is the total.
        ([1, 2, 3], "highest for **c** (3) and lowest for **a** (1)."),
        ([5, 5, 1], "highest for **a**; **b** (5) and lowest for **c** (1)."),
        ([5, 5, None], ""),
    ],
)
def test_the_extremes_leave_out_a_total_and_name_ties(amounts, words):
    table = shown(Tabular(["shop", "sales"], [list(row) for row in zip("abc", amounts, strict=True)]), Language())
    assert finding.extremes(table).removeprefix("In Table 1, sales is ") == words


@pytest.mark.parametrize("line", ['{{language("xx")}}', "{{language(de)}}", '{{language("de", 1, 2, 3, 4, 5)}}'])
def test_a_language_that_cannot_be_read_is_english(line):
    assert Language.of(line) == Language()
