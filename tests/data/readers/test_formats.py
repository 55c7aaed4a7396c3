import json
from pathlib import Path

import pandas as pd
import pytest

from chatbot import UsageError
from chatbot.common import passages
from chatbot.data.readers import sheets
from tests.support.files import pdf, saved, workbook
from tests.support.processes import ask, ask_json

RECORDS = [{"town": "Oslo", "n": 1}, {"town": "Zürich", "n": 2}]
LINES = "\r\n".join(map(json.dumps, RECORDS))
TABLES = {
    "list.json": json.dumps(RECORDS, ensure_ascii=False).encode("utf-8-sig"),
    "wrapped.json": json.dumps({"links": [{"rel": "self"}], "data": {"items": RECORDS}}).encode("utf-16"),
    "lines.jsonl": LINES.encode(),
    "lines.json": LINES.encode(),
    "t.parquet": pd.DataFrame(RECORDS).to_parquet(),
    "t.xlsx": workbook(Towns=[["town", "n"], ["Oslo", 1], ["Zürich", 2]]),
    "really-a-workbook.csv": workbook(Towns=[["town", "n"], ["Oslo", 1], ["Zürich", 2]]),
    "really-text.xls": "town\tn\nOslo\t1\nZürich\t2\n".encode("utf-16"),
    "t.txt": "town;n\nOslo;1\nZürich;2\n".encode(),
}


def test_each_kind_of_table_is_previewed_and_loaded_alike(bot, run_code):
    for name, content in TABLES.items():
        Path(name).write_bytes(content)
    assert {name: bot.preview(name).head for name in TABLES} == dict.fromkeys(TABLES, RECORDS)
    done = run_code(f"{{name: load(name) for name in {list(TABLES)}}}", files=list(TABLES))
    assert done.result == dict.fromkeys(TABLES, RECORDS), done.error


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.pdf", pdf("It is deep.")),
        ("a.html", b"<html><script>x</script><body><p>It is deep.</p></body></html>"),
        ("a.md", "It is deep.".encode("utf-16")),
        ("a.txt", b"It is deep.\r\nWell, yes, it is.\r\nAnd so, too, is this."),
        ("a.py", b"It is deep."),
    ],
)
def test_documents_give_their_text(bot, run_tasks, name, content):
    Path(name).write_bytes(content)
    assert (bot.preview(name).columns, bot.preview(name).head[0]) == ([], "It is deep.")
    assert run_tasks({"id": "a", "tool": "read_file", "input": name}).tasks[0].result.startswith("It is deep.")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\xef\xbb\xbf \r\n", "is empty"),
        ("a.csv", b",,\n,,\n", "is empty"),
        ("a.csv", bytes(range(256)), "is binary"),
        ("a.bin", bytes(range(256)), "is binary"),
        ("a.xlsx", b"PK\x03\x04 and no more", "damaged"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("a.xlsx", workbook(Empty=[]), "is empty"),
        ("a.pdf", pdf("x", locked=True), "password"),
        ("a.pdf", pdf(""), "no text"),
        ("a.pdf", b"%PDF-1.4 and no more", "damaged"),
        ("a.parquet", b"PAR1" + bytes(50), "damaged"),
        ("a.json", b'{"a": 1,}', "line 1, column"),
        ("a.jsonl", b'{"a": 1}\n{"a"', "Line 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_names_the_cause(bot, model, name, content, cause):
    Path(name).write_bytes(content)
    for action in (lambda: bot.preview(name), lambda: bot.ask("What is in it?", [name])):
        with pytest.raises(UsageError, match=cause):
            action()
    assert model.asked == []


def test_a_file_over_its_limit_is_refused(bot, monkeypatch):
    monkeypatch.setattr(sheets, "LARGEST_WORKBOOK", 1000)
    Path("a.xlsx").write_bytes(TABLES["t.xlsx"])
    with pytest.raises(UsageError, match="the limit is 1 kB"):
        bot.preview("a.xlsx")


def test_the_preview_command():
    Path("t.csv").write_text("when,[red]n\n03/04/2025,1\n")
    shown = ask_json("preview", "t.csv", "--date-order", "dmy")
    assert (shown["columns"], shown["rows"], shown["head"]) == (
        ["when", "[red]n"],
        1,
        [{"when": "2025-04-03", "[red]n": 1}],
    )
    assert all(
        words in " ".join(ask("preview", "t.csv").stdout.split())
        for words in ("[red]n", "2025-03-04", "--date-order dmy")
    )
    assert ask("preview", "absent.csv").returncode == 2


def test_a_long_text_gives_the_passages_that_bear_on_the_query():
    filler = [f"Paragraph {n} speaks of the weather, and of nothing else at all." for n in range(2000)]
    text = "\n\n".join([*filler[:900], "The warranty lasts for 26 months.", *filler[900:]])
    found = passages.relevant(text, "How long are the warranties?", 1000)
    assert "26 months" in found and len(found) <= 1000
    spread = passages.relevant(text, "Summarise the weather", 2000)
    assert "Paragraph 0 " in spread and "Paragraph 1999 " in spread


def test_a_page_loads_as_its_text_like_any_document(run_code):
    page = saved("p.html", "<html><body><p>Sales were good.</p><table><tr><th>n<tr><td>4</table></body></html>")
    code = "['Sales were good.' in load('p.html'), load('p.html', sheet=1).n.tolist()]"
    assert run_code(code, files=[page]).result == [True, [4]]
