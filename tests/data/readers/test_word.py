from pathlib import Path

import docx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Pt

from chatbot.data.extracts import extract
from chatbot.data.readers.base import Overrides
from tests.support.files import files_of, rows_of, tables_in

SPACES = f"""{nsdecls("w", "m", "wp", "a")} xmlns:v="urn:schemas-microsoft-com:vml"
    xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" """


def parsed(xml):
    return list(parse_xml(f"<w:body {SPACES}>{xml}</w:body>"))


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def read(document, xml=""):
    document.element.body[-1:-1] = parsed(xml)
    document.save("t.docx")
    return files_of("t.docx").read("t.docx")


def level(depth, form, text, more=""):
    settings = f'<w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/>{more}'
    return f'<w:lvl w:ilvl="{depth}">{settings}</w:lvl>'


def with_lists(*levels):
    """Lists 90 and 91 share the levels, and so does 92, which starts at 5."""
    document, shared = docx.Document(), '<w:abstractNumId w:val="90"/>'
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="5"/></w:lvlOverride>'
    lists = [f'<w:num w:numId="{n}">{shared}{restart * (n == 92)}</w:num>' for n in (90, 91, 92)]
    definition = f'<w:abstractNum w:abstractNumId="90">{"".join(levels)}</w:abstractNum>'
    document.part.numbering_part.element.extend(parsed(definition + "".join(lists)))
    return document


def item(depth, number=90, more=""):
    numbering = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{number}"/></w:numPr>'
    return f"<w:p><w:pPr>{numbering}{more}</w:pPr>{run('x')}</w:p>"


CLAUSES = [level(0, "decimal", "%1."), level(1, "decimal", "%1.%2"), level(2, "lowerLetter", "(%3)")]


@pytest.mark.parametrize(
    ("levels", "items", "labels"),
    [
        (CLAUSES, [item(depth) for depth in (0, 1, 2, 2, 1, 2, 0, 1)], "1. 1.1 (a) (b) 1.2 (a) 2. 2.1"),
        (CLAUSES, [item(0), item(0, 91), item(0, 92), item(1, 92), item(0, 92)], "1. 2. 5. 5.1 6."),
        (CLAUSES, [item(0), item(0, 0), item(0, more="<w:rPr><w:del/></w:rPr>"), item(0)], "1. 2."),
        ([level(0, "lowerRoman", "%1)")], [item(0)] * 4, "i) ii) iii) iv)"),
        (
            [level(0, "upperRoman", "%1"), level(1, "decimalZero", "%1.%2", '<w:isLgl/><w:lvlRestart w:val="0"/>')],
            [item(depth) for depth in (0, 1, 0, 1)],
            "I 1.01 II 2.02",
        ),
    ],
)
def test_clauses_have_the_numbers_that_word_shows(levels, items, labels):
    assert read(with_lists(*levels), "".join(items)).text.replace("x", "").split() == labels.split()


def test_numbers_come_through_styles():
    document = with_lists(CLAUSES[0], level(1, "decimal", "%1.%2", '<w:pStyle w:val="Clause"/>'))
    clause, quoted = (document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH) for name in ("Clause", "Quoted"))
    quoted.base_style = clause
    for style in (document.styles["Heading 1"], clause):
        style.element.get_or_add_pPr().extend(parsed('<w:numPr><w:numId w:val="90"/></w:numPr>'))
    for text, style in [("Pay", "Heading 1"), ("End", "Heading 1"), ("Notice", "Clause"), ("Fees", "Quoted")]:
        document.add_paragraph(text, style)
    assert read(document).text == "# 1. Pay\n\n# 2. End\n\n2.1 Notice\n\n2.2 Fees"


def test_headers_footers_footnotes_and_comments_are_read_and_indexed():
    document = docx.Document()
    section = document.sections[0]
    section.header.add_table(2, 2, Pt(100)).cell(0, 1).text = "Quotation Q-7731"
    section.footer.paragraphs[0].text = "Valid until June"
    section.first_page_header.paragraphs[0].text = "Switched off"
    document.add_comment(document.add_paragraph().add_run("It costs 600"), "Now 680.", author="Bell", initials="B")
    notes = f'<w:footnotes {SPACES}><w:footnote w:id="7"><w:p>{run("Before tax.")}</w:p></w:footnote></w:footnotes>'
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes.encode(), document.part.package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    reading = read(document, f'<w:p>{run("Or 250")}<w:r><w:footnoteReference w:id="7"/></w:r></w:p>')
    assert reading.text.split("\n\n") == [
        *("Page header: Quotation Q-7731", "It costs 600[B1]", "Or 250[1]", "Page footer: Valid until June"),
        *("[1] Before tax.", "Comment [B1]: (Bell) Now 680."),
    ]
    assert (reading.tables, reading.ledger.cells) == ([], {"header": 2, "data": 2, "footnote": 2})
    indexed = extract(Path("t.docx"), Overrides(), 10_000).sections[0].text
    assert all(words in indexed for words in ("Q-7731", "until June", "Now 680", "Before tax"))


