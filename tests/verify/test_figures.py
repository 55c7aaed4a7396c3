import pytest

from chatbot.verify.figures import KnownFigures, mark_unverified
from tests.support.model_server import script

RESULTS = [
    "k,a,b\nSouth,120,340",
    12.5,
    0,
    1,
    1229,
    0.37715,
    1234567.891,
    -15.5,
    6.02e23,
    "2025-03-04T00:00:00",
    "1.200,50 for seven",
    ["a", "b", "c"],
    3**90,
]


@pytest.mark.parametrize(
    "text",
    [
        "1229, or 1,229.00, or about 1,200",
        "0.38, 0.377, 0.37, 37.7% and 38 percent",
        "$1,234,567.89, 1.2 million, 1.23M, 1,235k and 1,230,000",
        "a loss of 15.5, or \u221215.50",
        "6.02e23, 6.02E+23, 6.0 x 10^23, 6.02 × 10²³ or 6.02 \\times 10^{23}",
        "1{,}229, 1 234 568, 12,34,568, 1.234.568, `1229` and task 5's .38",
        "120 and 340",
        "on 2025-03-04, or March 4, 2025",
        "1200.5 or 1.200,50 for 7",
        f"3 items, and {3**90}",
        "1. First\n2. The 42nd, in figure-8.png, with CO2 and `x = 99`, at https://example.org/55 [9].",
    ],
)
def test_figures_that_are_borne_out_allowing_for_rounding_and_format(text):
    assert mark_unverified(text, KnownFigures(RESULTS)) == (text, [])


@pytest.mark.parametrize(
    "figure",
    [
        "1230",
        "1,220",
        "12,500",
        "1,000",
        "9.234.567",
        "USD900",
        ".75",
        "0.39",
        "39%",
        "1.4 million",
        "2025-03-09",
        "8",
        str(3**90 + 1),
        "44km",
    ],
)
def test_figures_that_are_not(figure):
    assert mark_unverified(f"It is {figure}.", KnownFigures(RESULTS)) == (f"It is {figure} (unverified).", [figure])


def test_a_figure_cannot_hide_as_code_or_as_an_items_number():
    assert mark_unverified("`9999`\n\n8888.", KnownFigures(RESULTS))[0] == "`9999` (unverified)\n\n8888 (unverified)."


def test_an_answer_marks_a_wrong_figure_and_gives_the_right_one(bot, model):
    model.on("answer", "Below 10000 there are 1292.")
    answer = bot.run({"question": "How many are below 10,000?", "tasks": [script("a", "1229")]}).answer
    assert answer.startswith("Below 10000 there are 1292 (unverified).") and "gave `1229`" in answer


def test_figures_with_no_task_behind_them_are_called_the_models_own(bot, model):
    model.on("answer", "It is 36.")
    assert bot.run({"question": "What is 15% of 240?", "tasks": []}).answer.startswith("It is 36.\n\n*No task was run")
