"""Every table is read twice, by the preview and by the pandas call that it prints, and both must be right."""

import csv
import io
import json
import random
from datetime import date, datetime
from pathlib import Path

import pandas as pd
import pytest

from chatbot import Chatbot
from chatbot.data.readers import delimited
from chatbot.data.readers.base import Overrides
from chatbot.data.readers.files import read_file
from tests.support.files import workbook

NAMES = ["id", "name", "amount", "units", "day"]
ROWS = [
    ["007", "Zoë Müller", 1234.5, 3, date(2025, 1, 15)],
    ["120", "Smith, Ann; Jr", 87.25, 1500, date(2025, 2, 3)],
    ["033", 'José "Pepe" Ruiz', -15.75, 12, date(2025, 3, 28)],
    ["451", "Li Wei", None, 7, date(2025, 4, 9)],
    ["900", "Omar Aziz", 20500.0, 40, date(2025, 12, 1)],
]
RIGHT = [[*row[:4], row[4].isoformat()] for row in ROWS]
NUMBERS = {
    "plain": lambda n: str(n),
    "thousands": lambda n: f"{n:,}",
    "comma": lambda n: str(n).replace(".", ","),
    "european": lambda n: f"{n:,}".translate(str.maketrans(",.", ".,")),
    "french": lambda n: f"{n:,}".translate(str.maketrans(",.", "\xa0,")),
    "swiss": lambda n: f"{n:,}".replace(",", "'"),
    "accounts": lambda n: f"(${-n:,})" if n < 0 else f"${n:,}",
    "euros": lambda n: f"{abs(n)}{'-' * (n < 0)} €".replace(".", ","),
}
CHOICES = {
    "delimiter": [",", ";", "\t", "|"],
    "numbers": list(NUMBERS),
    "dates": ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"],
    "encoding": ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"],
    "line_end": ["\n", "\r\n", "\r"],
    "above": [[], [["Sales, by customer"]], [["Sales"], []], [["Report:", "Sales"], ["Year:", "2025"], []]],
    "below": [[], [["Source: the ledger"]], [[], ["* Amounts are provisional, and may change"]], [[], []], "total"],
    "gap": [False, True],
    "padding": ["", " "],
    "fills_rows": [False, True],
    "extra_column": [False, True],
    "quoting": [csv.QUOTE_MINIMAL, csv.QUOTE_ALL],
}


def saved(delimiter, numbers, dates, encoding, line_end, above, below, gap, padding, fills_rows, extra_column, quoting):
    def spell(value):
        if isinstance(value, date):
            return value.strftime(dates)
        return NUMBERS[numbers](value) if isinstance(value, int | float) else value or ""

    data = [[spell(value) for value in row] for row in ROWS]
    below = [["Total", "", spell(21806.0), spell(1562), ""]] if below == "total" else below
    table = [[f"{padding}{name}{padding}" for name in NAMES], *data[:2], *([[]] if gap else []), *data[2:]]
    rows = [*above, *(row and row + [""] * extra_column for row in table), *below]
    width = (len(NAMES) + extra_column) * fills_rows
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=line_end, quoting=quoting)
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue().encode(encoding)


def read(content, name="t.csv", sheet=None, **settings):
    """Gives the preview and its rows, having checked that pandas gets the same."""
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with Chatbot(**settings) as bot:
        preview = bot.preview(name, sheet)
    frame = eval(preview.code, {"pd": pd})
    from_pandas = json.loads(frame.head().to_json(orient="values", date_format="iso").replace("T00:00:00.000", ""))
    rows = [list(row.values()) for row in preview.head]
    assert (list(frame.columns), len(frame), from_pandas) == (preview.columns, preview.rows, rows), preview.code
    return preview, rows


