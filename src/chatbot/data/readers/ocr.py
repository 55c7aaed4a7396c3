"""Reads the words in pictures with RapidOCR, which is installed at first need and runs in a process of its own."""

import json
import math
import statistics
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chatbot.common.cache import Cache
from chatbot.common.text import count
from chatbot.data import tool_packages
from chatbot.data.pages.layout import Page, Text
from chatbot.data.readers.plain import fingerprint

if TYPE_CHECKING:
    from PIL.Image import Image

_PACKAGES = ("rapidocr>=3.10,<4", "onnxruntime", "opencv-python-headless")
_WITHOUT_DISPLAY = "opencv-python; sys_platform == 'none'"  # That build needs the libraries of a desktop.
_SECONDS_FOR_A_PAGE = 120
_PAGE_HEIGHT = 842  # Of A4 in points, the unit in which tables are looked for.
_READ = """
import json, pathlib, sys
sys.path.insert(0, sys.argv[1])
from rapidocr import RapidOCR
engine = RapidOCR(params={"Global.log_level": "error"})
for picture in sorted(pathlib.Path().glob("*.png")):
    found = engine(str(picture))
    boxes = [] if found.txts is None else zip(found.txts, found.boxes.tolist())
    picture.with_suffix(".json").write_text(json.dumps(list(boxes)))
    picture.unlink()
"""


class NoOcr(Exception):
    """OCR cannot be used. The message says why, in words that follow "because"."""


def read(path: Path, pictures: Iterable["Image"], cache: Cache) -> list[Page]:
    """The words of each of a file's pictures. The result is kept, by the file's content."""

    def recognise(folder: Path) -> None:
        packages = cache.folder("ocr-packages", sys.implementation.cache_tag, lambda target: _install(target, cache))
        total = 0
        for total, picture in enumerate(pictures, 1):
            picture.save(folder / f"{total:05}.png", compress_level=1)
        cache.tell(f"Reading {count(total, 'page')} of {path.name} by OCR.")
        command = [sys.executable, "-I", "-S", "-c", _READ, str(packages)]
        try:
            tool_packages.run(command, folder, total * _SECONDS_FOR_A_PAGE)
        except subprocess.SubprocessError as error:
            raise NoOcr(f"OCR failed ({tool_packages.reason_for(error)})") from error

    folder = cache.folder("ocr", fingerprint(path), recognise)
    return [_page(json.loads(result.read_text())) for result in sorted(folder.glob("*.json"))]


def _install(target: Path, cache: Cache) -> None:
    if not cache.may_install:
        raise NoOcr("OCR is not installed, and CHATBOT_INSTALL is off")
    cache.tell("Installing OCR (a download of about 130 MB). This happens once.")
    (target / "overrides.txt").write_text(_WITHOUT_DISPLAY)
    try:
        tool_packages.install(target, "--override", "overrides.txt", *_PACKAGES)
    except subprocess.SubprocessError as error:
        raise NoOcr(f"OCR could not be installed ({tool_packages.reason_for(error)})") from error


def _page(boxes: list[Any]) -> Page:
    """The boxes as a page, turned so that its lines are level. Each has its corners clockwise from the top left."""
    widest = sorted((corners for _, corners in boxes), key=lambda corners: corners[0][0] - corners[1][0])
    slopes = [math.atan2(b[1] - a[1], b[0] - a[0]) for a, b, *_ in widest[: max(len(widest) // 4, 3)]]
    slope = statistics.median(slopes or [0])
    turn = complex(math.cos(slope), -math.sin(slope))
    scale = _PAGE_HEIGHT / max((max(max(corner) for corner in corners) for corners in widest), default=1)
    words = []
    for text, corners in (box for box in boxes if box[0].strip()):
        a, b, c, d = (complex(*corner) * turn * scale for corner in corners)
        margin = (d - a).imag / 10  # The boxes are drawn loosely.
        words.append(
            Text(a.real + margin, (a + b).imag / 2 + margin, c.real - margin, (c + d).imag / 2 - margin, text.strip())
        )
    return Page(words)
