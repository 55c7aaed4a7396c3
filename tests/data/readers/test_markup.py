import pytest

from chatbot.data.readers.document import Document
from chatbot.data.readers.markup.walker import parse, walk
from chatbot.data.readers.page import read_page
from tests.support.files import files_of, rows_of, saved, tables_in

STYLE = """<style><!-- /* } */ .key, td > i {display: none} .key.on {display: inline} #up {vertical-align: super}
sup {vertical-align: baseline; top: -.5em}
@media print { .wide {display: none} } .old {text-decoration: line-through} .sum {font-weight: 700} --></style>"""


def walked(body):
    return walk(parse(f"<html><head>{STYLE}</head><body>{body}</body></html>"), Document())


def grid_of(*rows):
    return walked(f"<table>{''.join(rows)}</table>").placed[0].grid


@pytest.mark.parametrize(
    ("cell", "value", "aside"),
    [
        ("250<sup>2</sup>", "250", ("2", "footnote")),
        ("<sup>a</sup>250", "250", ("a", "footnote")),
        ("250<span id=up>1, 3</span>", "250", ("1, 3", "footnote")),
        ("10<sup><a href=#n>3</a></sup>", "10", ("3", "footnote")),
        ("Farm<sup>2</sup>", "Farm", ("2", "footnote")),
        ("<s>900</s> 750", "750", ("900", "left out")),
        ("<span class=old>900</span><ins>750</ins>", "750", ("900", "left out")),
        ("<span hidden>009</span>9", "9", ("009", "left out")),
        ("<span style='DISPLAY : none'>009</span>9", "9", ("009", "left out")),
        ("<span style='visibility:hidden'>00</span>9", "9", ("00", "left out")),
        ("<span class=key>009</span>9", "9", ("009", "left out")),
        ("<i>009</i>9", "9", ("009", "left out")),
        ("<span class=sortkey>009</span>9", "9", ("009", "left out")),
        ("<span class='key on'>1</span><span class=wide>9</span>", "19", None),
        ("5 km<sup>2</sup>", "5 km²", None),
        ("2 × 10<sup>-3</sup>", "2 × 10⁻³", None),
        ("10<sup>3</sup>", "10³", None),
        ("1<sup>st</sup> May", "1st May", None),
        ("<b>1</b>,250<!-- 7 --><script>7</script>", "1,250", None),
        ("<p>12</p><p>Mill Lane</p>Leek<br>UK", "12 Mill Lane Leek UK", None),
    ],
)
def test_a_cell_keeps_its_value_and_the_rest_is_set_aside(cell, value, aside):
    grid = grid_of("<tr><th>Name<th>Value", f"<tr><td>Leek<td>{cell}</td></tr>")
    assert grid.rows[1] == ["Leek", value]
    assert [(one.text, one.place) for one in grid.asides] == ([aside] if aside else [])


def test_a_grid_has_its_spans_and_the_looks_of_its_rows():
    grid = grid_of(
        "<thead><tr><td rowspan=2>Town<td colspan=2>People<tr><td>Men<td>Women</thead>",
        "<tfoot><tr class=sum><td>All<td>9<td>9</tfoot><tbody>",
        "<tr><td style='padding-left: 2em'>Leek<td hidden>key<td>1<td>2",
        "<tr style='display:none'><td>&nbsp;&nbsp;Stow<td>3<td>4",
        "<tr class=old><td>Wick<td>5<td>6",
    )
    assert [" ".join(row) for row in grid.rows[:3]] == ["Town People ", " Men Women", "Leek 1 2"]
    assert grid.rows[3:] == [["Stow", "3", "4"], ["Wick", "5", "6"], ["All", "9", "9"]]
    assert (grid.spans, grid.heading_rows) == ([(0, 0, 1, 0), (0, 1, 0, 2)], 2)
    assert (grid.indents, grid.hidden, grid.struck, grid.bold) == ({2: 24, 3: 6}, {3}, {4}, {5})


def test_text_is_what_a_person_sees_and_the_rest_is_in_the_ledger():
    page = f"""<html><title>Prices</title>{STYLE}<nav>Home</nav><h2>Rooms</h2>Now <del>900</del>750<sup>1</sup>.
        <p class=key>Draft</p><img alt=Map><ol start=3 type=a><li>One<ul><li>Inner</ul><li>Two</ol>
        <pre>a  b\n c</pre><table><tr><td><p>Laid out</p></table></html>The end"""
    reading = files_of(saved("t.html", page)).read("t.html")
    assert reading.text.split("\n\n") == [
        *("Prices", "Home", "## Rooms", "Now ~~900~~ 750[1].", "c. One\n  - Inner\nd. Two"),
        *("a  b\n c", "Laid out", "The end"),
    ]
    assert reading.ledger.cells == {"title": 2, "data": 8, "left out": 2}
    assert [(row.text, row.reason) for row in reading.ledger.rows] == [
        ("Draft", "it is hidden"),
        ("Map", "pictures are not read"),
    ]


def test_a_file_s_tables_are_read_like_any_other_and_hidden_ones_come_last():
    def table(*amounts):
        rows = "".join(
            f"<tr><td>{name}<td>{amount}" for name, amount in zip(("A", "B", "C", "Total"), amounts, strict=False)
        )
        return f"<table><caption>Sales</caption><tr><th>Shop<th>Sum{rows}</table>"

    page = f"<html><div hidden>{table(1, 2)}</div><table><tr><td>Menu<td>{table(110, 25, 37, 172)}</table>"
    shown, hidden = map(rows_of, tables_in(saved("t.html", page)).values())
    assert (shown[1:], hidden[1:]) == ([["A", 110], ["B", 25], ["C", 37]], [["A", 1], ["B", 2]])
    first, second = files_of("t.html").read("t.html").tables
    assert (first.ledger.cells["total"], second.notes[0].text) == (2, "This table is hidden.")


def test_a_page_with_unclosed_tags_is_read_to_its_end():
    assert walked("<font>word " * 1000 + "last").text.endswith("word last")


def test_the_main_text_of_a_web_page_keeps_its_numbers_apart():
    prose = "The harbour was busy all year, and the board expects the trade in timber to grow again. " * 4
    page = f"<html><body><article><p>{prose}It costs <s>900</s>750<sup>2</sup> a m<sup>2</sup>.</p></article>"
    assert read_page(page.encode(), None, "")["text"].endswith("It costs ~~900~~ 750[2] a m².")
