import pytest

from chatbot.common.tabular import Tabular
from chatbot.ui.web.tables import sorted_by


@pytest.mark.parametrize(
    "ordered",
    [
        [-3, 2.5, 10, 9007199254740992, 9007199254740993],
        ["week 2", "Week 10", "zone"],
        ["-5", 7, "$1,200.50", "n/a"],
        ["9007199254740992", "9007199254740993"],
        ["2024-12-31", "2025-01-02T09:00:00", "2025-01-10"],
        [False, True],
    ],
)
def test_a_column_is_sorted_as_people_expect_with_empty_cells_last(ordered):
    table = Tabular(["a"], [[value] for value in [None, *reversed(ordered)]])
    assert sorted_by(table, 0, descending=False).column(0) == [*ordered, None]
    assert sorted_by(table, 0, descending=True).column(0) == [*reversed(ordered), None]
