"""Fifty held-out questions: with one answer, in several parts, or beyond what the data holds.

Do not read or tune on them. The questions are model-written and the answers computed. Percentages run from 0 to 100.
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
    audiences = mailings.groupby("audience")[["cost_usd", "uniq_clicks"]].sum()
    donors, truck = mailings[mailings.audience == "Donors"], trips[trips.veh == "TRK-14"]
    return [
        ("Which vet saw the most cases?", [VET], [highest(vet.Vet.value_counts())]),
        (
            "On average, how many days did the oats take to grow?",
            [HARVEST],
            [fields[fields.Crop == "Oats"].days.mean()],
        ),
        ("How much did Pellam charge in late penalties?", [LOANS], [loans[loans.branch == "Pellam"].fine_amt.sum()]),
        (
            "Welcher Standort hat am meisten eingenommen?",
            [CHARGING],
            [highest(charging.groupby("Standort").euros.sum())],
        ),
        ("longest trip, how many km?", [TRIPS], [trips.km.max()]),
        (
            "What is the average review score for treehouse stays?",
            [BOOKINGS, CABINS],
            [stays[stays["style"] == "Treehouse"].review_score.mean()],
        ),
        (
            "Which audience has the lowest overall cost per click?",
            [MAILINGS],
            [lowest(audiences.cost_usd / audiences.uniq_clicks)],
        ),
        ("What did we bill for vaccinations in total?", [VET], [vet[vet.Reason == "Vaccination"].Fee.sum()]),
        (
            "¿Cuántas hectáreas de guisantes se sembraron?",
            [HARVEST],
            [fields[fields.Crop == "Peas"]["Area (ha)"].sum()],
        ),
        ("How many different readers borrowed something?", [LOANS], [loans.card_no.nunique()]),
        ("How many trips carried more than 7000 kg?", [TRIPS], [(trips.load_kg > 7000).sum()]),
        (
            "How much income did the phone bookings generate?",
            [BOOKINGS, CABINS],
            [stays[stays.channel == "Phone"].revenue.sum()],
        ),
        ("How many newsletter campaigns did we run?", [MAILINGS], [(mailings.cmp_type == "Newsletter").sum()]),
        (
            "Wie viele Stunden wurde am Klinikum insgesamt geladen?",
            [CHARGING],
            [charging[charging.Standort == "Klinikum"].Dauer_Min.sum() / 60],
        ),
        ("how old's the average cat that comes in", [VET], [vet[vet.Species == "Cat"].AgeYrs.mean()]),
        (
            "Which field produced the most tonnes per hectare?",
            [HARVEST],
            [highest((fields["Output (t)"] / fields["Area (ha)"]).set_axis(fields["Field ID"]))],
        ),
        ("What percentage of loans were extended at least once?", [LOANS], [100 * (loans.renewals > 0).mean()]),
        (
            "Over all its trips, how many litres per 100 km did TRK-14 use?",
            [TRIPS],
            [100 * truck.fuel_l.sum() / truck.km.sum()],
        ),
        ("biggest cabin's floor area?", [CABINS], [t.cabins.sqm.max()]),
        (
            "Of all the emails sent to Donors, what percentage were clicked?",
            [MAILINGS],
            [100 * donors.uniq_clicks.sum() / donors.n_sent.sum()],
        ),
        ("How many bookings checked in during August?", [BOOKINGS], [(stays.check_in.dt.month == 8).sum()]),
        ("Which genre is borrowed least?", [LOANS], [lowest(loans.genre.value_counts())]),
    ]


def _parts(t):
    jostane, maize = t.trips[t.trips.driver == "Jostane"], t.fields[t.fields.Crop == "Maize"]
    westpark, larkmere = t.charging[t.charging.Standort == "Westpark"], t.cabins[t.cabins.site == "Larkmere"]
    travel, unsubs = t.loans[t.loans.genre == "Travel"], t.mailings.groupby("audience").unsubs.sum()
    return [
        (
            "How many trips did Jostane make, and how much fuel did they use in total?",
            [TRIPS],
            [len(jostane), jostane.fuel_l.sum()],
        ),
        (
            "What is the most common reason for a visit, and what is the average fee over all visits?",
            [VET],
            [highest(t.vet.Reason.value_counts()), t.vet.Fee.mean()],
        ),
        (
            "For maize, I need the number of fields, the total tonnage and the highest price per tonne.",
            [HARVEST],
            [len(maize), maize["Output (t)"].sum(), maize["Price (EUR/t)"].max()],
        ),
        (
            "Wie oft wurde im Westpark geladen, und wie viele kWh waren es zusammen?",
            [CHARGING],
            [len(westpark), westpark.Energie_kWh.sum()],
        ),
        (
            "Which audience had the most unsubscribes in total, and how many were there?",
            [MAILINGS],
            [highest(unsubs), unsubs.max()],
        ),
        (
            "larkmere: number of cabins, avg nightly rate, total sleeping capacity",
            [CABINS],
            [len(larkmere), larkmere.nightly_rate.mean(), larkmere.sleeps.sum()],
        ),
        (
            "How many travel books were checked out? And how many days were the returned ones out on average?",
            [LOANS],
            [len(travel), travel.days.mean()],
        ),
        (
            "How many bookings came through the website, and how many by phone?",
            [BOOKINGS],
            [(t.stays.channel == "Website").sum(), (t.stays.channel == "Phone").sum()],
        ),
    ]


def _unanswerable():
    return [
        ("What percentage of the cats were female?", [VET]),  # No sex.
        ("Which soil type gives the best barley yield?", [HARVEST]),  # No soil.
        ("How many pages does the average borrowed biography have?", [LOANS]),  # No length.
        ("Which destination do we drive to most often?", [TRIPS]),  # No destination.
        ("Wie hoch war der Akkustand im Schnitt zu Beginn des Ladens?", [CHARGING]),  # No state of charge.
        ("How much did we spend on cleaning the chalets?", [BOOKINGS, CABINS]),  # No costs.
        ("Which subject line got the most opens?", [MAILINGS]),  # No subject.
        ("What was the average fee per visit in 2022?", [VET]),  # Only 2024.
        ("How many hours of labour went into the wheat harvest?", [HARVEST]),  # No labour.
        ("¿Cuál es el título más prestado?", [LOANS]),  # No title.
        ("What is the average load on Pendrel's trips?", [TRIPS]),  # No such driver.
        ("What share of bookings included children?", [BOOKINGS]),  # Only a head count.
        ("whats our bounce rate", [MAILINGS]),  # No bounces or deliveries.
        ("At what hour of the day do most charging sessions start?", [CHARGING]),  # Dates only.
        ("Which medicine do we prescribe most for skin problems?", [VET]),  # No treatment.
        ("What was the average price per tonne for potatoes?", [HARVEST]),  # No such crop.
        ("How many of the loans were audiobooks?", [LOANS]),  # No format.
        ("Which truck had the highest repair costs?", [TRIPS]),  # Only tolls.
        ("How old are the cabins at Fernhollow on average?", [CABINS]),  # No year built.
        ("How many people attended events after getting an invitation?", [MAILINGS]),  # No attendance.
    ]
