"""Twelve tidy, made-up tables. Each function takes a `Draw` and yields rows."""

import math

import pandas as pd


def rides(draw):
    stations = ("Central Station", "Harbour", "University", "Old Market", "Stadium", "Botanic Garden")
    for number, start in enumerate(draw.moments(560, "2024-04-01", "2024-09-30")):
        rider, bike = draw.pick("member", "casual"), draw.pick("classic", "electric", "cargo")
        minutes = draw.randint(4, 44 if rider == "member" else 95)
        yield {
            "ride_id": f"R{5001 + number}",
            "started_at": start,
            "ended_at": start + pd.Timedelta(minutes=minutes),
            "from_station": draw.pick(*stations),
            "to_station": draw.choice(stations),
            "bike_type": bike,
            "rider_type": rider,
            "distance_km": round(minutes * draw.uniform(0.12, 0.3), 2),
            "fare_eur": round(1 + minutes * (0.08 if bike == "classic" else 0.17), 2),
        }


def tickets(draw):
    hours = {"Normal": 110, "Low": 190, "High": 40, "Urgent": 15}
    for number, opened in enumerate(draw.moments(420, "2024-01-01", "2024-06-30")):
        priority, is_closed = draw.pick(*hours), draw.chance(0.89)
        taken = pd.Timedelta(hours=draw.randrange(hours[priority]), minutes=draw.randint(5, 55))
        yield {
            "ticket": f"T-{2001 + number}",
            "opened": opened,
            "closed": opened + taken if is_closed else None,
            "priority": priority,
            "team": draw.pick("Billing", "Network", "Hardware", "Accounts", "Security"),
            "channel": draw.pick("email", "phone", "chat"),
            "rating": draw.pick(4, 5, 3, 2, 1) if is_closed and draw.chance(0.8) else None,
        }


def bank(draw):
    payees = {
        "Groceries": (("Freshway", "Corner Larder", "Marlo Foods"), 130),
        "Dining": (("Cafe Orrin", "Noodle Yard", "Trattoria Velo"), 70),
        "Transport": (("Citylink", "Fuelstop"), 85),
        "Shopping": (("Pellam Books", "Homeware Hub"), 190),
        "Utilities": (("Brightgrid", "Aquavale"), 150),
    }
    rows = []
    for day in draw.days(330, "2024-01-01", "2024-12-31"):
        category = draw.pick(*payees)
        names, most = payees[category]
        rows.append((day, draw.pick(*names), category, -draw.amount(6, most)))
    for first in pd.date_range("2024-01-01", periods=12, freq="MS"):
        rows.append((first, "Holm Lettings", "Rent", -985.0))
        rows.append((first.replace(day=25), "Tessary Ltd", "Salary", draw.amount(2900, 3300)))
    rows += [
        (day, "Studio Quill", "Freelance", draw.amount(150, 800)) for day in draw.days(9, "2024-01-01", "2024-12-31")
    ]
    for row in sorted(rows):
        yield dict(zip(("Date", "Payee", "Category", "Amount"), row, strict=True))


def museums(draw):
    for place in draw.names(44, "Ash Brack Cold Dun Elm Fen Gar Hol", "mere wick stead combe thorpe haven", gap=""):
        row = {
            "Museum": f"{place} {draw.choice(['House', 'Hall', 'Collection'])}",
            "Region": draw.pick("Coast", "Uplands", "Capital", "Lakes"),
            "Type": draw.pick("History", "Art", "Science"),
        }
        visitors = draw.randint(8_000, 160_000)
        for year, change in zip(range(2019, 2025), (1, 0.45, 1.3, 1.45, 1.15, 1.07), strict=True):
            row[str(year)] = visitors = round(visitors * change * draw.uniform(0.86, 1.14))
        yield row


def products(draw):
    categories = {"Tent": "Camping", "Stove": "Camping", "Jacket": "Clothing", "Fleece": "Clothing"}
    categories |= {"Boots": "Footwear", "Rope": "Climbing", "Harness": "Climbing", "Paddle": "Watersports"}
    for number, name in enumerate(draw.names(40, "Alto Borea Cirro Delta Ember Fjell", " ".join(categories))):
        price = draw.randint(18, 260) + 0.95
        yield {
            "sku": f"P{101 + number}",
            "product": name,
            "category": categories[name.split()[1]],
            "supplier": draw.pick("Norvik", "Talgarth", "Ombra", "Kessling"),
            "price": price,
            "unit_cost": round(price * draw.uniform(0.4, 0.75), 2),
        }


