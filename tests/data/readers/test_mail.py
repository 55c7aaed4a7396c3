from email.message import EmailMessage
from pathlib import Path

import pytest

from chatbot.common.errors import UsageError
from chatbot.data.extracts import extract
from chatbot.data.readers.base import Overrides
from tests.support.files import files_of, pdf, rows_of, saved, tables_in, workbook, zipped
from tests.support.outlook import outlook_message

HTML = "<p>The café costs £14,250.</p><table><tr><th>Item<th>Days<tr><td>Counter<td>4<tr><td>Shelves<td>2</table>"
DAYS = [["Item", "Days"], ["Counter", 4], ["Shelves", 2]]
COSTS = "item;cost\r\nCounter;9.000,50\r\nShelves;5.250,00\r\n"
COSTS_READ = [["item", "cost"], ["Counter", 9000.5], ["Shelves", 5250]]


def mail(text="See below.", charset="utf-8", **attachments):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "Zoë <zoe@example.org>", "bell@example.org", "Café refit"
    message["Message-ID"] = "<1@example.org>"
    message.set_content(text, charset=charset)
    for name, content in attachments.items():
        message.add_attachment(content, "application", "octet-stream", filename=name.replace("_", "."))
    return message


def read(content, name="t.eml"):
    return files_of(saved(name, bytes(content))).read(name)


@pytest.mark.parametrize("name", ["t.eml", "t.txt", "t.msg"])
@pytest.mark.parametrize(
    ("text", "charset"), [("£14,250", "utf-8"), ("£14,250", "iso-8859-1"), ("Łódź", "cp1250"), ("東京", "iso-2022-jp")]
)
def test_a_mail_has_the_headers_that_people_see_and_its_body(name, text, charset):
    reading = read(mail(text, charset), name)
    assert (reading.format, reading.notes) == ("mail", [])
    assert reading.text == f"From: Zoë <zoe@example.org>\nTo: bell@example.org\nSubject: Café refit\n\n{text}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_mail_that_an_editor_saved(encoding):
    text = "From: Zoë <zoe@\r\nDate: soon\r\nSubject: Crème\r\n brûlée\r\n\r\nÀ bientôt"
    assert read(text.encode(encoding)).text == "From: Zoë <zoe@\nDate: soon\nSubject: Crème brûlée\n\nÀ bientôt"


@pytest.mark.parametrize("line_end", [b"\r", b" \r\n"])
def test_a_continued_line_is_joined_however_it_ends(line_end):
    content = b"From: Ames\nContent-Transfer-Encoding: quoted-printable\n\nIt is =\n=C2=A35."
    content = content.replace(b"\n", line_end[-1:]).replace(b"=" + line_end[-1:], b"=" + line_end)
    assert read(content).text == "From: Ames\n\nIt is £5."


def test_a_note_that_begins_like_a_mail_is_text():
    assert read(b"From: Ames\nTo: Bell\nSubject: lunch\n\nAt one.", "t.txt").format == "text"


def test_the_html_body_is_read_once_with_its_tables():
    message = mail("The café costs £14,250.")
    message.add_alternative(HTML, subtype="html")
    message.get_body().add_related(b"\x89PNG....", "image", "png", cid="<logo>")
    reading = read(message)
    assert reading.text.count("£14,250") == 1 and not reading.doubts("t.eml")
    assert rows_of(tables_in("t.eml")["1"]) == DAYS


def test_attachments_are_read_by_their_own_readers():
    message = mail(
        costs_csv=COSTS.encode("utf-16"),
        plan_xlsx=workbook(Plan=DAYS),
        terms_pdf=pdf("Payment within 30 days"),
        more_zip=zipped({"a.txt": "Keys are with the porter"}),
    )
    message.add_attachment(mail("The first offer", old_csv=COSTS.encode()), filename="first.eml")
    text = read(message).text
    assert "# Attachment: terms.pdf\n\nPayment within 30 days" in text and "| Shelves | 2 |" in text
    assert "# Attachment: more.zip/a.txt\n\nKeys are with the porter" in text and "The first offer" in text
    found = {name: rows_of(table) for name, table in tables_in("t.eml").items()}
    assert found == {"costs.csv": COSTS_READ, "plan.xlsx": DAYS, "first.eml": COSTS_READ}
    indexed = extract(Path("t.eml"), Overrides(), 10_000).sections[0].text
    assert all(words in indexed for words in ("Café refit", "Payment within", "Shelves", "The first offer"))


def test_an_attachment_that_cannot_be_read_is_named():
    reading = read(mail(a_docx=b"PK\x03\x04 broken", b_bin=bytes(range(256)), c_csv=b"", d_pem=b"secret"))
    names = ["a.docx", "b.bin", "c.csv", "d.pem"]
    assert [row.text for row in reading.ledger.rows if row.place == "left out"] == names
    assert all(name in doubt for name, doubt in zip(names, reading.doubts("t.eml"), strict=True))
    assert "damaged" in reading.text and "secret" not in reading.text and "/" not in reading.text


def test_mails_inside_mails_end_at_a_limit():
    message = mail("The innermost")
    for _ in range(8):
        message = mail(inner_eml=bytes(message))
    assert "5 deep" in read(message).doubts("t.eml")[0]


@pytest.mark.parametrize("name", ["t.msg", "t"])
def test_an_outlook_message(name):
    sender = {0x0C1A: "Ames", 0x0C1F: "ames@example.org"}
    content = outlook_message(
        {0x0037: "Café refit", 0x1000: "plain", 0x1013: HTML.encode("cp1252"), 0x3FDE: 1252, **sender},
        [{0x3001: "Bell", 0x39FE: "bell@example.org", 0x0C15: 1}, {0x3001: "Cole", 0x3003: "/O=FIRM", 0x0C15: 2}],
        [{0x3707: "costs.csv", 0x3701: COSTS.encode(), 0x3705: 1}, {0x3001: "Earlier offer", 0x3705: 5}],
    )
    reading = read(content, name)
    headers = 'From: "Ames" <ames@example.org>\nTo: Bell <bell@example.org>\nCc: Cole\nSubject: Café refit'
    assert reading.text.startswith(f"{headers}\n\nThe café costs £14,250.")
    assert list(map(rows_of, tables_in(name).values())) == [DAYS, COSTS_READ]
    assert "Earlier offer" in reading.doubts(name)[0]


def test_an_outlook_message_in_plain_text_and_a_damaged_one():
    content = outlook_message({0x0037: "Hello", 0x1000: "One\r\ntwo\0"})
    assert read(content, "t.msg").text == "Subject: Hello\n\nOne\ntwo"
    with pytest.raises(UsageError, match="is damaged, or is no mail"):
        read(content[:700], "cut.msg")
