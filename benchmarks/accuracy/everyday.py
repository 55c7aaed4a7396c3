"""Sixty everyday questions about small files. The questions are model-written and the answers computed.

The answers come from the clean tables behind the files. Percentages run from 0 to 100.
Even positions are the development half. Odd positions are held out: do not read or tune on `_held_out`.
"""

from pathlib import Path
from types import SimpleNamespace

import pandas as pd

from benchmarks.accuracy.everyday_files import write_all

ORDERS, CUSTOMERS, PRODUCTS = "orders.csv", "customers.csv", "products.csv"
STAFF, TICKETS, EXPENSES = "staff.xlsx", "tickets.csv", "expenses.csv"
RACE, WEATHER, SURVEY = "race_results.csv", "weather.csv", "survey.csv"
GERMAN, SPANISH = "rechnungen.csv", "ventas.csv"


def questions(folder: Path) -> list[tuple[str, list[str], list]]:
    """Writes the files into `folder`, and gives each question with its file names and expected values."""
    tables = _tables(write_all(folder))
    return [
        (question, files, [value.item() if hasattr(value, "item") else value for value in values])
        for pair in zip(_development(tables), _held_out(tables), strict=True)
        for question, files, values in pair
    ]


def _tables(clean):
    """The clean tables, with the joins and worked-out columns that the answers need."""
    orders = clean[ORDERS].merge(clean[CUSTOMERS], on="customer_id").merge(clean[PRODUCTS], on="product_id")
    tickets = clean[TICKETS].merge(clean[STAFF], left_on="assigned_to", right_on="Employee ID")
    race, invoices, sales = clean[RACE], clean[GERMAN], clean[SPANISH]
    return SimpleNamespace(
        orders=orders.assign(revenue=orders.quantity * orders.unit_price),
        customers=clean[CUSTOMERS],
        staff=clean[STAFF],
        tickets=tickets.assign(days=(tickets.closed - tickets.opened).dt.days),
        expenses=clean[EXPENSES].merge(clean[STAFF], left_on="employee_id", right_on="Employee ID"),
        race=race.assign(minutes=pd.to_timedelta(race.Time).dt.total_seconds() / 60),
        weather=clean[WEATHER],
        survey=clean[SURVEY],
        invoices=invoices.assign(days=(invoices["Bezahlt am"] - invoices.Rechnungsdatum).dt.days),
        sales=sales.assign(revenue=sales.unidades * sales["precio unitario"]),
    )


def _highest(values, count=1):
    ranked = values.dropna().sort_values(ascending=False)
    if (ranked.iloc[: count + 1].diff().abs() < 1e-9).any():
        raise ValueError("A tie leaves a question without one answer.")
    return list(ranked.index[:count])


def _lowest(values, count=1):
    return _highest(-values, count)


def _gap(values, first, second):
    return values[first] - values[second]


