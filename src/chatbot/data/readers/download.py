"""Reads what a server sent, going by its content: a page, a document, or a table."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from chatbot.common import temporary
from chatbot.common.errors import UsageError
from chatbot.data.readers import delimited, records
from chatbot.data.readers.formats import COMPOUND_FILE, format_by_content, format_by_name
from chatbot.data.readers.page import decode_body, links_in, read_page, tables_in, whole_text

_CLAIMS = {"tab-separated": "csv", "ndjson": "jsonl", "sheet": "workbook"} | {n: n for n in ("csv", "jsonl", "json")}


def read_download(body: bytes, content_type: str, charset: str | None, url: str) -> tuple[dict[str, Any], bool]:
    """Returns the content as a page, and whether it has only tables. Raises UsageError if it cannot be read."""
    name, kind = _name_in(url), _kind_of(body, content_type, url)
    if kind == "html":
        return read_page(body, charset, url), False
    if kind in (None, "image", "sqlite", "duckdb", "word", "slides"):
        raise UsageError(f"{url} is binary, and neither a page, a document nor a table ({content_type}).")
    page: dict[str, Any] = {"url": url, "title": name.name, "date": None, "text": "", "tables": [], "links": []}
    if kind == "pdf":
        from chatbot.data.readers.pdf import read_downloaded

        return page | {"text": read_downloaded(body, url)}, False
    if kind in ("workbook", "parquet"):
        return page | {"tables": _binary_tables(body, kind, url)}, True
    page["text"] = text = decode_body(body, charset)
    if kind == "csv" and (tables := delimited.records_in(text)):
        return page | {"tables": tables}, True
    if kind in ("json", "jsonl"):
        page["tables"] = list(records.lists_of_objects(_parse_json(text)).values())
    return page, bool(page["tables"]) and (kind == "jsonl" or text.lstrip().startswith("["))


def read_part(part: str, body: bytes, content_type: str, charset: str | None, url: str) -> Any:
    """One part of the content, for a script: its `html`, all its `text`, its `links`, `tables` or `date`."""
    kind = _kind_of(body, content_type, url)
    if part == "links":
        return links_in(decode_body(body, charset), url) if kind == "html" else []
    if part == "text" and kind == "html":
        return whole_text(decode_body(body, charset))
    if part == "tables" and kind == "html":
        return tables_in(decode_body(body, charset))
    if part == "html" or (part == "text" and kind in ("text", "csv", "json", "jsonl")):
        return decode_body(body, charset)
    return read_download(body, content_type, charset, url)[0][part]


def _name_in(url: str) -> Path:
    return Path(unquote(urlsplit(url).path))


def _kind_of(body: bytes, content_type: str, url: str) -> str | None:
    by_type = next((kind for word, kind in _CLAIMS.items() if word in content_type), "")
    by_name = format_by_name(_name_in(url))
    kind = format_by_content(body[: 2**16], by_type or (by_name if by_name != "text" else ""))
    has_tags = kind in ("text", "csv") and "html" in content_type and re.search(rb"<[a-zA-Z]", body)
    if kind == "mail":
        return None if body.startswith(COMPOUND_FILE) else "text"
    return "html" if has_tags else kind


def _parse_json(text: str) -> Any:
    """The parsed JSON, or None if the text is not JSON."""
    for candidate in (text, f"[{','.join(line for line in text.splitlines() if line.strip())}]"):
        try:
            return json.loads(candidate, parse_constant=lambda name: None)
        except (ValueError, RecursionError):
            continue
    return None


def _binary_tables(body: bytes, kind: str, url: str) -> list[list[dict[str, Any]]]:
    from chatbot.data.readers.sheets import records_of_sheets

    with temporary.folder() as folder:
        path = Path(folder, "download")
        path.write_bytes(body)
        try:
            return records_of_sheets(path) if kind == "workbook" else [records.read_parquet(path, None).head]
        except UsageError as error:
            raise UsageError(str(error).replace(str(path), url)) from error
