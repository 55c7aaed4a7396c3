"""Scores the tables found in PDF files, beside pdfplumber's defaults.

    python -m benchmarks.pdf_tables FOLDER

The folder holds the ICDAR 2013 files: each PDF beside a JSON file with its tables, as rows of cell text. The score is
F1 over the pairs of filled cells that follow one another across or down, as a mean over the files.
"""

import csv
import io
import itertools
import json
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

from chatbot.data.pages.layout import Page
from chatbot.data.pages.tables import find_tables
from chatbot.data.readers import pdf
from chatbot.data.readers.base import Overrides
from chatbot.data.readers.files import read_file


def pairs(tables):
    found = Counter()
    for rows in tables:
        for way, lines in (("across", rows), ("down", itertools.zip_longest(*rows))):
            for line in lines:
                cells = [text for cell in line if (text := "".join((cell or "").split()))]
                found.update((way, *pair) for pair in itertools.pairwise(cells))
    return found


def score(tables, truth):
    found, wanted = pairs(tables), pairs(truth)
    return 2 * (found & wanted).total() / (found.total() + wanted.total())


def ours(path):
    return [list(csv.reader(io.StringIO(table.raw))) for table in read_file(path, Overrides()).tables]


def ours_without_rules(path):
    pages = {
        number: Page(page.words, drawings=page.drawings) for number, page in pdf.read_contents(path, path).pages.items()
    }
    return [table.rows for table in find_tables(pages)]


def peer(path):
    import pdfplumber

    with pdfplumber.open(path) as document:
        return [table for page in document.pages for table in page.extract_tables()]


def main(folder):
    files = sorted(Path(folder).glob("*.pdf"))
    for name, find in {"ask": ours, "ask, with every rule erased": ours_without_rules, "pdfplumber": peer}.items():
        started = time.monotonic()
        scores = [score(find(path), json.loads(path.with_suffix(".json").read_text())) for path in files]
        used, held_out = statistics.mean(scores[::2]), statistics.mean(scores[1::2])
        seconds = time.monotonic() - started
        halves = f"used in development {used:.3f}, held out {held_out:.3f}"
        print(f"{name}: {statistics.mean(scores):.3f} ({halves}), {seconds:.0f} s")


if __name__ == "__main__":
    main(sys.argv[1])
