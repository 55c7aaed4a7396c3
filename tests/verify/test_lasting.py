import pytest

from chatbot.models.state import TaskState
from chatbot.verify.lasting import Rules, sentences_in

RESULT = {"profit": 5, "by_shop": [{"shop": "Docks", "days_late": 31}]}
TASK = TaskState(id="a", tool="python", position=0, result=RESULT, final_code="late = df[df.days > 30]  # > 77")
RULES = Rules("Why did sales fall in 2025? List the top 10 shops", [TASK])


@pytest.mark.parametrize(
    "sentence",
    ['Profit was {{cell("a", "profit"):,.0f}}.', "Late means over 30 days.", "These are the top 10 shops."],
)
def test_a_sentence_lasts_only_with_its_mark(sentence):
    assert (RULES.is_lasting(sentence), RULES.is_lasting(sentence + " {{always}}")) == (False, True)


@pytest.mark.parametrize(
    "sentence",
    [
        'Sales rose to {{cell("a", "profit")}}.',
        "Sales were 77.",
        'We are {{abs(cell("a", "profit"))}} above plan.',
        "This is for June.",
        "This is for 2025.",
        "All four shops are open.",
        'The worst is {{cell("a", "by_shop", 1, "shop")}}.',  # The script does not sort.
    ],
)
def test_the_mark_is_overruled(sentence):
    assert not RULES.is_lasting(sentence + " {{always}}")


def test_a_heading_needs_no_mark_if_it_only_names_a_subject():
    subjects = ["Summary", "Sales report", "Profit by shop", "Days late"]
    findings = ["Sales fall", "Docks", "A poor month", "Sales in 2025", "No profit"]
    assert list(filter(RULES.is_lasting_label, [*subjects, *findings])) == subjects


def test_a_mark_covers_only_its_own_sentence():
    line = 'It fell. It is {{cell("a", "St. Ives"):.1f}}. {{always}} So {{always}}. Good. 高い。低い。{{always}}'
    assert sentences_in(line) == [
        *("It fell.", 'It is {{cell("a", "St. Ives"):.1f}}. {{always}}', "So {{always}}."),
        *("Good.", "高い。", "低い。{{always}}"),
    ]
