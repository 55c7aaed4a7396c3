import pytest

from chatbot.common.errors import TaskError
from chatbot.data.queries import check_reads_only, facts_of


@pytest.mark.parametrize(
    ("query", "dialect"),
    [
        ("SELECT 'a; into' AS \"into\" -- ; delete", "postgres"),
        ("--! A note.\nSELECT 1", "postgres"),
        ("(SELECT $$;$$);;", "postgres"),
        ("/* why */ WITH t AS (SELECT `into` FROM u) TABLE t", "mysql"),
    ],
)
def test_words_in_texts_names_and_comments_are_no_statements(query, dialect):
    assert check_reads_only(query, dialect) is None


@pytest.mark.parametrize(
    ("query", "label"),
    [
        ("SELECT 1; SELECT 2", "NotOneQuery"),
        ("SELECT 1 INTO OUTFILE 'x'", "ReadOnly"),
        ("SELECT 1 /*! INTO OUTFILE 'x' */", "ReadOnly"),
        ("SELECT 1 /*M!100000 INTO OUTFILE 'x' */", "ReadOnly"),
        ("SELECT 1; /*! DROP TABLE t */", "ReadOnly"),
        ("SELECT 1 --1 INTO OUTFILE 'x'", "ReadOnly"),
        ("SELECT 1 /* /* */ INTO OUTFILE 'x' -- */", "ReadOnly"),
        ("SELECT 'open", "SyntaxError"),
        ("", "ReadOnly"),
    ],
)
def test_whatever_might_write_is_refused(query, label):
    with pytest.raises(TaskError) as caught:
        check_reads_only(query, "mysql")
    assert caught.value.label == label


@pytest.mark.parametrize(
    ("query", "is_sorted", "uses"),
    [
        ("SELECT 'order by now()' FROM (SELECT n FROM t ORDER BY n) AS s", False, []),
        ("SELECT n FROM t WHERE at < now() ORDER BY random()", True, ["clock", "chance"]),
    ],
)
def test_a_query_s_facts_come_from_its_tree(query, is_sorted, uses):
    facts = facts_of(query, "postgres")
    assert (facts.is_sorted, facts.uses) == (is_sorted, uses)
