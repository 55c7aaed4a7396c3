"""Writes the seeded, made-up files that the jobs attach."""

from pathlib import Path
from types import SimpleNamespace

import pandas as pd

from benchmarks.accuracy.jobs import databases, documents, messy, tables
from benchmarks.accuracy.jobs.draw import Draw

RIDES = "bike_rides.csv"
TICKETS = "tickets.csv"
BANK = "bank_2024.csv"
MUSEUMS = "museum_visitors.xlsx"
PRODUCTS = "products.xlsx"
ORDERS = "orders.csv"
STAFF = "staff.xlsx"
WEATHER = "weather_2023.csv"
INVOICES = "invoices.xlsx"
CLAIMS = "expense_claims.csv"
SEEDLINGS = "seedling_trial.csv"
BAKERY = "ventas.csv"
COLLEGE = "college.sqlite"
GARAGE = "garage.sqlite"
DONATIONS = "donations_export.csv"
COSTS = "kosten_2024.csv"
STOCK = "stock_count.xlsx"
DEALS = "crm_deals.csv"
TRAVEL = "travel_policy.docx"
SERVICE = "support_agreement.html"
TERMS = "payment_terms.md"
MINUTES = "board_minutes.txt"

_TIDY = {
    RIDES: tables.rides,
    TICKETS: tables.tickets,
    BANK: tables.bank,
    MUSEUMS: tables.museums,
    PRODUCTS: tables.products,
    ORDERS: tables.orders,
    STAFF: tables.staff,
    WEATHER: tables.weather,
    INVOICES: tables.invoices,
    CLAIMS: tables.claims,
    SEEDLINGS: tables.seedlings,
    BAKERY: tables.bakery,
}
_WRITERS = {
    COLLEGE: databases.college,
    GARAGE: databases.garage,
    DONATIONS: messy.donations,
    COSTS: messy.costs,
    STOCK: messy.stock,
    DEALS: messy.deals,
}
_DOCUMENTS = {TRAVEL: documents.TRAVEL, SERVICE: documents.SERVICE, TERMS: documents.TERMS, MINUTES: documents.MINUTES}


def write_all(folder: Path) -> SimpleNamespace:
    """Write every file. Return the clean DataFrames, each named after the function that made it."""
    folder.mkdir(parents=True, exist_ok=True)
    frames = {write.__name__: write(Draw(name), folder / name) for name, write in _WRITERS.items()}
    for name, rows in _TIDY.items():
        frames[rows.__name__] = frame = pd.DataFrame(rows(Draw(name)))
        if name.endswith(".csv"):
            frame.convert_dtypes().to_csv(folder / name, index=False)
        else:
            frame.to_excel(folder / name, index=False)
    for name, (title, sections) in _DOCUMENTS.items():
        documents.write(folder / name, title, sections)
    return _with_worked_out_columns(SimpleNamespace(**frames))


def _with_worked_out_columns(t):
    """Add what the answers need and the files do not hold."""
    t.rides["minutes"] = (t.rides.ended_at - t.rides.started_at).dt.total_seconds() / 60
    t.tickets["hours"] = (t.tickets.closed - t.tickets.opened).dt.total_seconds() / 3600
    t.invoices["days"] = (t.invoices["Paid on"] - t.invoices.Issued).dt.days
    t.seedlings["gain"] = t.seedlings.height_end_cm - t.seedlings.height_start_cm
    t.orders = t.orders.merge(t.products, on="sku", validate="many_to_one")
    t.orders["revenue"] = t.orders.qty * t.orders.price
    return t
