"""Fifty development questions: with one answer, in several parts, or beyond what the data holds.

The questions are model-written and the answers computed. Percentages run from 0 to 100.
"""

from benchmarks.accuracy.mixed_files import (
    BOOKINGS,
    CABINS,
    CHARGING,
    HARVEST,
    LOANS,
    MAILINGS,
    TRIPS,
    VET,
    highest,
    interleave,
    lowest,
    worked_out,
)


def questions(tables) -> list[tuple[str, str, list[str], list]]:
    """Each question with its kind, file names and expected values. `tables` is what `write_all` returned."""
    t = worked_out(tables)
    return interleave(_single(t), _parts(t), _unanswerable())


def _single(t):
    loans, vet, trips, mailings, fields, charging, stays = (
        t.loans,
        t.vet,
        t.trips,
        t.mailings,
        t.fields,
        t.charging,
        t.stays,
    )
    trucks = trips.groupby("veh")[["fuel_l", "km"]].sum()
    appeals, wheat = mailings[mailings.cmp_type == "Appeal"], fields[fields.Crop == "Wheat"]
    return [
        ("Which branch lent the most books?", [LOANS], [highest(loans.branch.value_counts())]),
        ("How heavy are the dogs we see, on average?", [VET], [vet[vet.Species == "Dog"].Wt_kg.mean()]),
        ("What total distance did Imbrey cover?", [TRIPS], [trips[trips.driver == "Imbrey"].km.sum()]),
        (
            "Wie viel Strom wurde am Standort Messe insgesamt geladen?",
            [CHARGING],
            [charging[charging.Standort == "Messe"].Energie_kWh.sum()],
        ),
        (
            "Taking all appeals together, what was the open rate in percent?",
            [MAILINGS],
            [100 * appeals.uniq_opens.sum() / appeals.n_sent.sum()],
        ),
        ("How many fields are irrigated?", [HARVEST], [(fields.Irrigated == "Yes").sum()]),
        ("Which site brought in the most revenue?", [BOOKINGS, CABINS], [highest(stays.groupby("site").revenue.sum())]),
        ("how many books still not back", [LOANS], [loans.return_dt.isna().sum()]),
        ("¿Cuántas visitas de gatos hubo?", [VET], [(vet.Species == "Cat").sum()]),
        ("Which truck has the lowest fuel consumption per 100 km?", [TRIPS], [lowest(trucks.fuel_l / trucks.km)]),
        ("How many campaigns went to Alumni?", [MAILINGS], [(mailings.audience == "Alumni").sum()]),
        ("What was the whole barley harvest worth?", [HARVEST], [fields[fields.Crop == "Barley"].value.sum()]),
        ("avg length of stay?", [BOOKINGS], [stays.nights.mean()]),
        ("Wie hoch war der Umsatz im Tarif Flex?", [CHARGING], [charging[charging.Tarif == "Flex"].euros.sum()]),
        (
            "For returned crime books, how many days did people keep them on average?",
            [LOANS],
            [loans[loans.genre == "Crime"].days.mean()],
        ),
        ("What percentage of visits were for insured animals?", [VET], [100 * (vet.Insured == "Y").mean()]),
        ("tolls in march, total", [TRIPS], [trips[trips.trip_date.dt.month == 3].tolls_eur.sum()]),
        ("How many people opted out of our emails altogether?", [MAILINGS], [mailings.unsubs.sum()]),
        (
            "Across all the wheat land, how many tonnes did we get per hectare?",
            [HARVEST],
            [wheat["Output (t)"].sum() / wheat["Area (ha)"].sum()],
        ),
        ("How many cabins could I bring my dog to?", [CABINS], [(t.cabins.pets_ok == "yes").sum()]),
        ("What is the median fee for a dental visit?", [VET], [vet[vet.Reason == "Dental"].Fee.median()]),
        ("How many bookings were for a yurt?", [BOOKINGS, CABINS], [(stays["style"] == "Yurt").sum()]),
    ]


def _parts(t):
    dunwick, rabbits = t.loans[t.loans.branch == "Dunwick"], t.vet[t.vet.Species == "Rabbit"]
    ccs, agency = t.charging[t.charging.Stecker == "CCS"], t.stays[t.stays.channel == "Agency"]
    areas = t.fields.groupby("Farm")["Area (ha)"].sum()
    return [
        (
            "How many loans did Dunwick have, and what did its fines add up to?",
            [LOANS],
            [len(dunwick), dunwick.fine_amt.sum()],
        ),
        (
            "Who drove the most trips, and what was the heaviest load anyone carried?",
            [TRIPS],
            [highest(t.trips.driver.value_counts()), t.trips.load_kg.max()],
        ),
        (
            "For rabbits, give me the number of visits, the average age and the highest fee.",
            [VET],
            [len(rabbits), rabbits.AgeYrs.mean(), rabbits.Fee.max()],
        ),
        (
            "Wie viele Ladevorgänge gab es mit CCS, und wie lange dauerten sie im Schnitt in Minuten?",
            [CHARGING],
            [len(ccs), ccs.Dauer_Min.mean()],
        ),
        ("Which farm has the most land, and how many hectares is that?", [HARVEST], [highest(areas), areas.max()]),
        (
            "total emails sent, total clicks and total spend pls",
            [MAILINGS],
            [t.mailings.n_sent.sum(), t.mailings.uniq_clicks.sum(), t.mailings.cost_usd.sum()],
        ),
        (
            "How many nights were booked through an agency? And what is the average review score of those bookings?",
            [BOOKINGS],
            [agency.nights.sum(), agency.review_score.mean()],
        ),
        (
            "What do the cheapest and the most expensive cabin cost per night?",
            [CABINS],
            [t.cabins.nightly_rate.min(), t.cabins.nightly_rate.max()],
        ),
    ]


def _unanswerable():
    return [
        ("Which author is borrowed most often?", [LOANS]),  # No author.
        ("What is the average fee for Labradors?", [VET]),  # No breed.
        ("What was the average speed of Lurrin's trips?", [TRIPS]),  # No time on the road.
        ("How much money did the appeals raise?", [MAILINGS]),  # Only what they cost.
        ("Welche Automarke wird am häufigsten geladen?", [CHARGING]),  # No vehicle.
        ("How many tonnes of wheat did we harvest in 2022?", [HARVEST]),  # Only 2024.
        ("Which country do most of our guests come from?", [BOOKINGS, CABINS]),  # No origin.
        ("What is the average age of the people who borrow fantasy?", [LOANS]),  # No age.
        ("How many minutes does a checkup take on average?", [VET]),  # No length of visit.
        ("How much did we spend on fuel in February?", [TRIPS]),  # Litres, but no price.
        ("What percentage of opens were on mobile?", [MAILINGS]),  # No device.
        ("¿Cuánto fertilizante se usó en total en los campos de maíz?", [HARVEST]),  # No fertiliser.
        ("How many days in advance do people book, on average?", [BOOKINGS]),  # No booking date.
        ("What is the average fine at the Westbury branch?", [LOANS]),  # No such branch.
        ("How many different customers charged at Rathaus?", [CHARGING]),  # No customer.
        ("Which vet has the best client satisfaction?", [VET]),  # No rating.
        ("how many deliveries were late", [TRIPS]),  # No due or arrival time.
        ("Which farm made the most profit?", [HARVEST]),  # No costs.
        ("What is the average nightly rate of the cabins with a hot tub?", [CABINS]),  # No amenities.
        ("What was the average number of clicks per campaign in 2021?", [MAILINGS]),  # Only 2024.
    ]