def _development(tables):
    orders, staff, tickets, expenses = tables.orders, tables.staff, tables.tickets, tables.expenses
    race, weather, survey, invoices, sales = tables.race, tables.weather, tables.survey, tables.invoices, tables.sales
    ratings = survey.filter(like="rating_")
    return [
        ("What was our total revenue in March?", [ORDERS], [orders[orders.order_date.dt.month == 3].revenue.sum()]),
        ("how many high priority tickets did we get", [TICKETS], [(tickets.priority == "High").sum()]),
        ("Which country brings in the most revenue?", [ORDERS, CUSTOMERS],
         _highest(orders.groupby("country").revenue.sum())),
        ("Wie hoch ist die Summe der noch nicht bezahlten Rechnungen?", [GERMAN],
         [invoices[invoices["Bezahlt am"].isna()].Betrag.sum()]),
        ("average salary in engineering?", [STAFF], [staff[staff.Department == "Engineering"].Salary.mean()]),
        ("What percentage of Premium users would recommend us?", [SURVEY],
         [100 * (survey[survey.plan == "Premium"].would_recommend == "Yes").mean()]),
        ("Which station had the most rain in April, and how much was it?", [WEATHER],
         [*_highest(rain := weather[weather.date.dt.month == 4].groupby("station").rain_mm.sum()), rain.max()]),
        ("¿Qué tienda facturó más?", [SPANISH], _highest(sales.groupby("tienda").revenue.sum())),
        ("How many units of furniture did we sell?", [ORDERS, PRODUCTS],
         [orders[orders.category == "Furniture"].quantity.sum()]),
        ("Who were the three fastest women?", [RACE], _lowest(race[race.Gender == "F"].set_index("Runner").minutes, 3)),
        ("Some claims got exported twice. What did we really spend on travel?", [EXPENSES],
         [expenses[expenses.category == "Travel"].amount.sum()]),
        ("On average, how many days does it take us to close a billing ticket?", [TICKETS],
         [tickets[tickets.category == "Billing"].days.mean()]),
        ("How many of our customers have never placed an order?", [ORDERS, CUSTOMERS],
         [(~tables.customers.customer_id.isin(orders.customer_id)).sum()]),
        ("Welcher Kunde hatte im zweiten Quartal den höchsten Umsatz?", [GERMAN],
         _highest(invoices[invoices.Rechnungsdatum.dt.quarter == 2].groupby("Kunde").Betrag.sum())),
        ("how many humidity readings are missing", [WEATHER], [weather.humidity_pct.isna().sum()]),
        ("How many people in the Leeds office started before 2020?", [STAFF],
         [((staff.Office == "Leeds") & (staff["Start Date"].dt.year < 2020)).sum()]),
        ("What's the average delivery rating in the North?", [SURVEY],
         [ratings[survey.region == "North"].rating_delivery.mean()]),
        ("¿Cuántas unidades de queso se vendieron en mayo?", [SPANISH],
         [sales[(sales.producto == "Queso") & (sales.fecha.dt.month == 5)].unidades.sum()]),
        ("How much did the Sales department claim in expenses, not counting duplicate rows?", [EXPENSES, STAFF],
         [expenses[expenses.Department == "Sales"].amount.sum()]),
        ("what percent of the runners didn't finish", [RACE], [100 * (race.Status == "DNF").mean()]),
        ("How many different customers ordered by phone?", [ORDERS],
         [orders[orders.channel == "phone"].customer_id.nunique()]),
        ("What's the name of the person who was assigned the most tickets?", [TICKETS, STAFF],
         _highest(tickets.Name.value_counts())),
        ("How much higher was the average daily maximum at Harbour than at Hilltop?", [WEATHER],
         [_gap(weather.groupby("station").temp_max_c.mean(), "Harbour", "Hilltop")]),
        ("Wie viele Rechnungen wurden erst nach mehr als 30 Tagen bezahlt?", [GERMAN], [(invoices.days > 30).sum()]),
        ("which office has the lowest median salary", [STAFF], _lowest(staff.groupby("Office").Salary.median())),
        ("names of the top 3 products by revenue", [ORDERS, PRODUCTS],
         _highest(orders.groupby("name").revenue.sum(), 3)),
        ("How many respondents over 50 gave the website a 4 or 5?", [SURVEY],
         [((survey.age > 50) & (ratings.rating_website >= 4)).sum()]),
        ("¿Qué porcentaje de las ventas de Bilbao, por número de operaciones, se pagó en efectivo?", [SPANISH],
         [100 * (sales[sales.tienda == "Bilbao"]["forma de pago"] == "efectivo").mean()]),
        ("How many tickets were opened from 10 June through 20 July?", [TICKETS],
         [tickets.opened.between("2024-06-10", "2024-07-20").sum()]),
        ("what was the biggest single hotel claim", [EXPENSES], [expenses[expenses.category == "Hotel"].amount.max()]),
    ]  # fmt: skip


