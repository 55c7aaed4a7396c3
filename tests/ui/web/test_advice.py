import pytest

from chatbot.ui.web.advice import doubted_settings, without_flags
from chatbot.verify.baseline import ACCEPT


@pytest.mark.parametrize(
    ("note", "ending", "settings"),
    [
        ("If the month comes first, pass --date-order mdy.", "choose “Month first”.", ["date_order"]),
        ("If letters look wrong, pass --encoding NAME.", "choose another encoding.", ["encoding"]),
        ("If it is data, pass --header-row 0.", "choose “No header”.", ["header_row"]),
        ("If it is, pass --header-row 10.", "choose “Header in row 10”.", ["header_row"]),
        (ACCEPT, "“Accept changes in the data”.", []),
    ],
)
def test_advice_about_a_flag_names_the_pages_control(note, ending, settings):
    assert without_flags(note).endswith(ending) and doubted_settings(note) == settings