def test_a_table_reads_the_same_however_it_is_saved():
    rng = random.Random(0)
    for _ in range(400):
        how = {name: rng.choice(choices) for name, choices in CHOICES.items()}
        preview, rows = read(saved(**how))
        assert (preview.columns, rows) == (NAMES, RIGHT), how


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("a,b\n1,2\n", "a b", [[1, 2]]),
        ("a,b\n", "a b", []),
        ("1;2,5\n3;4,5\n", "column_1 column_2", [[1, 2.5], [3, 4.5]]),
        ("ann,north\nbo,south\ncy,north\n", "column_1 column_2", [["ann", "north"], ["bo", "south"], ["cy", "north"]]),
        ("town,2023,2024\nOslo,5,6\nRome,7,8\n", "town 2023 2024", [["Oslo", 5, 6], ["Rome", 7, 8]]),
        ("x,x,y,x\n1,2,3,4\n", "x x.1 y x.2", [[1, 2, 3, 4]]),
        ("price\n1,5\n20,25\n3\n", "price", [[1.5], [20.25], [3]]),
        ("name\nSmith, Ann\nBo\nCy\nDi\n", "name", [["Smith, Ann"], ["Bo"], ["Cy"], ["Di"]]),
        ("a,b\n1,2,\n3,4,\n", "a b", [[1, 2], [3, 4]]),
        ("a,b\n1,x\n2,\n3,\n", "a b", [[1, "x"], [2, None], [3, None]]),
        ("who,n\nAnn,1\nBo,2\nCy,\n", "who n", [["Ann", 1], ["Bo", 2], ["Cy", None]]),
        ('a,b\n"x\n\ny",1\n"",2\n', "a b", [["x\n\ny", 1], [None, 2]]),
        ('a,b\n"5 inch,1\nx,2\ny,3\n', "a b", [['"5 inch', 1], ["x", 2], ["y", 3]]),
        ("a,b\n'x, y',1\n'z',2\n", "a b", [["x, y", 1], ["z", 2]]),
        ('a,b\n"say \\"hi\\" now",1\n', "a b", [['say "hi" now', 1]]),
        ("x  y\n1  2.5\n30 4\n", "x y", [[1, 2.5], [30, 4]]),
        ("tags,n\na|b,1\nc|d,2\n", "tags n", [["a|b", 1], ["c|d", 2]]),
        ("zone,n\nNA,1\nEU,NA\nUS,-\n", "zone n", [["NA", 1], ["EU", None], ["US", None]]),
        ("v;n\n1.2.3;1.000,5\n4.5.6;2\n", "v n", [["1.2.3", 1000.5], ["4.5.6", 2]]),
        ("n,p\n 1 , 5%\n2,12.5 %\n", "n p", [[1, 5], [2, 12.5]]),
        ("id,n\n12345678901234567890,1\n,2\n", "id n", [["12345678901234567890", 1], [None, 2]]),
        ("# made by hand, today\n# second, line\na,b\n1,2\n3,4\n", "a b", [[1, 2], [3, 4]]),
        ('name\n"Smith, John"\n"Doe, Jane"\n', "name", [["Smith, John"], ["Doe, Jane"]]),
        ('amount\n"1,200"\n"3,400"\n500\n', "amount", [[1200], [3400], [500]]),
        ("phone model\niPhone 15\nPixel 8\nGalaxy 24\n", ["phone model"], [["iPhone 15"], ["Pixel 8"], ["Galaxy 24"]]),
        ("order,n\n#1,5\n#2,7\n#3,\n", "order n", [["#1", 5], ["#2", 7], ["#3", None]]),
        (
            "who,n\nAnn,1\nNote pad,\nMaria de la Cruz,\n",
            "who n",
            [["Ann", 1], ["Note pad", None], ["Maria de la Cruz", None]],
        ),
        ('n,picks\n"12,500","1,2"\n950,1\n', "n picks", [[12500, 1.2], [950, 1]]),
        ("kg,ip\n1.250,192.168.100.200\n", "kg ip", [[1.25, "192.168.100.200"]]),
        (
            ",n,m\nAnn,NA,F\nBo,4,B\nCy,1,A\n",
            ["Unnamed: 0", "n", "m"],
            [["Ann", None, "F"], ["Bo", 4, "B"], ["Cy", 1, "A"]],
        ),
        ("land,2024-01,0-14\nA,1,2\nB,3,4\n", "land 2024-01 0-14", [["A", 1, 2], ["B", 3, 4]]),
        ("1\t\\N\n2\t5\n3\t6\n", "column_1 column_2", [[1, None], [2, 5], [3, 6]]),
        ("age\nunknown\n23\n45\n", "age", [[None], [23], [45]]),
        ("firm,n,m\nA,1,0\nB,2,0\nTotal Wine,7,0\n", "firm n m", [["A", 1, 0], ["B", 2, 0], ["Total Wine", 7, 0]]),
        ("id,views\n1,1.2 M\n2,900\n", "id views", [[1, "1.2 M"], [2, "900"]]),
        ("id,v\n1,3\n2,4\n(2 rows)\n", "id v", [[1, 3], [2, 4]]),
        ('a\tb\n"big\t3\nok\t4\nsmall"\t5\n', "a b", [['"big', 3], ["ok", 4], ['small"', 5]]),
        ("id,pain\n1,None\n2,Mild\n3,\n", "id pain", [[1, "None"], [2, "Mild"], [3, None]]),
        ("a,b\n1,2\na,b\n3,4\n", "a b", [[1, 2], [3, 4]]),
        ("firm,n\nAcme,1\nBolt,2\nTotal,9\n", "firm n", [["Acme", 1], ["Bolt", 2], ["Total", 9]]),
    ],
)
def test_shapes(text, columns, rows):
    preview, found = read(text)
    assert (preview.columns, found) == (columns.split() if isinstance(columns, str) else columns, rows)


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Größe für Käse, 5 €", "cp1252"),
        ("Crème brûlée à Noël", "cp1252"),
        ("Łódź, Gdańsk i Świętokrzyskie", "cp1250"),
        ("Příliš žluťoučký kůň", "cp1250"),
        ("Москва и Санкт-Петербург", "cp1251"),
        ("東京都の人口と大阪府の人口です", "cp932"),
        ("España, São Paulo, Logroño", "cp1252"),
    ],
)
def test_code_pages(word, encoding):
    assert read(f"name;n\n{word};1\n".encode(encoding))[1] == [[word, 1]]


