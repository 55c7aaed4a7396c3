"""Fifty held-out jobs: do not read them while working on the product.

The jobs are model-written and the answers computed. Only the facts of documents and web pages are typed in.
"""

from functools import partial

from benchmarks.accuracy.jobs import files as f
from benchmarks.accuracy.jobs.job import Job, above, answer, chart, growth, highest, interleave, lowest, save, top


def jobs(tables) -> list[Job]:
    """`tables` is what `write_all` returned."""
    kinds = (_table, _parts, _follow_up, _chart, _save, _database, _document, _messy)
    return interleave(*(kind(tables) for kind in kinds), _web(), _unanswerable())


def _table(t):
    job = partial(answer, "table")
    lakes, spent = t.museums[t.museums.Region == "Lakes"], t.bank[t.bank.Amount < 0]
    quarters = t.claims.groupby(t.claims.date.dt.quarter).amount_gbp.sum()
    return [
        job(
            "On average, how many hours does it take us to close a high priority ticket?",
            [f.TICKETS],
            t.tickets[t.tickets.priority == "High"].hours.mean(),
        ),
        job(
            "what % of rides start on a saturday or sunday",
            [f.RIDES],
            100 * (t.rides.started_at.dt.dayofweek >= 5).mean(),
        ),
        job(
            "By what percent did visits in the Lakes grow between 2021 and 2024?",
            [f.MUSEUMS],
            growth(lakes["2021"].sum(), lakes["2024"].sum()),
        ),
        job("which three payees got the most of my money?", [f.BANK], *top(-spent.groupby("Payee").Amount.sum(), 3)),
        job(
            "How much revenue did climbing gear bring in from Austria?",
            [f.ORDERS, f.PRODUCTS],
            t.orders[(t.orders.category == "Climbing") & (t.orders.country == "Austria")].revenue.sum(),
        ),
        job(
            "Wie viele Leute, die vor 2020 eingestellt wurden, verdienen über 50.000?",
            [f.STAFF],
            ((t.staff.Hired.dt.year < 2020) & above(t.staff["Annual salary"], 50_000)).sum(),
        ),
        job(
            "how big is the gap between Q2 and Q3 in total expenses, in pounds?",
            [f.CLAIMS],
            abs(quarters[3] - quarters[2]),
        ),
        job(
            "Which client is slowest to pay, on average?",
            [f.INVOICES],
            highest(t.invoices.groupby("Client").days.mean()),
        ),
    ]


def _parts(t):
    job = partial(answer, "parts")
    still_open, compost = t.tickets[t.tickets.closed.isna()], t.seedlings[t.seedlings.treatment == "compost"]
    shops, july = t.bakery.groupby("tienda").importe.sum(), t.weather[t.weather.date.dt.month == 7]
    hotels, units = t.claims[t.claims.type == "Hotel"], t.orders.groupby("supplier").qty.sum()
    return [
        job(
            "How many tickets are still open, and which team has closed the most?",
            [f.TICKETS],
            len(still_open),
            highest(t.tickets.groupby("team").closed.count()),
        ),
        job(
            "for july: total rain, number of dry days, strongest wind",
            [f.WEATHER],
            july.rain_mm.sum(),
            (july.rain_mm == 0).sum(),
            july.wind_kmh.max(),
        ),
        job("¿Qué tienda facturó más, y cuánto?", [f.BAKERY], highest(shops), shops.max()),
        job(
            "How many plants got compost, and what percentage of those flowered?",
            [f.SEEDLINGS],
            len(compost),
            100 * (compost.flowered == "yes").mean(),
        ),
        job(
            "What did I earn from freelancing? And how many times did I pay Freshway?",
            [f.BANK],
            t.bank[t.bank.Category == "Freelance"].Amount.sum(),
            (t.bank.Payee == "Freshway").sum(),
        ),
        job(
            "hotels - total spend, total nights and the biggest single claim",
            [f.CLAIMS],
            hotels.amount_gbp.sum(),
            hotels.nights.sum(),
            hotels.amount_gbp.max(),
        ),
        job(
            "Which supplier's stuff do we sell the most units of, and how many is that?",
            [f.ORDERS, f.PRODUCTS],
            highest(units),
            units.max(),
        ),
    ]


def _follow_up(t):
    job = partial(answer, "follow-up")
    department, chat = highest(t.staff.Department.value_counts()), t.tickets[t.tickets.channel == "chat"]
    art, cash = t.museums[t.museums.Type == "Art"].set_index("Museum"), t.bakery[t.bakery.pago == "efectivo"]
    return [
        job(
            ["How much did we invoice Bexcroft?", "same for Dovetree"],
            [f.INVOICES],
            t.invoices[t.invoices.Client == "Dovetree"].Amount.sum(),
        ),
        job(
            ["Which department has the most people?", "what's the median pay there?"],
            [f.STAFF],
            t.staff[t.staff.Department == department]["Annual salary"].median(),
        ),
        job(
            ["how many tickets came in via chat?", "and how many of those were low priority?"],
            [f.TICKETS],
            (chat.priority == "Low").sum(),
        ),
        job(["Which art museum had the most visitors in 2024?", "and the fewest?"], [f.MUSEUMS], lowest(art["2024"])),
        job(
            ["¿Cuánto cobramos en efectivo?", "¿y solo en abril?"],
            [f.BAKERY],
            cash[cash.fecha.dt.month == 4].importe.sum(),
        ),
        job(
            ["average distance per ride?", "leave out the cargo bikes"],
            [f.RIDES],
            t.rides[t.rides.bike_type != "cargo"].distance_km.mean(),
        ),
    ]


