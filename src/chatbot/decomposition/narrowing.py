"""A small model picks tools that cannot apply, so it is not offered them."""

import re

from chatbot.readers.shelf import Shelf
from chatbot.text import find_urls

_FILE_NAME = re.compile(r"\w\.[A-Za-z]\w{0,7}\b|\bfiles?\b|\b[A-Z]\w+file\b|\b(?:README|LICENSE)\b")
_SAVING = re.compile(
    r"\b(save|write|store|export|put|create|into|to)\b[^.\n]*?"
    r"(\w\.(txt|md|csv|tsv|json|html|py|log|xml|ya?ml|xlsx|png|pdf)|\ba (\w+ )?file)\b",
    re.IGNORECASE,
)
_SEARCHING = re.compile(r"\b(search|look ?up|web|online|internet|google)\b", re.IGNORECASE)
_OF_NOW = re.compile(r"\b(current|latest|today)\b", re.IGNORECASE)
_OF_THE_WEB = re.compile(r"\b(the (web|internet)|google|look ?up|search (for|online))\b", re.IGNORECASE)
_COMPUTING = re.compile(
    r"\b(count|calculat|comput|sum\b|total|average|mean\b|median|add\b|multipl|divid|percent|plot|chart|draw|sort|convert"
    r"|frequen|most common|longest|shortest|largest|smallest|how often|run\b|how many (times|words|lines|characters))",
    re.IGNORECASE,
)


def applies(tool: str, question: str, files: Shelf, *, is_replan: bool) -> bool:
    for url in (urls := find_urls(question)):
        question = question.replace(url, "")
    readings = files.readings(question).values()
    only_tables = bool(readings) and all(reading.is_table for reading in readings)
    only_prose = bool(readings) and all(reading.format in ("text", "pdf", "html") for reading in readings)
    match tool:
        case "python":
            return not only_prose or is_replan or bool(_COMPUTING.search(question))
        case "search":
            # A table has a latest row, and may have online orders.
            wishes = [_OF_THE_WEB] if only_tables else [_SEARCHING, _OF_NOW]
            return not (urls or readings) or bool(urls and is_replan) or any(w.search(question) for w in wishes)
        case "scrape":
            return bool(urls) or "www." in question
        case "read_file":
            return bool(readings or _FILE_NAME.search(question)) and not only_tables
        case "think":
            return not only_tables or bool(urls)
        case "write_file":
            return bool(_SAVING.search(question))
    return True