@pytest.mark.parametrize(
    ("text", "assumed", "option", "setting", "told"),
    [
        ("d,n\n03/04/2025,1\n", "2025-03-04", "--date-order dmy", {"date_order": "dmy"}, "2025-04-03"),
        ("d;n\n03/04/2025;1\n", "2025-04-03", "--date-order mdy", {"date_order": "mdy"}, "2025-03-04"),
        ("v;n\n1.234;1\n", 1.234, "--decimal comma", {"decimal": "comma"}, 1234),
        ('v,n\n"1,234",1\n', 1234, "--decimal comma", {"decimal": "comma"}, 1.234),
        ("10,20\n30,40\n", 10, "--header-row 1", {"header_row": 1}, 30),
    ],
)
def test_what_is_ambiguous_is_said_and_can_be_overridden(text, assumed, option, setting, told):
    preview, rows = read(text)
    assert rows[0][0] == assumed and option in " ".join(preview.notes)
    assert read(text, **setting)[1][0][0] == told


@pytest.mark.parametrize(("word", "encoding"), [("č", "cp1250"), ("Café Müller à Genève", "mac_roman")])
def test_a_guessed_encoding_is_a_doubt_and_can_be_overridden(word, encoding):
    content = f"v,n\n{word},1\n".encode(encoding)
    assert read(content, encoding=encoding)[1] == [[word, 1]]
    (note,) = [note for note in read_file(Path("t.csv"), Overrides()).tables[0].notes if note.is_doubt]
    assert note.column == "v" and "--encoding" in note.text


def test_a_log_with_colour_codes_is_text():
    Path("a.log").write_text("\x1b[31mfailed\x1b(B\x1b[m\n\x1a")
    assert "failed" in read_file(Path("a.log"), Overrides()).text


def test_one_column_settles_another():
    preview, rows = read("a;b;c;d\n03/04/2025;25/04/2025;1,234;0,5\n")
    assert rows == [["2025-04-03", "2025-04-25", 1.234, 0.5]] and "--" not in " ".join(preview.notes)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b\n1,2\nSmith,Ann,4\n5,6\n7,8\n", "more cells than the header"),
        ("n,m\n1,1\n2,1\nabout 3,1\n4,1\n", "'about 3'"),
        ("r,i,n\nN,a,1\nN,Total,1\nS,a,4\nS,b,5\nS,Total,9\n", "Set aside 2 rows of totals"),
        ("born,n\n03/15/55,1\n04/20/85,2\n", "1955"),
        ("day,n\n24-01-15,1\n24-02-16,2\n", "two digits"),
        ("Ann,2000\nBo,1500\nCy,3200\n", "--header-row 0"),
        ("town,n\nOslo,1\noslo,2\n", "'Oslo' and 'oslo'"),
        ("p,n\n$1,1\n€2,2\n", "several ways"),
    ],
)
def test_what_could_make_a_number_wrong_is_said(text, words):
    assert words in " ".join(read(text)[0].notes)