def _chart(t):
    return [
        chart("Can you chart total expenses by type?", [f.CLAIMS], t.claims.groupby("type").amount_gbp.sum()),
        chart(["how many rides start from each station?", "plot it"], [f.RIDES], t.rides.from_station.value_counts()),
        chart("graph revenue by product category", [f.ORDERS, f.PRODUCTS], t.orders.groupby("category").revenue.sum()),
        chart(
            ["Quelle est la hauteur finale moyenne par traitement ?", "fais-en un graphique"],
            [f.SEEDLINGS],
            t.seedlings.groupby("treatment").height_end_cm.mean(),
        ),
    ]


def _save(t):
    urgent = t.tickets[(t.tickets.priority == "Urgent") & (t.tickets.team == "Network")]
    billed, regions = t.invoices.groupby("Client").Amount.sum(), t.museums.groupby("Region")["2024"].sum()
    earners = top(t.staff.set_index("Name")["Annual salary"], 10)
    return [
        save(
            "Export the network team's urgent tickets to urgent.xlsx",
            [f.TICKETS],
            "urgent.xlsx",
            urgent,
            *urgent.ticket.iloc[[0, 2, -1]],
        ),
        save(
            ["What's the total we invoiced each client?", "write that to clients.csv please"],
            [f.INVOICES],
            "clients.csv",
            billed,
            "Cindral",
            billed["Cindral"],
            billed["Gantry"],
        ),
        save(
            "make me a regions.csv with 2024 visitors per region",
            [f.MUSEUMS],
            "regions.csv",
            regions,
            "Uplands",
            regions["Uplands"],
            regions["Capital"],
        ),
        save(
            ["list our 10 best paid people", "can I have that in Excel? name it top_pay.xlsx"],
            [f.STAFF],
            "top_pay.xlsx",
            earners,
            earners[0],
            earners[4],
            earners[-1],
        ),
    ]


def _database(t):
    job = partial(answer, "database")
    college, garage = t.college, t.garage
    towns = garage.groupby("town").billed.sum()
    return [
        job(
            "What's the average bill for a brake job on a Ford?",
            [f.GARAGE],
            garage[(garage.work == "brakes") & (garage.make == "Ford")].billed.mean(),
        ),
        job("which teacher has the most enrolments", [f.COLLEGE], highest(college.teacher.value_counts())),
        job("How many different cars came in during 2023?", [f.GARAGE], garage[garage.year == 2023].car_id.nunique()),
        job(
            "Combien d'étudiants de Bexby suivent le cours Geology ?",
            [f.COLLEGE],
            ((college.home_town == "Bexby") & (college.title == "Geology")).sum(),
        ),
        job(
            "Which town's customers bring in the least money, and how much is it?",
            [f.GARAGE],
            lowest(towns),
            towns.min(),
        ),
    ]


def _document(t):
    job = partial(answer, "document")
    hotels, pay = t.claims[t.claims.type == "Hotel"], t.staff["Annual salary"]
    normal = t.tickets[(t.tickets.priority == "Normal") & t.tickets.closed.notna()]
    return [
        job(
            "How many hotel claims cost more per night than we allow?",
            [f.TRAVEL, f.CLAIMS],
            above(hotels.amount_gbp / hotels.nights, 145).sum(),
        ),
        job("if a client pulls out after we've started, what % do they owe?", [f.TERMS], 55),
        job(
            "What will the agreed pay rise add to our yearly salary bill?",
            [f.MINUTES, f.STAFF],
            (pay * above(pay, 40_000).map({False: 0.042, True: 0.026})).sum(),
        ),
        job("How many days do I have to hand in a claim, and who decides if I appeal?", [f.TRAVEL], 45, "Marcus Thole"),
        job(
            "what percentage of the closed normal priority tickets met the contract's target?",
            [f.SERVICE, f.TICKETS],
            100 * (~above(normal.hours, 72)).mean(),
        ),
    ]


def _messy(t):
    job = partial(answer, "messy")
    dockside = t.stock[t.stock.depot == "Dockside"]
    return [
        job(
            "how many deals from trade shows did we lose?",
            [f.DEALS],
            ((t.deals.source == "Trade Show") & (t.deals.stage == "Lost")).sum(),
        ),
        job("Wie hoch waren die Kosten im Mai?", [f.COSTS], t.costs[t.costs.day.dt.month == 5].amount.sum()),
        job("Who gave the most over the year?", [f.DONATIONS], highest(t.donations.groupby("donor").gift.sum())),
        job("What's the stock at Dockside worth?", [f.STOCK], (dockside.units * dockside.cost).sum()),
    ]


def _web():
    job = partial(answer, "web")
    return [
        job("How long is the warranty on the Tolliver Mk3, in months?", [], 72),
        job("find out who's CEO of the company that makes the Mowbit S2", [], "Yara Quist"),
        job("How many spectators does Selderby Arena hold now?", [], 10_640),
        job("What was the 2021 population of the town where the founder of Zephrin Marine was born?", [], 57_713),
    ]


def _unanswerable():
    job = partial(answer, "unanswerable")
    return [
        job("How many sick days did the warehouse people take?", [f.STAFF]),  # No absences.
        job("how much rain fell in August 2021?", [f.WEATHER]),  # Only 2023.
        job("Which course has the best attendance rate?", [f.COLLEGE]),  # No attendance.
    ]