def orders(draw):
    for number, day in enumerate(draw.days(600, "2023-01-01", "2024-12-31")):
        yield {
            "order_no": f"SO-{7001 + number}",
            "order_date": day,
            "sku": f"P{draw.randint(101, 140)}",
            "qty": draw.pick(1, 2, 3, 4, 6, 10),
            "country": draw.pick("Germany", "France", "Austria", "Spain", "Denmark"),
            "sales_channel": draw.pick("web", "app", "marketplace"),
        }


def staff(draw):
    for name in draw.people(96):
        yield {
            "Name": name,
            "Department": draw.pick("Warehouse", "Sales", "Engineering", "Finance", "Marketing"),
            "Office": draw.pick("Leeds", "Bristol", "Glasgow"),
            "Hired": draw.days(1, "2012-01-01", "2024-10-31")[0],
            "Annual salary": draw.randrange(24_010, 82_000, 20),
            "Remote": draw.pick("No", "Yes"),
        }


def weather(draw):
    for day in pd.date_range("2023-01-01", "2023-12-31"):
        low = round(6 - 8 * math.cos(2 * math.pi * (day.dayofyear - 18) / 365) + draw.uniform(-5, 5), 1) or 0.1
        yield {
            "date": day,
            "tmin_c": low,
            "tmax_c": round(low + draw.uniform(3, 12), 1),
            "rain_mm": draw.amount(0.2, 14, 1) if draw.chance(0.38) else 0.0,
            "wind_kmh": draw.randint(3, 58),
        }


def invoices(draw):
    clients = ("Averlane", "Bexcroft", "Cindral", "Dovetree", "Elvaston", "Foxmere", "Gantry")
    for number, issued in enumerate(draw.days(210, "2024-01-01", "2024-10-31")):
        yield {
            "Invoice": f"INV-{3001 + number}",
            "Client": draw.pick(*clients),
            "Issued": issued,
            "Paid on": issued + pd.Timedelta(days=draw.randint(3, 58)) if draw.chance(0.84) else None,
            "Amount": draw.amount(180, 7400),
        }


def claims(draw):
    people = draw.people(9)
    for number, day in enumerate(draw.days(260, "2024-02-01", "2024-11-30")):
        kind = draw.pick("Meal", "Hotel", "Train", "Taxi")
        nights = draw.randint(1, 4) if kind == "Hotel" else None
        yield {
            "claim_id": f"C{401 + number}",
            "employee": draw.pick(*people),
            "date": day,
            "type": kind,
            "nights": nights,
            "amount_gbp": round(nights * draw.uniform(70, 185), 2) if nights else draw.amount(8, 68),
        }


def seedlings(draw):
    gains = {"control": 9, "compost": 14, "seaweed": 12, "biochar": 10}
    for number in range(180):
        treatment, start = draw.choice(list(gains)), draw.amount(4, 9, 1)
        yield {
            "plant": number + 1,
            "variety": draw.pick("Roma", "Marmande", "Tigerella"),
            "treatment": treatment,
            "height_start_cm": start,
            "height_end_cm": round(start + gains[treatment] * draw.uniform(0.5, 1.5), 1),
            "flowered": "yes" if draw.chance(gains[treatment] / 19) else "no",
        }


def bakery(draw):
    prices = {"Barra": 1.2, "Empanada": 3.4, "Ensaimada": 2.1, "Magdalena": 0.9, "Tarta": 16.5}
    for moment in draw.moments(380, "2024-03-01", "2024-05-31"):
        product, units = draw.pick(*prices), draw.randint(1, 8)
        yield {
            "fecha": moment,
            "tienda": draw.pick("Centro", "Ribera", "Alameda"),
            "producto": product,
            "unidades": units,
            "importe": round(units * prices[product], 2),
            "pago": draw.pick("tarjeta", "efectivo"),
        }
