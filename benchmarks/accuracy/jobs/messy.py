"""Four exports as untidy as real ones. Each function writes one, and returns the clean table behind it."""

import csv

import openpyxl
import pandas as pd


def donations(draw, path):
    """Title lines, pound signs and thousands separators."""
    donors, funds = draw.people(60), ("Roof Appeal", "Youth Club", "Food Bank", "Library")
    rows = [
        (day, draw.choice(donors), draw.pick(*funds), draw.amount(5, draw.pick(90, 400, 2600)))
        for day in draw.days(170, "2024-01-01", "2024-12-31")
    ]
    lines = [["Wrenfield Community Trust"], ["Gifts received, January to December 2024"], []]
    lines.append(["Received", "Donor", "Fund", "Gift"])
    lines += [[f"{day:%d %b %Y}", donor, fund, f"£{gift:,.2f}"] for day, donor, fund, gift in rows]
    _write_csv(path, lines)
    return pd.DataFrame(rows, columns=["day", "donor", "fund", "gift"])


def costs(draw, path):
    """A German export: semicolons, decimal commas, euro signs and the day before the month."""
    sites, kinds = ("Kassel", "Erfurt", "Ulm"), ("Material", "Wartung", "Energie", "Reinigung")
    rows = [
        (day, draw.pick(*sites), draw.pick(*kinds), draw.amount(20, 3800))
        for day in draw.days(220, "2024-01-01", "2024-12-31")
    ]
    lines = [["Datum", "Standort", "Kostenart", "Betrag"]]
    for day, site, kind, amount in rows:
        lines.append([f"{day:%d.%m.%Y}", site, kind, f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))])
    _write_csv(path, lines, delimiter=";")
    return pd.DataFrame(rows, columns=["day", "site", "kind", "amount"])


def stock(draw, path):
    """A sheet with title lines, several spellings of each depot, and a row of totals."""
    items = draw.names(
        72, "Brass Steel Nylon Copper Zinc Rubber Oak Alloy", "bolt hinge washer clamp hook rod pin cap peg"
    )
    depots = ("North Yard", "Dockside", "Airport")
    rows = [(item, draw.pick(*depots), draw.randint(4, 900), draw.amount(0.2, 14)) for item in items]
    book = openpyxl.Workbook()
    for line in (
        ["Year-end stock count"],
        ["Counted on 30 December 2024"],
        [],
        ["Item", "Depot", "Units", "Unit cost"],
    ):
        book.active.append(line)
    for item, depot, units, cost in rows:
        book.active.append([item, _respell(draw, depot), units, cost])
    book.active.append(["Total", None, sum(row[2] for row in rows)])
    book.save(path)
    return pd.DataFrame(rows, columns=["item", "depot", "units", "cost"])


def deals(draw, path):
    """Spellings that differ in case and spaces, and dollar signs."""
    sources, stages = ("Referral", "Trade Show", "Website", "Cold Call"), ("Won", "Lost", "Open")
    rows = [
        (f"D-{101 + n}", draw.pick(*sources), draw.pick(*stages), draw.randrange(600, 48_000, 50)) for n in range(190)
    ]
    lines = [["Deal", "Source", "Stage", "Value"]]
    lines += [
        [deal, _respell(draw, source), _respell(draw, stage), f"${value:,}"] for deal, source, stage, value in rows
    ]
    _write_csv(path, lines)
    return pd.DataFrame(rows, columns=["deal", "source", "stage", "value"])


def _respell(draw, word):
    return draw.pick(word, word.lower(), word.upper(), f"{word} ", f" {word}")


def _write_csv(path, lines, delimiter=","):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(lines)
