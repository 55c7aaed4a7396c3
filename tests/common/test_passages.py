import pytest

from chatbot.common.passages import relevant


@pytest.mark.parametrize(
    ("sentence", "query"),
    [
        ("Refunds take a week.", "When is it refunded?"),
        ("The port is İzmir.", "İzmir"),
        ("首都は東京です。", "東京"),
        ("Rates rose by 3.5 points.", 'NOT "3.5" OR (*'),
    ],
)
def test_the_matching_passage_is_found_and_a_query_is_only_words(sentence, query):
    assert sentence in relevant(f"{'Other words here. ' * 900}{sentence} {'More of those. ' * 2000}", query, 1000)
