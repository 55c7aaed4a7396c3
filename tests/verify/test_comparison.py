import random

import pytest

from chatbot.verify.comparison import compare, may_be_convention
from chatbot.verify.methods import ingredients
from chatbot.verify.results import Result

NAMES = "total sum n why r region mean median avg drop change share share_pct km m Small Large Low High top t x y"
CODE = repr(NAMES.split())
"""Stands for a script that chose those names. Any other label is from the data."""


def outcome(first, second, is_sorted=(False, False)):
    comparison = compare(Result(first, is_sorted[0], CODE), Result(second, is_sorted[1], CODE))
    return "misfit" if comparison.misfit else "same" if comparison.is_same else "differs"


def rows(names, *cells):
    return [dict(zip(names.split(), row, strict=True)) for row in cells]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (0.1 + 0.2, 0.3),
        (3.14159, 3.14),
        (1293.46, 1293),
        (2.675, 2.68),
        (8e-22, 0.0),
        (1200.5, "$1,200.50"),
        (0.45, "45%"),
        (True, "yes"),
        ("North ", "north"),
        ("2030-01-05T00:00:00", "5 January 2030"),
        ("2025-01", "2025-01-01T00:00:00"),
        ("2025-01", "2025-01-31"),
        ("2025Q1", "Q1 2025"),
        ("March", 3),
        (5, [{"count_star()": 5}]),
        ({"total": 5}, {"sum": 5}),
        ({"total": 5}, 5.0),
        ({"drop": 12}, {"change": -12}),
        ({"share": 0.45}, {"share_pct": 45}),
        ({"km": 1.5}, {"m": 1500}),
        ({"mean": 1, "median": 2}, {"median": 2, "avg": 1}),
        ({"n": 2, "why": "x" * 400}, {"n": 2, "why": "y" * 400}),
        ({"top": {"region": "North", "total": 5}, "n": 2}, {"top": rows("r sum", ["North", 5]), "n": 2}),
        ({"North": 5}, rows("region total", ["North", 5])),
        ({"North": 5, "South": 3}, rows("n r", [3, "South"], [5, "North"])),
        ({"2025-01": 5, "2025-02": 3}, rows("t n", ["2025-02-01T00:00:00", 3], ["2025-01-01T00:00:00", 5])),
        (rows("r n", ["Small", 5], ["Large", 3]), rows("r n", ["Low", 5], ["High", 3])),
        ({"North, A": 1, "North, B": 2, "South, A": 3}, rows("r A B", ["North", 1, 2], ["South", 3, 0])),
        (
            {"A": {"North": 1, "South": 3}, "B": {"North": 2, "South": 4}},
            rows("r A B", ["North", 1, 2], ["South", 3, 4]),
        ),
        (["North", "South"], ["South", "North"]),
    ],
)
def test_one_result_in_two_forms(first, second):
    assert outcome(first, second) == outcome(second, first) == "same"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (3.4, 3),
        (0.04, 0.0),
        (1_000_001, 1_000_000),
        (45.0, 0.45),
        (12, -12),
        (1e-20, 5e-20),
        ("007", 7),
        ("1.1", "1.10"),
        (0.5, 0.45997),
        (
            rows("r mean_n max_n", ["North", 9, 5], ["South", 8, 4]),
            rows("r mean max", ["North", 5, 9], ["South", 4, 8]),
        ),
        (
            {"top": "The Long Title of a Book That Goes On", "n": 1},
            {"top": "Another Long Title of a Book That Goes On", "n": 1},
        ),
        ("2025-01", "2025-01-15"),
        ("2025-01", "2024-01"),
        ("North", 140),
        ({"North": 5}, {"South": 5}),
        ({"mean": 1, "median": 2}, {"mean": 2, "median": 1}),
        ({"mean": 1, "median": 2}, {"avg": 2, "x": 1}),
        ({"North": 5, "South": 3}, rows("r n", ["South", 5], ["North", 3])),
        (rows("jan feb", [1, 2]), rows("Jan Feb", [2, 1])),
        ({"jan": 1, "feb": 2}, rows("jan feb", [2, 1])),
        (rows("r n", ["North", 5], ["South", 3]), rows("r n", ["North", 5], ["South", 3], ["East", 0])),
        (rows("r n", ["North", 5], ["South", 3]), rows("r n", ["North", 5], ["East", 3])),
        ([1, 2], [1, 2, 2]),
    ],
)
def test_results_that_differ(first, second):
    assert outcome(first, second) == outcome(second, first) == "differs"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"North": 5, "South": 3}, "North: 5, South: 3"),
        ({"North": 5, "South": 3}, {"North": None, "South": None}),
        ({"total": 5, "mean": 2, "n": 3}, 5),
        ({"total": 5, "mean": 2, "n": 3}, {"total": 5, "mean": 2}),
        ({"region": "North", "total": 5}, "North"),
        ({"region": "North", "total": 5}, {"North": 5, "South": 3, "East": 1}),
        (rows("r n", ["North", 5], ["South", 3]), ["North", "South"]),
        ({"x": "North", "y": "East"}, {"t": "East", "r": "North"}),
        ("North", {"x": "South", "y": "North", "n": 20}),
        (5, {"North": 5, "South": 3}),
        (0, []),
    ],
)
def test_a_check_that_does_not_hold_all_of_the_result_cannot_be_compared(first, second):
    assert outcome(first, second) == "misfit"