def maths(name, **parts):
    inner = {key: text if text.startswith("<") else f"<m:r><m:t>{text}</m:t></m:r>" for key, text in parts.items()}
    return f"<m:{name}>{''.join(f'<m:{key}>{text}</m:{key}>' for key, text in inner.items())}</m:{name}>"


BOX = f"<w:txbxContent><w:p>{run('Boxed 42')}</w:p></w:txbxContent>"
OLD_BOX = f"<w:pict><v:shape><v:textbox>{BOX}</v:textbox></v:shape></w:pict>"
NEW_BOX = f"<w:drawing><wp:anchor><a:graphic>{BOX}</a:graphic></wp:anchor></w:drawing>"
BOTH_BOXES = f"<mc:Choice>{NEW_BOX}</mc:Choice><mc:Fallback>{OLD_BOX}</mc:Fallback>"


@pytest.mark.parametrize(
    ("xml", "text"),
    [
        (run("9", "<w:strike/>") + run("00", "<w:dstrike/>") + run("750"), "~~900~~ 750"),
        (f"<w:del><w:r><w:delText>900</w:delText></w:r></w:del><w:ins>{run('750')}</w:ins>", "~~900~~ 750"),
        (f"<w:moveFrom>{run('a')}</w:moveFrom>{run('b')}<w:moveTo>{run('a')}</w:moveTo>", "ba"),
        (run("7") + run("999", "<w:vanish/>") + run("5", '<w:vanish w:val="0"/>'), "75"),
        (run("7") + run("999", '<w:rStyle w:val="Secret"/>'), "7"),
        (run("250") + run("2", '<w:position w:val="8"/>'), "250[2]"),
        (f"<w:fldSimple>{run('Table 3')}</w:fldSimple>", "Table 3"),
        (run("1") + '<w:r><w:br w:type="page"/></w:r>' + run("2"), "1\n2"),
        (f"<m:oMathPara><m:oMath>{maths('f', num='a+b', den='2')}</m:oMath></m:oMathPara>", "(a+b)/2"),
        (f"<m:oMath>{maths('rad', e=maths('sSup', e=maths('d', e='1+r'), sup='12'))}</m:oMath>", "√((1+r)^12)"),
        (f"<m:oMath><m:r><m:t>3</m:t></m:r>{maths('f', num='1', den='2')}</m:oMath>", "3(1/2)"),
        (f"{run('See')}<w:r><mc:AlternateContent>{BOTH_BOXES}</mc:AlternateContent></w:r>", "See\n\nBoxed 42"),
        (f"<w:r>{NEW_BOX}</w:r>{run('See')}", "See\n\nBoxed 42"),
        (f"<w:r>{OLD_BOX}</w:r>", "Boxed 42"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_paragraph_is_read_as_it_is_seen(xml, text):
    document = docx.Document()
    document.styles.add_style("Secret", WD_STYLE_TYPE.CHARACTER).font.hidden = True
    assert read(document, f"<w:p>{xml}</w:p>").text == text


def test_a_table_s_values_are_apart_from_marks_and_from_what_was_struck_out():
    def row(*cells, properties=""):
        return f"<w:tr><w:trPr>{properties}</w:trPr>{''.join(f'<w:tc><w:p>{c}</w:p></w:tc>' for c in cells)}</w:tr>"

    raised = run("2", '<w:vertAlign w:val="superscript"/>')
    rows = [
        row(run("Hall"), run("m") + raised),
        row(run("Leek"), run("250") + raised),
        row(run("Stow"), run("900", "<w:strike/>") + run("750") + run("1", "<w:vanish/>")),
        row(run("Wick"), run("40"), properties="<w:del/>"),
        row(run("30"), properties='<w:gridBefore w:val="1"/>'),
    ]
    reading = read(docx.Document(), f"<w:tbl>{''.join(rows)}</w:tbl>")
    assert rows_of(tables_in("t.docx")["1"]) == [["Hall", "m²"], ["Leek", 250], ["Stow", 750], [None, 30]]
    assert "| Stow | ~~900~~ 750 |\n| ~~Wick~~ | ~~40~~ |" in reading.text
