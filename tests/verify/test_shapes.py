import pytest

from chatbot.verify.grids import grid_of
from chatbot.verify.shapes import shape_of


@pytest.mark.parametrize(
    ("value", "shape"),
    [
        (3.5, "value"),
        ("North", "value"),
        ("One line.\nAnother.", "text"),
        ({"total": 1}, "record"),
        ([1, 2], "list"),
        ([], "list"),
        ([{"n": 1}], "table"),
        ({"truncated": True, "length": 9, "preview": "", "head": [{"n": 1}]}, "table"),
    ],
)
def test_shapes(value, shape):
    assert shape_of(value) == shape


@pytest.mark.parametrize(
    ("rows", "keys"),
    [
        ([("N", 2023, 1.5), ("S", 2023, 1.5)], ["region"]),
        ([("N", 2023, 1.5), ("N", 2024, 1.5)], ["region", "year"]),
        ([("N", 2023, 1.5), ("N", 2023, 2.5)], ["region"]),
    ],
)
def test_the_keys_are_the_first_columns_that_tell_rows_apart_and_never_amounts(rows, keys):
    grid = grid_of([dict(zip(("region", "year", "amount"), row, strict=True)) for row in rows])
    assert [grid.names[key] for key in grid.keys] == keys
