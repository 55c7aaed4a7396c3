import pytest

from chatbot.phrasing import decimal_places, is_word_problem, lacks_its_figures


@pytest.mark.parametrize(
    ("question", "is_one"),
    [
        ("A crate holds 24 bottles. How many crates do 100 bottles need?", True),
        ("If three pens cost $4.50, what do seven cost?", True),
        ("Count the primes below 100 and the squares below 50, then add the two", False),
        ("If Mars were 10% wider and Venus 1.5 times as wide, what would the two measure together?", False),
        ("Mars grows by 10%. What do all eight planets weigh then?", False),
        ("My lease began on 2024-02-01. How many days is that ago?", False),
        ("A ball falls 20 m. What does a plot of its speed look like?", False),
        ("A hat costs 20 euros. What is it after a 5% rise?", False),
        ("I have 2 cats. Write me a poem", False),
    ],
)
def test_what_is_a_word_problem(question, is_one):
    assert is_word_problem(question) is is_one


@pytest.mark.parametrize(
    ("question", "lacks"),
    [
        ("Is Lake Como deeper than Lake Garda?", True),
        ("If Mars were 10% wider, how would it compare with Venus?", True),
        ("If Ann is 160 cm and Bo and Cy are 5% taller, what is their height?", False),
        ("What is the difference between Python and Java?", False),
        ("Which word is longer, 'Oslo' or 'Bergen', in English and Norwegian?", False),
        ("What is left after a 10% rise and a 10% fall?", False),
    ],
)
def test_which_questions_lack_their_figures(question, lacks):
    assert lacks_its_figures(question) is lacks


def test_decimal_places_go_by_the_clause_that_speaks_of_the_value():
    question = "Give the mean price to two decimal places. Round the p-value to 4 decimals.\nAlso count the rows."
    assert [decimal_places(question, name) for name in ("mean_price", "p_value", "rows", "")] == [2, 4, None, None]
    assert decimal_places("All to one decimal place, please") == 1


def test_a_list_of_all_the_names_does_not_give_each_the_first_ones_places():
    question = "Give r_value and p_value, with r_value to two decimals. Have p_value to four decimals."
    assert [decimal_places(question, name) for name in ("r_value", "p_value")] == [2, 4]
