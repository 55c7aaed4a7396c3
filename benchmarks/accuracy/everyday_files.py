"""Small made-up files as people keep them: with gaps, repeated rows, uneven spellings and local formats.

Each generator gives the true table. The dirt is added only as the file is written.
"""

import random
from pathlib import Path

import pandas as pd

TOPICS = ["price", "quality", "delivery", "packaging", "website", "app", "checkout", "search", "returns", "support"]
TOPICS += ["range", "stock", "billing", "tracking", "newsletter", "offers", "warranty", "manuals", "store", "parking"]
TOPICS += ["opening_hours", "advice", "repairs", "gift_cards"]


def _days(rng, count, start="2024-01-01", span=366):
    return sorted(pd.Timestamp(start) + pd.Timedelta(days=rng.randrange(span)) for _ in range(count))


def _sometimes_missing(rng, value, share):
    return None if rng.random() < share else value


def _names(rng, count):
    starts = ["Al", "Bre", "Cor", "Da", "El", "Fen", "Gal", "Hes", "Il", "Jor", "Kel", "Lum", "Mar", "Nev", "Or", "Tav"]
    ends = ["vik", "dra", "mon", "lith", "sko", "wen", "rix", "nua", "beth", "zo", "quin", "thas", "pel", "gar", "ndo"]
    return rng.sample([start + end for start in starts for end in ends], count)


def customers(rng):
    return pd.DataFrame(
        {
            "customer_id": f"C{number:03}",
            "company": f"{name} {rng.choice(['Trading', 'Works', 'Studio', 'Supplies'])}",
            "country": rng.choice(["France", "Ireland", "Poland", "Sweden", "Portugal"]),
            "segment": rng.choice(["Retail", "Wholesale", "Education"]),
            "signup_date": _days(rng, 1, "2021-01-01", 1095)[0],
        }
        for number, name in enumerate(_names(rng, 90), 1)
    )


def products(rng):
    kinds = {
        "Furniture": (["Desk", "Chair", "Shelf", "Cabinet", "Stool"], 60, 240),
        "Lighting": (["Lamp", "Spotlight", "Lantern", "Pendant", "Bulb"], 15, 120),
        "Stationery": (["Notebook", "Pen", "Folder", "Stapler", "Planner"], 3, 25),
        "Electronics": (["Monitor", "Keyboard", "Webcam", "Headset", "Dock"], 40, 260),
    }
    rows = []
    for category, (things, low, high) in kinds.items():
        for name in [f"{line} {thing}" for thing in things for line in ("Orvel", "Tessik")]:
            price = round(rng.uniform(low, high), 2)
            rows.append(
                {
                    "product_id": f"P{101 + len(rows)}",
                    "name": name,
                    "category": category,
                    "supplier": rng.choice(["Brindlemoor", "Quavexa", "Norlisk", "Zenthorp"]),
                    "price": price,
                    "in_stock": rng.randrange(200),
                }
            )
    return pd.DataFrame(rows)


def orders(rng, buyers, goods):
    buyer_ids = rng.sample(list(buyers.customer_id), 79)
    prices = list(zip(goods.product_id, goods.price, strict=True))
    rows = []
    for number, day in enumerate(_days(rng, 560), 10001):
        product, price = rng.choice(prices)
        rows.append(
            {
                "order_id": number,
                "order_date": day,
                "customer_id": rng.choice(buyer_ids),
                "product_id": product,
                "quantity": rng.choice([1, 1, 2, 2, 3, 4, 5, 8, 12]),
                "unit_price": price,
                "channel": rng.choices(["web", "phone", "store"], [5, 2, 3])[0],
            }
        )
    return pd.DataFrame(rows)


def staff(rng):
    pay = {"Sales": 52000, "Engineering": 68000, "Support": 41000, "Finance": 61000, "Marketing": 54000}
    rows = []
    for number, name in enumerate(_names(rng, 85), 1):
        department = rng.choice(list(pay))
        rows.append(
            {
                "Employee ID": f"E{number:03}",
                "Name": name,
                "Department": department,
                "Office": rng.choice(["Leeds", "Bristol", "Glasgow"]),
                "Start Date": _days(rng, 1, "2014-01-01", 3650)[0],
                "Salary": int(round(pay[department] * rng.uniform(0.75, 1.35), -1)),
                "Rating": _sometimes_missing(rng, rng.randint(1, 5), 0.14),
            }
        )
    return pd.DataFrame(rows)


