"""A mail's parts, from a standard `.eml` file or from Outlook's `.msg`."""

import email
import email.policy
import email.utils
import mimetypes
import re
import struct
from dataclasses import dataclass, field
from email.message import EmailMessage
from pathlib import Path
from typing import Any, NamedTuple, cast

from chatbot.common.encodings import Encoding, as_declared, detect_encoding
from chatbot.common.errors import UsageError
from chatbot.common.text import one_line
from chatbot.data.readers.formats import COMPOUND_FILE, first_header
from chatbot.data.readers.markup.walker import encoding_of_page

_HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")
_RECIPIENTS = {1: "To", 2: "Cc", 3: "Bcc"}
_SIGNATURES = ("pgp-signature", "pkcs7-signature", "x-pkcs7-signature")


class Body(NamedTuple):
    text: str
    is_html: bool
    encoding: Encoding = Encoding()


class Attachment(NamedTuple):
    """`content` is None if the mail only refers to it, or holds it in a form that cannot be taken out."""

    name: str
    content: bytes | None


@dataclass
class Message:
    headers: dict[str, str] = field(default_factory=dict)
    bodies: list[Body] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)


def open_message(path: Path, given: str | None) -> Message:
    """`given` is the user's encoding, for text that declares none."""
    raw = path.read_bytes()
    try:
        return _outlook(raw, given) if raw.startswith(COMPOUND_FILE) else _standard(raw, given)
    except (OSError, LookupError, ValueError, struct.error, RecursionError) as error:
        raise UsageError(f"{path} is damaged, or is no mail ({one_line(str(error), 100)}).") from error


def _standard(raw: bytes, given: str | None) -> Message:
    encoding = detect_encoding(raw[: 2**16], given) or Encoding()
    if encoding.name.startswith(("utf-16", "utf-8-sig")):  # An editor has saved it.
        raw, encoding = encoding.decode(raw).encode(), Encoding()
    # Old Macs end lines with CR, and servers may pad the "=" that continues a line.
    raw = re.sub(rb"=[ \t]+(?=\r?\n)", b"=", raw if b"\n" in raw else raw.replace(b"\r", b"\n"))
    start = first_header(raw[: 2**16].decode("latin-1"))
    parsed = email.message_from_bytes(raw[start:], policy=email.policy.default)
    message = Message(bodies=[Body(encoding.decode(raw[:start]), is_html=False)] if start else [])
    for name, text in parsed.raw_items():
        if name.title() in _HEADERS:
            unfolded = " ".join(encoding.decode(text.encode("ascii", "surrogateescape")).split())
            # Parsed as a subject, an address or a date stays as it was written, however odd it is.
            shown = str(email.policy.default.header_factory("Subject", unfolded))
            message.headers[name.title()] = ", ".join(filter(None, [message.headers.get(name.title()), shown]))
    message.headers = {name: message.headers[name] for name in _HEADERS if message.headers.get(name)}
    _add_part(parsed, message, given)
    return message


def _add_part(part: EmailMessage, message: Message, given: str | None) -> None:
    kind, name = part.get_content_type(), part.get_filename()
    inner = cast("list[EmailMessage]", part.get_payload()) if part.is_multipart() else []
    if kind == "message/rfc822" and inner:
        name = name or f"{inner[0]['Subject'] or 'message'}.eml"
        as_written = inner[0].as_bytes(policy=email.policy.default.clone(refold_source="none"))
        message.attachments.append(Attachment(name.removesuffix(".eml") + ".eml", as_written))
    elif kind == "multipart/alternative" and inner:
        _add_part(max(inner, key=_richness), message, given)
    elif part.is_multipart():
        for one in inner:
            _add_part(one, message, given)
    elif part.get_content_subtype() not in _SIGNATURES:
        content = cast("bytes", part.get_payload(decode=True) or b"")
        is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/")
        if is_text and not name and not part.is_attachment():
            message.bodies.append(_body(content, part.get_content_charset(), given, is_html=kind == "text/html"))
        else:
            message.attachments.append(Attachment(name or f"unnamed{mimetypes.guess_extension(kind) or ''}", content))


def _richness(part: EmailMessage) -> tuple[bool, bool]:
    """Of a body's versions, HTML has the tables."""
    kinds = {one.get_content_type() for one in part.walk() if str(one.get_payload()).strip()}
    return "text/html" in kinds, "text/plain" in kinds


def _body(content: bytes, charset: str | None, given: str | None, *, is_html: bool) -> Body:
    declared = given or (None if charset == "us-ascii" else as_declared(charset))
    encoding = encoding_of_page(content, declared) if is_html else detect_encoding(content, declared) or Encoding()
    return Body(encoding.decode(content), is_html, encoding)


def _outlook(raw: bytes, given: str | None) -> Message:
    import oxmsg
    from oxmsg.domain import constants as ids

    parsed = oxmsg.Message.load(raw)
    message = Message(_outlook_headers(parsed))
    html = parsed.properties.binary_prop_value(ids.PID_HTML)
    if html:
        is_declared = parsed.properties.int_prop_value(ids.PID_INTERNET_CODEPAGE) is not None
        charset = parsed.properties.body_encoding if is_declared else None
        message.bodies.append(_body(html.rstrip(b"\0"), charset, given, is_html=True))
    elif text := _tidied(parsed.html_body or parsed.body):
        message.bodies.append(Body(text.replace("\r\n", "\n"), is_html=bool(parsed.html_body)))
    elif parsed.properties.binary_prop_value(ids.PID_RTF_COMPRESSED):
        message.attachments.append(Attachment("its body, which is in rich text alone", None))
    for one in parsed.attachments:
        names = map(one.properties.str_prop_value, (ids.PID_ATTACH_FILENAME, ids.PID_DISPLAY_NAME))
        name = next(filter(None, map(_tidied, [one.file_name, *names])), "unnamed")
        message.attachments.append(Attachment(name, one.file_bytes))
    return message


def _outlook_headers(parsed: Any) -> dict[str, str]:
    from oxmsg.domain import constants as ids

    people: dict[str, list[str]] = {name: [] for name in _RECIPIENTS.values()}
    for one in parsed.recipients:
        name, address = _tidied(one.name), _tidied(one.email_address)
        kind = _RECIPIENTS.get((one.properties.int_prop_value(ids.PID_RECIPIENT_TYPE) or 1) & 3, "To")
        people[kind].append(f"{name} <{address}>" if name and "@" in address and name != address else name or address)
    sender = email.policy.default.header_factory("Subject", " ".join(_tidied(parsed.sender).split()))
    date = parsed.sent_date or parsed.properties.date_prop_value(ids.PID_MESSAGE_DELIVERY_TIME)
    headers = {"From": str(sender), **{kind: ", ".join(names) for kind, names in people.items()}}
    headers |= {"Date": email.utils.format_datetime(date) if date else "", "Subject": _tidied(parsed.subject)}
    return {name: text for name, text in headers.items() if text}


def _tidied(text: str | None) -> str:
    return (text or "").replace("\0", "").strip()