def test_a_check_may_hold_more_about_the_same_rows():
    assert outcome("North", {"region": "North", "sum": 5}) == "same"
    assert outcome(["North", "South"], rows("r n", ["North", 5], ["South", 3])) == "same"
    assert outcome("North", ["North", "South"]) == "differs"  # A tie.


def test_a_script_that_rounds_may_be_far_from_the_other_but_only_by_its_rounding():
    assert compare(Result(0.01, code="x.round(2)"), Result(0.01333)).is_same
    assert not compare(Result(0.5, code="round(x, 2)"), Result(0.46)).is_same


def test_advice_that_a_script_wrote_is_not_compared():
    first, second = {"n": 2, "why": ["Raise the price in winter"]}, {"n": 2, "why": ["Cut costs", "Sell more of them"]}
    assert compare(Result(first, code=repr(first)), Result(second, code=repr(second))).is_same


def test_a_list_that_was_never_sorted_is_not_the_ranking():
    assert outcome(["East", "North", "South"], ["North", "South", "East"], (False, True)) == "differs"


def test_groups_that_a_script_chose_need_the_same_groups_but_not_the_same_wording():
    first = Result({"class 1 vs 2": 0.3, "class 1 vs 3": 0.01}, code="f'class {a} vs {b}'")
    assert compare(first, Result({"1_vs_2": 0.3, "1_vs_3": 0.01}, code="f'{a}_vs_{b}'")).is_same
    bands = Result(rows("r n", ["Small", 5], ["Large", 3]), code=CODE)
    assert compare(bands, Result(rows("r n", ["(0, 9]", 4], ["(9, 99]", 4]))).misfit


RANKED = {"North": 140, "South": 120, "West": 120, "East": 10}


@pytest.mark.parametrize(
    ("order", "is_sorted", "as_table", "as_list"),
    [
        ("South North West East", True, "differs", "differs"),
        ("East West South North", True, "differs", "differs"),
        ("North West South East", True, "same", "differs"),
        ("East North South West", True, "same", "differs"),
        ("South East North West", False, "same", "differs"),
    ],
    ids=["another ranking", "reversed", "a tie", "by label", "unsorted"],
)
def test_order_counts_where_it_is_the_answer(order, is_sorted, as_table, as_list):
    assert outcome(RANKED, {name: RANKED[name] for name in order.split()}, (True, is_sorted)) == as_table
    assert outcome(list(RANKED), order.split(), (True, is_sorted)) == as_list


@pytest.mark.parametrize("seed", range(20))
def test_any_one_changed_cell_is_named_and_no_shuffle_is_a_difference(seed):
    rng = random.Random(seed)
    table = rows(
        "r t x y", *([f"R{n // 3}", f"T{n % 3}", rng.random() + 1, n + 1000] for n in range(rng.randint(4, 900)))
    )
    other = [{"b": row["y"], "a": round(row["x"], 3), "u": row["t"], "v": row["r"]} for row in table]
    rng.shuffle(other)
    assert outcome(table, other) == "same"
    other[0]["b"] += 5000
    (found,) = compare(Result(table), Result(other)).differences
    assert (found.place, found.second) == (f"{other[0]['v']}, {other[0]['u']}: y", other[0]["b"])


@pytest.mark.parametrize(
    ("first", "second", "may_be"),
    [(12, -12, True), (0.45, 45, True), ("Small", "tiny", True), (12, 13, False), ("North", "South", False)],
)
def test_only_some_differences_can_be_a_convention(first, second, may_be):
    results = Result(first, code=CODE), Result(second, code=CODE)
    assert may_be_convention(compare(*results), *results) is may_be


@pytest.mark.parametrize(
    ("second", "is_same"),
    [
        (
            "import pandas as pd\nt = pd.read_csv('s.csv')\nx = t.amount.sum()\nprint('n', 1)\nresult = float(x)",
            True,
        ),
        ("result = sql('select sum(amount) from s').iloc[0, 0]", False),
        ("result = sum(value for value in load('s.csv')['amount'])", False),
    ],
)
def test_a_script_in_other_words_is_the_same_method(second, is_same):
    assert (ingredients("df = load('s.csv')\nresult = df['amount'].sum()") == ingredients(second)) is is_same
