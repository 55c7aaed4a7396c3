"""Measures how often the right file of a large folder is among those that a model is shown. It needs no chat model.

    python -m benchmarks.folder [--words] [--failures]

It makes 1,000 files from folder_questions.toml and a seed. The questions are halved by the file or series that they
ask about. Tune on the first half only: --failures lists no others. --words ranks without embeddings.
"""

import csv
import io
import itertools
import json
import random
import statistics
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import NamedTuple

import docx
import xlsxwriter
from reportlab.pdfgen.canvas import Canvas

from chatbot.common.cache import Cache
from chatbot.data.embeddings import embed
from chatbot.data.file_set import MOST_DESCRIBED, FileSet
from chatbot.data.readers.base import Overrides

FILES, ASKED_OF_A_SERIES = 1000, 4
FIRST_NAMES = "Anna Ben Chloe Dev Elif Farid Greta Hugo Ines Jonas Keiko Liam Marta Nils Omar Priya"
LAST_NAMES = "Adler Brandt Costa Dubois Eze Fischer Gupta Horvat Ito Jensen Khan Larsen Moreau Novak"
CITIES = "Leeds Porto Graz Lyon Turin Ghent Malmo Brno Cork Split Basel Bergen Krakow Bilbao Tartu Utrecht Bremen"
PRODUCTS = "kettle drill lamp router blender scanner heater speaker camera monitor pump fan"
STARTS, ENDS = "Nor Vel Ash Bri Cal Dun Eld Fen Gal Hol Kes Lum", "wick mont dale tron ford beck mere vane ridge ton"
SUBJECTS = "inlet outlet rotor cabin coolant battery soil tank bearing exhaust"
MEASURES = "temperature pressure humidity voltage vibration flow acidity"
FILLER = [
    "Please keep this for your records.",
    "Questions can go to the office, which is open on weekdays.",
    "This version replaces the one from last year.",
    "A copy was sent to the manager and to the finance team.",
    "Nothing else has changed since we last wrote.",
    "The details were checked at the time, but may be out of date.",
    "We will go over it again at the end of the month.",
    "Let us know if anything is wrong or missing.",
]


class Question(NamedTuple):
    text: str
    right: set[str]
    """Any of these files answers it."""
    kind: str
    half: int


def facts(chance, number):
    """The names and figures of the file with this number in its series."""

    def pick(words):
        return chance.choice(words.split())

    measure = list(itertools.product(SUBJECTS.split(), MEASURES.split()))[number]
    return {
        "number": chance.randrange(10_000, 100_000),
        "code": f"{pick('AX KT MR ZP')}-{chance.randrange(100, 1000)}",
        "person": f"{pick(FIRST_NAMES)} {pick(LAST_NAMES)}",
        "other": f"{pick(FIRST_NAMES)} {pick(LAST_NAMES)}",
        "company": f"{pick(STARTS)}{pick(ENDS)} {pick('Ltd Foods Labs Group')}",
        "project": pick(STARTS) + pick("ara ion ix ora us eon ula"),
        "city": pick(CITIES),
        "year": chance.randrange(2018, 2026),
        "measure": "_".join(measure),
        "measure_in_words": " ".join(measure),
    }


def row_facts(chance, year):
    return {
        "date": f"{year}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
        "product": chance.choice(PRODUCTS.split()),
        "quantity": chance.randrange(1, 900),
        "amount": chance.randrange(100_000, 9_000_000) / 100,
        "days": chance.randrange(2, 60),
        "row_number": chance.randrange(100_000, 1_000_000),
        "row_code": f"SK{chance.randrange(10_000, 100_000)}",
    }


def is_table(text):
    first = text.partition("\n")[0]
    return "," in first and " " not in first


def save(folder, stem, text, chance):
    """Saves a text in a format that suits it, and gives the file's name."""
    formats = [".csv", ".csv", ".xlsx", ".json"] if is_table(text) else [".txt", ".md", ".html", ".docx", ".pdf"]
    suffix = chance.choice(formats)
    suffix = ".docx" if suffix == ".pdf" and not text.isascii() else suffix  # The PDF's font has few letters.
    path = folder / f"{stem}{suffix}"
    path.parent.mkdir(parents=True, exist_ok=True)
    if not is_table(text):
        text = "\n".join([text, *chance.sample(FILLER, chance.randint(0, 5) if text.isascii() else 0)])
    if suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(csv.reader(io.StringIO(text))):
                sheet.write_row(number, 0, row)
    elif suffix == ".json":
        path.write_text(json.dumps(list(csv.DictReader(io.StringIO(text)))))
    elif suffix == ".docx":
        document = docx.Document()
        for line in text.splitlines():
            document.add_paragraph(line)
        document.save(path)
    elif suffix == ".pdf":
        save_pdf(path, text)
    elif suffix == ".html":
        body = "".join(f"<p>{line}</p>" for line in text.splitlines())
        path.write_text(f"<!doctype html><html><body>{body}</body></html>")
    else:
        path.write_text(text)
    return f"{stem}{suffix}"


