import pytest

from chatbot.data.definition_lists import changed, changes_between, texts_in


@pytest.mark.parametrize(
    ("before", "wanted", "after"),
    [
        ("- a\r\n- b\r\n- c\r\n", ["a", "c"], "- a\r\n- c\r\n"),
        ("1. a\n2. b", ["a", "B"], "1. a\n2. B"),
        ("# Ours\n\nOne that\ngoes on.\n\n* b\n", ["# short", "b"], "# Ours\n\n- # short\n\n* b\n"),
        ("- a\n- b\n- a\n", ["b"], "- b\n"),
        ("<!-- - a -->\n- a\n", [], "<!-- - a -->\n"),
    ],
)
def test_only_the_definitions_that_differ_are_rewritten(before, wanted, after):
    assert changed(before, changes_between(texts_in(before), wanted)) == after
    assert texts_in(after) == wanted
