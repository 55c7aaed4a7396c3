"""Eight seeded, made-up tables for the mixed question sets, and the helpers that both sets use.

The generators and the questions are model-written and the answers computed. No real person or place is in them.
"""

import random
from pathlib import Path
from types import SimpleNamespace

import pandas as pd

LOANS, VET, TRIPS, MAILINGS = "library_loans.csv", "vet_visits.csv", "fleet_trips.csv", "email_campaigns.csv"
HARVEST, CHARGING, CABINS, BOOKINGS = "harvest.xlsx", "ladevorgaenge.csv", "cabins.csv", "bookings.csv"


def write_all(folder) -> dict[str, pd.DataFrame]:
    """Writes the files into `folder`, and gives each table by its file name."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    makers = {
        LOANS: _loans,
        VET: _vet_visits,
        TRIPS: _trips,
        MAILINGS: _mailings,
        HARVEST: _harvest,
        CHARGING: _charging,
        CABINS: _cabins,
        BOOKINGS: _bookings,
    }
    tables = {name: pd.DataFrame(make(random.Random(name))) for name, make in makers.items()}
    for name, table in tables.items():
        if name == HARVEST:
            table.to_excel(folder / name, index=False)
        elif name == CHARGING:
            table.to_csv(folder / name, index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
        else:
            table.to_csv(folder / name, index=False)
    return tables


def worked_out(tables):
    """The tables, with the join and the derived columns that the answers need."""
    loans, trips, fields, charging = tables[LOANS], tables[TRIPS], tables[HARVEST], tables[CHARGING]
    stays = tables[BOOKINGS].merge(tables[CABINS], on="cabin_id")
    nights = (stays.check_out - stays.check_in).dt.days
    return SimpleNamespace(
        loans=loans.assign(days=(loans.return_dt - loans.checkout_dt).dt.days),
        vet=tables[VET],
        trips=trips.assign(km=trips.odo_end_km - trips.odo_start_km),
        mailings=tables[MAILINGS],
        fields=fields.assign(
            days=(fields.Harvested - fields.Sown).dt.days, value=fields["Output (t)"] * fields["Price (EUR/t)"]
        ),
        charging=charging.assign(euros=charging.Energie_kWh * charging.EUR_je_kWh),
        cabins=tables[CABINS],
        stays=stays.assign(nights=nights, revenue=nights * stays.nightly_rate),
    )


def highest(values):
    """The label of the highest value, which must not be tied."""
    ranked = values.dropna().sort_values(ascending=False)
    if ranked.iloc[0] == ranked.iloc[1]:
        raise ValueError(f"{ranked.index[0]} and {ranked.index[1]} are tied")
    return ranked.index[0]


def lowest(values):
    return highest(-values)


def interleave(single, parts, unanswerable):
    """One list of (kind, question, file names, expected values), in which any first N has about the same mix."""
    kinds = {"single": single, "parts": parts, "unanswerable": [(*entry, []) for entry in unanswerable]}
    placed = sorted(
        ((index + 0.5) / len(entries), kind, index) for kind, entries in kinds.items() for index in range(len(entries))
    )
    return [
        (kind, question, files, [value.item() if hasattr(value, "item") else value for value in values])
        for _, kind, index in placed
        for question, files, values in [kinds[kind][index]]
    ]


def _days(rng, count, start="2024-01-01", span=366):
    return sorted(pd.Timestamp(start) + pd.Timedelta(days=rng.randrange(span)) for _ in range(count))


def _loans(rng):
    for number, day in enumerate(_days(rng, 380), 50211):
        kept, renewals = rng.randint(2, 45), rng.choice([0, 0, 0, 1, 1, 2])
        returned = rng.random() > 0.07
        yield {
            "loan_id": f"L{number}",
            "card_no": f"M{rng.randint(1001, 1120)}",
            "branch": rng.choices(["Ashmere", "Dunwick", "Pellam", "Torrow"], [5, 3, 2, 2])[0],
            "genre": rng.choice(["Crime", "Fantasy", "Biography", "Cookery", "Travel", "Poetry"]),
            "checkout_dt": day,
            "return_dt": day + pd.Timedelta(days=kept) if returned else pd.NaT,
            "renewals": renewals,
            "fine_amt": round(max(0, kept - 21 - 7 * renewals) * 0.35, 2) if returned else 0.0,
        }


def _vet_visits(rng):
    weights = {"Dog": (5, 42), "Cat": (2.5, 7), "Rabbit": (1, 3.5), "Ferret": (0.6, 2)}
    fees = {"Vaccination": (35, 70), "Checkup": (30, 60), "Dental": (120, 340), "Injury": (80, 420), "Skin": (45, 150)}
    for number, day in enumerate(_days(rng, 260), 7001):
        species, reason = rng.choices(list(weights), [9, 7, 3, 2])[0], rng.choice(list(fees))
        yield {
            "VisitID": f"V{number}",
            "VisitDate": day,
            "Species": species,
            "AgeYrs": rng.randint(1, 14 if species in ("Dog", "Cat") else 8),
            "Wt_kg": round(rng.uniform(*weights[species]), 1),
            "Reason": reason,
            "Vet": rng.choice(["Dr Orvane", "Dr Keltho", "Dr Brisko", "Dr Namure"]),
            "Fee": round(rng.uniform(*fees[reason]), 2),
            "Insured": rng.choice("YNN"),
        }


def _trips(rng):
    odometers = {f"TRK-{number}": rng.randint(40_000, 180_000) for number in range(11, 17)}
    thirst = {truck: rng.uniform(17, 29) for truck in odometers}
    for number, day in enumerate(_days(rng, 220, "2025-01-01", 181), 1):
        truck, km = rng.choice(list(odometers)), rng.randint(35, 640)
        odometers[truck] += km
        yield {
            "trip_no": f"T{number:04}",
            "trip_date": day,
            "veh": truck,
            "driver": rng.choice(["Halvrek", "Imbrey", "Jostane", "Lurrin", "Movrath"]),
            "odo_start_km": odometers[truck] - km,
            "odo_end_km": odometers[truck],
            "fuel_l": round(km * thirst[truck] * rng.uniform(0.9, 1.1) / 100, 1),
            "load_kg": rng.randrange(400, 9000, 10),
            "tolls_eur": round(rng.uniform(3, 60), 2) if rng.random() < 0.6 else 0.0,
        }


def _mailings(rng):
    for number, day in enumerate(_days(rng, 96), 301):
        sent = rng.randint(1800, 24_000)
        opens = int(sent * rng.uniform(0.14, 0.48))
        yield {
            "cmp_id": f"CMP{number}",
            "send_date": day,
            "audience": rng.choice(["Donors", "Volunteers", "Alumni", "Prospects"]),
            "cmp_type": rng.choice(["Newsletter", "Appeal", "Invitation"]),
            "n_sent": sent,
            "uniq_opens": opens,
            "uniq_clicks": int(opens * rng.uniform(0.04, 0.22)),
            "unsubs": int(sent * rng.uniform(0.0005, 0.005)),
            "cost_usd": round(40 + sent * rng.uniform(0.004, 0.012), 2),
        }


def _harvest(rng):
    crops = {"Wheat": (7.4, 215), "Barley": (6.1, 185), "Oats": (5.2, 200), "Maize": (9.6, 195), "Peas": (3.5, 290)}
    for number in range(1, 85):
        crop, area, sown = rng.choice(list(crops)), round(rng.uniform(2, 38), 1), _days(rng, 1, "2024-03-05", 50)[0]
        per_hectare, price = crops[crop]
        yield {
            "Field ID": f"F{number:03}",
            "Farm": rng.choice(["Brackwold", "Eldermoss", "Hollinver", "Stennow"]),
            "Crop": crop,
            "Area (ha)": area,
            "Sown": sown,
            "Harvested": sown + pd.Timedelta(days=rng.randint(105, 170)),
            "Output (t)": round(area * per_hectare * rng.uniform(0.75, 1.2), 1),
            "Price (EUR/t)": price + rng.randint(-18, 18),
            "Irrigated": rng.choice(["Yes", "No", "No"]),
        }


def _charging(rng):
    plugs = {"Typ 2": (10, 0.44), "CCS": (75, 0.64), "CHAdeMO": (42, 0.59)}
    for number, day in enumerate(_days(rng, 310), 88001):
        plug, energy = rng.choices(list(plugs), [5, 4, 1])[0], round(rng.uniform(6, 68), 2)
        tariff = rng.choice(["Basis", "Flex", "Flotte"])
        power, price = plugs[plug]
        yield {
            "Vorgangs-Nr": f"LV{number}",
            "Datum": day,
            "Standort": rng.choice(["Rathaus", "Hallenbad", "Messe", "Westpark", "Klinikum"]),
            "Stecker": plug,
            "Tarif": tariff,
            "Dauer_Min": round(60 * energy / (power * rng.uniform(0.7, 1.05))),
            "Energie_kWh": energy,
            "EUR_je_kWh": round(price - {"Basis": 0, "Flex": 0.04, "Flotte": 0.07}[tariff], 2),
        }


def _cabins(rng):
    for number in range(101, 143):
        sleeps = rng.choice([4, 4, 5, 6, 8])
        yield {
            "cabin_id": f"K{number}",
            "site": rng.choice(["Fernhollow", "Larkmere", "Ottercombe"]),
            "style": rng.choice(["Lodge", "Chalet", "Yurt", "Treehouse"]),
            "sleeps": sleeps,
            "sqm": sleeps * 9 + rng.randint(0, 25),
            "nightly_rate": sleeps * 18 + rng.randint(10, 90),
            "pets_ok": rng.choice(["yes", "no"]),
        }


def _bookings(rng):
    free_from = {f"K{number}": pd.Timestamp("2024-01-01") for number in range(101, 143)}
    for number, day in enumerate(_days(rng, 340, span=355), 24001):
        cabin = rng.choice([cabin for cabin, free in free_from.items() if free <= day])
        free_from[cabin] = day + pd.Timedelta(days=rng.randint(1, 10))
        yield {
            "bkg_ref": f"B{number}",
            "cabin_id": cabin,
            "check_in": day,
            "check_out": free_from[cabin],
            "guests": rng.randint(1, 4),
            "channel": rng.choices(["Website", "Phone", "Agency"], [5, 2, 3])[0],
            "review_score": rng.randint(4, 10) if rng.random() < 0.8 else None,
        }