def save_pdf(path, text):
    canvas = Canvas(str(path))
    for page in text.split("\f"):
        for number, line in enumerate(page.replace(". ", ".\n").splitlines()):
            canvas.drawString(40, 800 - 16 * number, line)
        canvas.showPage()
    canvas.save()


def make_series(folder, series, total, chance):
    """Saves a series' files, and gives the facts of each by its name."""
    made, stems = {}, set()
    while len(made) < total:
        own = facts(chance, len(made))
        rows = [row_facts(chance, own["year"]) for _ in range(chance.randint(20, 300))]
        known = own | rows[len(rows) // 2]
        stem = series["name"].format(**known)
        if stem in stems:
            continue
        stems.add(stem)
        header, _, row = series["text"].partition("\n")
        lines = [header.format(**known), *(row.format(**own | one) for one in rows)]
        text = "\n".join(lines) if is_table(header) else series["text"].format(**known)
        made[save(folder, stem, text, chance)] = known
    return made


def make(folder):
    """Fills the folder, and gives the questions."""
    chance, questions = random.Random(27), []
    written = tomllib.loads(Path(__file__).with_name("folder_questions.toml").read_text())
    for number, (text, *asked) in enumerate(written["singles"]):
        name = save(folder, f"misc/{chance.choice(['doc', 'untitled', 'copy'])}{number:03}", text, chance)
        kinds = ("its words", "a paraphrase")
        questions += [Question(one, {name}, kind, number % 2) for one, kind in zip(asked, kinds, strict=True)]
    left, many = FILES - len(written["singles"]), len(written["series"])
    for number, series in enumerate(written["series"]):
        made = make_series(folder, series, (left + number) // many, chance)
        for pattern, kind in zip(series["questions"], ("its words", "a name in a paraphrase"), strict=True):
            for known in chance.sample(list(made.values()), ASKED_OF_A_SERIES):
                text = pattern.format(**known)
                right = {name for name, other in made.items() if pattern.format(**other) == text}
                questions.append(Question(text, right, kind, number % 2))
    return questions


def report(questions, rankings):
    for half, kind in itertools.product((0, 1), (None, *dict.fromkeys(one.kind for one in questions))):
        asked = [one for one in questions if one.half == half and kind in (None, one.kind)]
        found = [
            sum(bool(one.right & set(rankings[one.text][:most])) for one in asked) for most in (MOST_DESCRIBED, 3, 1)
        ]
        shares = "{:.0%} among those shown, {:.0%} in the first three, {:.0%} first"
        print(f"Half {half + 1}, {kind or 'all'} ({len(asked)}): {shares.format(*(n / len(asked) for n in found))}")


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "files")
        questions = make(folder)
        paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*.*"))}
        overrides = Overrides(cache=Cache(Path(temporary, "cache")), has_embeddings="--words" not in sys.argv)
        _, first = timed(FileSet.of(paths, overrides).ranked, "invoice")
        if overrides.has_embeddings:
            print(f"Installed the model in {timed(embed, [], overrides.cache)[1]:.1f} s")
            print(f"Indexed by meaning in {timed(FileSet.of(paths, overrides).ranked, 'zebra')[1]:.1f} s")
        files = FileSet.of(paths, overrides)
        _, again = timed(files.ranked, "invoice")
        results = {one.text: timed(files.ranked, one.text) for one in questions}
    rankings = {text: names for text, (names, _) in results.items()}
    report(questions, rankings)
    each = statistics.median(seconds for _, seconds in results.values())
    print(f"{len(paths):,} files: indexed in {first:.1f} s, opened again in {again:.2f} s")
    print(f"{each * 1000:.0f} ms for the median question")
    for one in questions if "--failures" in sys.argv else ():
        if one.half == 0 and not one.right & set(rankings[one.text][:MOST_DESCRIBED]):
            print(f"{one.text}  wanted {min(one.right)}, got {rankings[one.text][:3]}")


if __name__ == "__main__":
    main()