def _held_out(tables):
    orders, staff, tickets, expenses = tables.orders, tables.staff, tables.tickets, tables.expenses
    race, weather, survey, invoices, sales = tables.race, tables.weather, tables.survey, tables.invoices, tables.sales
    hilltop = weather[weather.station == "Hilltop"]
    return [
        ("how many people work in finance", [STAFF], [(staff.Department == "Finance").sum()]),
        ("What's the average order value for web orders?", [ORDERS], [orders[orders.channel == "web"].revenue.mean()]),
        ("Which supplier's products earned us the most revenue?", [ORDERS, PRODUCTS],
         _highest(orders.groupby("supplier").revenue.sum())),
        ("What percentage of our tickets are low priority?", [TICKETS], [100 * (tickets.priority == "Low").mean()]),
        ("Wie viel haben wir im September insgesamt in Rechnung gestellt?", [GERMAN],
         [invoices[invoices.Rechnungsdatum.dt.month == 9].Betrag.sum()]),
        ("Which club had the fastest average finishing time?", [RACE], _lowest(race.groupby("Club").minutes.mean())),
        ("how many people left the returns rating blank", [SURVEY], [survey.rating_returns.isna().sum()]),
        ("How many orders came from wholesale customers?", [ORDERS, CUSTOMERS],
         [(orders.segment == "Wholesale").sum()]),
        ("¿Cuáles son los tres productos con más unidades vendidas?", [SPANISH],
         _highest(sales.groupby("producto").unidades.sum(), 3)),
        ("What was the average wind speed at the airfield in February?", [WEATHER],
         [weather[(weather.station == "Airfield") & (weather.date.dt.month == 2)].wind_kmh.mean()]),
        ("How many tickets took more than 10 days to close?", [TICKETS], [(tickets.days > 10).sum()]),
        ("Ignoring duplicate rows, how much was paid in cash altogether?", [EXPENSES],
         [expenses[expenses.paid_with == "cash"].amount.sum()]),
        ("What's the average satisfaction on tickets assigned to people in the Bristol office?", [TICKETS, STAFF],
         [tickets[tickets.Office == "Bristol"].satisfaction.mean()]),
        ("How much more does Finance earn than Support on average?", [STAFF],
         [_gap(staff.groupby("Department").Salary.mean(), "Finance", "Support")]),
        ("Welcher Kunde lässt sich mit dem Bezahlen im Schnitt am längsten Zeit?", [GERMAN],
         _highest(invoices.groupby("Kunde").days.mean())),
        ("how many men aged 40 or older finished", [RACE],
         [((race.Gender == "M") & (race.Age >= 40) & (race.Status == "Finished")).sum()]),
        ("How many different customers bought something in December?", [ORDERS],
         [orders[orders.order_date.dt.month == 12].customer_id.nunique()]),
        ("Which three companies spent the most with us?", [ORDERS, CUSTOMERS],
         _highest(orders.groupby("company").revenue.sum(), 3)),
        ("¿Cuánto facturó la tienda de Málaga en el primer trimestre?", [SPANISH],
         [sales[(sales.tienda == "Málaga") & (sales.fecha.dt.quarter == 1)].revenue.sum()]),
        ("What percentage of respondents in the West are on the free plan?", [SURVEY],
         [100 * (survey[survey.region == "West"].plan == "Free").mean()]),
        ("On how many days did it drop below zero at Hilltop?", [WEATHER], [(hilltop.temp_min_c < 0).sum()]),
        ("how many employees have claimed for meals", [EXPENSES],
         [expenses[expenses.category == "Meals"].employee_id.nunique()]),
        ("What percentage of our revenue comes from electronics?", [ORDERS, PRODUCTS],
         [100 * orders[orders.category == "Electronics"].revenue.sum() / orders.revenue.sum()]),
        ("which category has the most tickets still open", [TICKETS],
         _highest(tickets[tickets.closed.isna()].category.value_counts())),
        ("Wie viele Rechnungen für Wartung liegen über 2000 Euro?", [GERMAN],
         [((invoices.Leistung == "Wartung") & (invoices.Betrag > 2000)).sum()]),
        ("Who is the best paid person in Marketing and what do they earn?", [STAFF],
         [*_highest(pay := staff[staff.Department == "Marketing"].set_index("Name").Salary), pay.max()]),
        ("total rain at Harbour from 15 March through 15 May", [WEATHER],
         [weather[(weather.station == "Harbour") & weather.date.between("2024-03-15", "2024-05-15")].rain_mm.sum()]),
        ("The export has some claims in it twice. What do the Glasgow office's expenses really add up to?",
         [EXPENSES, STAFF], [expenses[expenses.Office == "Glasgow"].amount.sum()]),
        ("¿Cuántas ventas de café se pagaron con tarjeta?", [SPANISH],
         [((sales.producto == "Café") & (sales["forma de pago"] == "tarjeta")).sum()]),
        ("Users on which plan rate our support lowest on average?", [SURVEY],
         _lowest(survey.groupby("plan").rating_support.mean())),
    ]  # fmt: skip
