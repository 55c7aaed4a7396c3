"""A report as a PDF, set by Typst. The text reaches the template as JSON data, and so is never read as markup."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import typst

from chatbot.common import temporary
from chatbot.data.writers.blocks import Block


def write_pdf(blocks: Sequence[Block], title: str) -> bytes:
    with temporary.folder() as folder:
        parts = []
        for number, block in enumerate(blocks):
            copy = (
                block.picture and shutil.copyfile(block.picture, Path(folder, f"{number}{block.picture.suffix}")).name
            )
            parts.append(asdict(block) | {"picture": copy})
        Path(folder, "report.json").write_text(json.dumps({"title": title, "blocks": parts}))
        template = shutil.copy(Path(__file__).with_name("report.typ"), folder)
        return bytes(typst.compile(str(template), root=str(folder)))