def tickets(rng, people):
    handlers = list(people.loc[people.Department == "Support", "Employee ID"])
    longest = {"High": 6, "Medium": 14, "Low": 30}
    rows = []
    for number, day in enumerate(_days(rng, 420), 1):
        priority = rng.choices(list(longest), [2, 5, 3])[0]
        closed = _sometimes_missing(rng, day + pd.Timedelta(days=rng.randint(0, longest[priority])), 0.12)
        rows.append(
            {
                "ticket": f"T-{number:04}",
                "opened": day,
                "closed": closed,
                "priority": priority,
                "category": rng.choices(["Billing", "Login", "Shipping", "Bug", "Refund"], [5, 3, 4, 3, 2])[0],
                "assigned_to": rng.choice(handlers),
                "satisfaction": _sometimes_missing(rng, rng.randint(1, 5), 0.25) if closed else None,
            }
        )
    return pd.DataFrame(rows)


def expenses(rng, people):
    most = {"Travel": 620, "Meals": 95, "Hotel": 480, "Software": 300, "Training": 900}
    employee_ids = list(people["Employee ID"])
    rows = []
    for number, day in enumerate(_days(rng, 300), 5001):
        category = rng.choices(list(most), [5, 6, 3, 2, 1])[0]
        rows.append(
            {
                "claim_no": f"X{number}",
                "date": day,
                "employee_id": rng.choice(employee_ids),
                "category": category,
                "amount": round(rng.uniform(0.1, 1) * most[category], 2),
                "paid_with": rng.choice(["company card", "own card", "cash"]),
            }
        )
    return pd.DataFrame(rows)


def race(rng):
    clubs = ["Fernwick Harriers", "Oskdale Striders", "Tarnby Road Club", "Velmoor Athletic", "Quillford Joggers"]
    rows = []
    for bib, name in enumerate(_names(rng, 180), 101):
        age, gender = rng.randint(18, 69), rng.choice("FM")
        seconds = rng.randint(2050, 3900) + 8 * age + 200 * (gender == "F")
        finished = rng.random() > 0.07
        rows.append(
            {
                "Bib": bib,
                "Runner": name,
                "Gender": gender,
                "Age": age,
                "Club": rng.choice(clubs),
                "Time": f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}" if finished else None,
                "Status": "Finished" if finished else "DNF",
            }
        )
    return pd.DataFrame(rows)


def weather(rng):
    rows = []
    for day in pd.date_range("2024-01-01", "2024-06-30"):
        for station, warmth in {"Harbour": 2, "Hilltop": -2, "Airfield": 0.5}.items():
            low = warmth - 2 + day.dayofyear / 13 + rng.uniform(-4, 4)
            rows.append(
                {
                    "date": day,
                    "station": station,
                    "temp_min_c": round(low, 1),
                    "temp_max_c": round(low + rng.uniform(3, 11), 1),
                    "rain_mm": round(rng.uniform(0.2, 16), 1) if rng.random() < 0.35 else 0.0,
                    "humidity_pct": _sometimes_missing(rng, rng.randint(42, 98), 0.06),
                    "wind_kmh": round(rng.uniform(2, 55), 1),
                }
            )
    return pd.DataFrame(rows)


def survey(rng):
    typical = {topic: rng.uniform(2.4, 4.2) for topic in TOPICS}
    rows = []
    for number, day in enumerate(_days(rng, 240, "2024-09-01", 60), 1):
        row = {
            "respondent": f"R{number:03}",
            "submitted": day,
            "age": rng.randint(18, 78),
            "region": rng.choice(["North", "South", "East", "West"]),
            "plan": rng.choices(["Free", "Plus", "Premium"], [5, 3, 2])[0],
            "would_recommend": rng.choices(["Yes", "No"], [2, 1])[0],
        }
        for topic, middle in typical.items():
            score = min(5, max(1, round(middle + rng.uniform(-2, 2))))
            row[f"rating_{topic}"] = _sometimes_missing(rng, score, 0.08)
        rows.append(row)
    return pd.DataFrame(rows)