def test_each_sheet_of_a_workbook_is_read_like_any_table():
    sales = [["Sales report"], [], [None, *NAMES], *([None, *row] for row in ROWS[:2]), []]
    sales += [*([None, *row] for row in ROWS[2:]), [None, "Total", None, 21806, 1562], [], ["Source: the ledger"]]
    texts = [["n", "when", 2024], ["1.234,5", datetime(2025, 1, 2), 1.234], ["2,5", datetime(2025, 1, 3), 5]]
    content = workbook(Cover=[["Our figures"]], Empty=[], Sales=sales, Texts=texts)
    preview, rows = read(content, "t.xlsx")
    assert (preview.sheet, preview.sheets, preview.columns, rows) == (
        "Sales",
        ["Sales", "Texts", "Cover"],
        NAMES,
        RIGHT,
    )
    assert read(content, "t.xlsx", "Texts")[1] == [[1234.5, "2025-01-02", 1.234], [2.5, "2025-01-03", 5]]


@pytest.mark.slow
def test_a_huge_file_is_only_sampled_but_code_gets_all_of_it(monkeypatch):
    monkeypatch.setattr(delimited, "LARGEST_COUNTED", 1_000_000)
    lines = [f"{n:06};{n},5;{'Größe für Käse' if n == 77_777 else 'e'}\n" for n in range(100_000)]
    Path("t.csv").write_bytes("".join(["Title\nid;value;letter\n", *lines, "\nSource: us\n"]).encode("cp1252"))
    preview = Chatbot().preview("t.csv")
    assert (
        preview.rows_estimated and abs(preview.rows - 100_000) < 3000 and preview.columns == ["id", "value", "letter"]
    )
    frame = eval(read_file(Path("t.csv"), Overrides(), in_full=True).tables[0].call("t.csv"))
    assert (len(frame), frame["value"].sum(), frame["letter"][77_777]) == (100_000, 5_000_000_000, "Größe für Käse")


@pytest.mark.parametrize("odd", ["", "n/a", "007", "2.5", "x", "day,id,amount,town,note"])
def test_counting_in_bulk_gives_what_counting_each_row_does(monkeypatch, odd):
    rng = random.Random(3)
    days = (f"{rng.randint(1, 28)}/{rng.randint(1, 12)}/2024" for _ in range(9000))
    towns = ["Oslo", " Bern", "NA"]
    rows = [f'{day},{n},{rng.randrange(10**5) / 100},{rng.choice(towns)},"a\n{n}"' for n, day in enumerate(days)]
    rows[4001] = odd if "," in odd else f"1/1/2024,{odd},{odd},Oslo,"
    Path("t.csv").write_text("\n".join(["day,id,amount,town,note", *rows, rows[0]]))
    (each_row,) = delimited.read_delimited(Path("t.csv"), Overrides(), "sample")
    monkeypatch.setattr(delimited, "SMALLEST_IN_BULK", 0)
    for slow_way in ("scan", "tabulate"):
        monkeypatch.setattr(delimited, slow_way, None)
    (in_bulk,) = delimited.read_delimited(Path("t.csv"), Overrides(), "sample")
    for part in ("columns", "rows", "head", "options", "duplicate_rows", "ledger"):
        assert getattr(in_bulk, part) == getattr(each_row, part), part


@pytest.mark.parametrize("middle", ["", ";;", "1;2,5", '"two\nlines"', "id;amount;note", "7;-;x", "7;-1.000,5 €;x"])
@pytest.mark.parametrize(
    ("around", "newline"), [("Export\n\n{}", "\n"), ('"A; title"\nof May\n{}\n;;\n\nSource: our shop\n', "\r\n")]
)
def test_an_export_with_odd_rows_is_counted_in_bulk_too(monkeypatch, around, middle, newline):
    rows = [f'{n};{n // 1000 + 1}.{n % 1000:03},{n % 7}0 €;"Größe\n{n % 5}"' for n in range(2500)]
    rows[1201] = middle
    text = around.format("\n".join(["id;amount;note", *rows, rows[0]]))
    Path("t.csv").write_text(text, encoding="cp1252", newline=newline)
    (each_row,) = delimited.read_delimited(Path("t.csv"), Overrides(), "sample")
    monkeypatch.setattr(delimited, "SMALLEST_IN_BULK", 0)
    for slow_way in ("scan", "tabulate"):
        monkeypatch.setattr(delimited, slow_way, None)
    (in_bulk,) = delimited.read_delimited(Path("t.csv"), Overrides(), "sample")
    parts = ("columns", "rows", "head", "notes", "duplicate_rows", "ledger")
    assert [part for part in parts if getattr(in_bulk, part) != getattr(each_row, part)] == []
    assert eval(in_bulk.call("t.csv")).equals(eval(each_row.call("t.csv")))
