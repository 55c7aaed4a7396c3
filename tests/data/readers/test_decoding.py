import json
from pathlib import Path

import pytest

from chatbot.common.encodings import Encoding
from chatbot.common.errors import UsageError
from chatbot.data.readers import decoding
from chatbot.data.readers.base import Overrides
from chatbot.data.readers.files import read_file
from tests.support.files import saved

FORMS = {
    "t.txt": "The price is {}.\n",
    "t.log": "2024-03-05 10:00:00 INFO paid {}\n",
    "t.json": '{{"price": "{}"}}',
    "t.html": "<html><body><p>The price is {}.</p></body></html>",
}


def read(name, content, **settings):
    return read_file(Path(saved(name, content)), Overrides(**settings))


def doubts(notes):
    return [note for note in notes if note.is_doubt]


@pytest.mark.parametrize("name", FORMS)
def test_a_short_windows_file_is_in_doubt_until_its_encoding_is_given(name):
    content = FORMS[name].format("£5").encode("cp1252")
    (doubt,) = doubts(read(name, content).notes)
    assert "£5" in doubt.text and doubt.text.endswith("pass --encoding NAME.")
    told = read(name, content, encoding="cp1252")
    assert "£5" in told.text and not told.notes


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("words", ["crème brûlée à Noël", "Москва", "東京都の人口"])
def test_damaged_utf8_is_named_as_the_cause(name, words):
    content = FORMS[name].format(f"{words} ~").encode().replace(b"~", b"\xe9")
    (doubt,) = doubts(read(name, content).notes)
    assert "utf-8 with a damaged byte" in doubt.text
    told = read(name, content, encoding="utf-8")
    assert words in told.text and "damaged" in told.notes[0].text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "item,note,n\ntea,costs £5,1\nbun,none left,2\n"),
        ("t.json", '[{"item": "tea", "note": "costs £5", "n": 1}]'),
        ("t.jsonl", '{"item": "tea", "note": "costs £5", "n": 1}\n'),
    ],
)
def test_only_the_columns_with_doubtful_letters_are_in_doubt(name, text):
    (table,) = read(name, text.encode("cp1252")).tables
    assert [note.column for note in doubts(table.notes)] == ["note"]


def test_a_rare_letter_at_the_end_of_a_long_text_is_in_doubt_too():
    western = Encoding("cp1252", is_guess=True, rivals=("cp1250",))
    assert western.doubt(["Käse " * 5000]) is None
    assert "'£', but cp1250 would give 'Ł'" in western.doubt(["Käse " * 5000 + "£"])


def test_nothing_is_said_of_unicode_of_a_declared_code_page_or_of_a_clear_one():
    prose = "Вчера в городе прошёл сильный дождь, и многие жители остались дома. " * 5
    assert not read("a.txt", "£5".encode("utf-16")).notes
    assert not read("b.txt", prose.encode("cp1251")).notes
    page = read("c.html", '<html><meta charset="iso-8859-2"><p>Łódź</p></html>'.encode("iso8859-2"))
    assert (page.text, page.notes) == ("Łódź", [])


@pytest.mark.parametrize("most_pieces", [32, 2])
def test_letters_far_into_a_file_decide_its_encoding(monkeypatch, most_pieces):
    monkeypatch.setattr(decoding, "_PIECE", 2**14)
    monkeypatch.setattr(decoding, "_MOST_PIECES", most_pieces)
    text = "plain words\n" * 9000 + "Москва и Санкт-Петербург, самые большие города\n"
    path = Path(saved("t.txt", text.encode("cp1251")))
    assert decoding.encoding_of(path, None, in_full=True).name == "cp1251"


@pytest.mark.parametrize("name", ["t.json", "t.jsonl"])
@pytest.mark.parametrize("depth", [201, 5000])
def test_json_that_is_nested_too_deeply_is_refused(name, depth):
    with pytest.raises(UsageError, match="the limit for JSON is 200 levels"):
        read(name, '{"a":' * depth + "1" + "}" * depth)


def test_json_at_the_limit_is_read():
    text = "[" + '{"a":' * 199 + json.dumps("[" * 500) + "}" * 199 + "]"
    assert read("t.json", text).tables[0].rows == 1
