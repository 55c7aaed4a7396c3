"""What the formats of office programs share: most are zip files of XML."""

import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from chatbot.common.errors import UsageError
from chatbot.common.text import one_line, size

BROKEN_PACKAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    EOFError,
    LookupError,
    ValueError,
    RuntimeError,
)
_LARGEST_XML = 1_000_000_000
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def check_package(path: Path, largest: int = _LARGEST_XML) -> None:
    """Refuses a file whose XML would unpack to more than `largest` bytes."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as package:
        total = sum(one.file_size for one in package.infolist() if one.filename.endswith("xml"))
        if total > largest:
            raise UsageError(f"{path} unpacks to {size(total)}; the limit is {size(largest)}.")


def locked_or_damaged(path: Path, kind: str, reason: str, *, is_locked: bool = False) -> UsageError:
    if is_locked or _ENCRYPTED in path.read_bytes():
        return UsageError(f"{path} is locked with a password. Save a copy without one.")
    return UsageError(f"{path} is damaged, or is no {kind} ({one_line(reason, 100)}).")