def german_invoices(rng):
    firms = ["Brelkamp GmbH", "Törvig AG", "Haldrup & Söhne", "Münzbach KG", "Ostrafel GmbH", "Quendler OHG"]
    return pd.DataFrame(
        {
            "Rechnungsnr": f"RE-{number}",
            "Rechnungsdatum": day,
            "Kunde": rng.choice(firms),
            "Leistung": rng.choice(["Wartung", "Beratung", "Schulung", "Montage"]),
            "Betrag": round(rng.uniform(90, 4800), 2),
            "Bezahlt am": _sometimes_missing(rng, day + pd.Timedelta(days=rng.randint(3, 55)), 0.15),
        }
        for number, day in enumerate(_days(rng, 220), 24001)
    )


def spanish_sales(rng):
    prices = {"Aceite": 8.9, "Jamón": 21.5, "Queso": 13.4, "Café": 6.2, "Miel": 7.5, "Turrón": 5.8}
    rows = []
    for number, day in enumerate(_days(rng, 320), 1):
        product = rng.choice(list(prices))
        rows.append(
            {
                "nº venta": number,
                "fecha": day,
                "tienda": rng.choice(["Sevilla", "Málaga", "Bilbao", "Valencia"]),
                "producto": product,
                "unidades": rng.randint(1, 15),
                "precio unitario": round(prices[product] * rng.uniform(0.9, 1.1), 2),
                "forma de pago": rng.choices(["tarjeta", "efectivo", "transferencia"], [6, 3, 1])[0],
            }
        )
    return pd.DataFrame(rows)


def _mistyped(frame, column, seed):
    """About a fifth of the column is in another case or has a space after it."""
    rng = random.Random(seed)
    slips = [str.lower, str.upper, lambda text: text + " ", lambda text: text.lower() + " "]
    return frame.assign(**{column: [rng.choice(slips)(text) if rng.random() < 0.2 else text for text in frame[column]]})


def _with_repeats(frame, count, seed):
    again = random.Random(seed).sample(range(len(frame)), count)
    return frame.iloc[sorted([*range(len(frame)), *again])]


def write_all(folder: Path) -> dict[str, pd.DataFrame]:
    """Writes the files, and gives the clean tables by file name."""
    buyers, goods, people = customers(random.Random(1)), products(random.Random(2)), staff(random.Random(3))
    clean = {
        "customers.csv": buyers,
        "products.csv": goods,
        "orders.csv": orders(random.Random(4), buyers, goods),
        "staff.xlsx": people,
        "tickets.csv": tickets(random.Random(5), people),
        "expenses.csv": expenses(random.Random(6), people),
        "race_results.csv": race(random.Random(7)),
        "weather.csv": weather(random.Random(8)),
        "survey.csv": survey(random.Random(9)),
        "rechnungen.csv": german_invoices(random.Random(10)),
        "ventas.csv": spanish_sales(random.Random(11)),
    }
    kept = clean | {
        "orders.csv": _mistyped(clean["orders.csv"], "customer_id", 12),
        "tickets.csv": _mistyped(clean["tickets.csv"], "priority", 13),
        "expenses.csv": _with_repeats(clean["expenses.csv"], 14, 14),
        "survey.csv": _mistyped(clean["survey.csv"], "region", 15),
    }
    formats = {
        "rechnungen.csv": {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y", "float_format": "%.2f"},
        "ventas.csv": {"sep": ";", "decimal": ",", "date_format": "%d/%m/%Y", "float_format": "%.2f"},
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in kept.items():
        if name.endswith(".xlsx"):
            frame.to_excel(folder / name, index=False, sheet_name="Staff")
        else:  # Whole numbers with gaps are written as 4, not 4.0.
            frame.convert_dtypes().to_csv(folder / name, index=False, lineterminator="\n", **formats.get(name, {}))
    return clean
