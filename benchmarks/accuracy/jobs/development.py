"""Fifty development jobs. The jobs are model-written and the answers computed.

Only the facts of documents and web pages are typed in.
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
    months = t.rides.groupby(t.rides.started_at.dt.month).fare_eur.sum()
    museums = t.museums.set_index("Museum")
    march = t.bank[t.bank.Date.dt.month == 3]
    return [
        job("how long is the average ride, in minutes?", [f.RIDES], t.rides.minutes.mean()),
        job(
            "Which museum gained the most visitors from 2022 to 2024, in absolute numbers?",
            [f.MUSEUMS],
            highest(museums["2024"] - museums["2022"]),
        ),
        job(
            "what day of the week do we get the most tickets",
            [f.TICKETS],
            highest(t.tickets.opened.dt.day_name().value_counts()),
        ),
        job("top 3 products by revenue", [f.ORDERS, f.PRODUCTS], *top(t.orders.groupby("product").revenue.sum(), 3)),
        job("How much money came in during March?", [f.BANK], march[march.Amount > 0].Amount.sum()),
        job(
            "¿Qué porcentaje de los ingresos viene de la tienda Ribera?",
            [f.BAKERY],
            100 * t.bakery[t.bakery.tienda == "Ribera"].importe.sum() / t.bakery.importe.sum(),
        ),
        job("by what % did fare income go up from June to July?", [f.RIDES], growth(months[6], months[7])),
        job(
            "On how many days did it rain and also drop below freezing?",
            [f.WEATHER],
            ((t.weather.rain_mm > 0) & ~above(t.weather.tmin_c, 0)).sum(),
        ),
    ]


def _parts(t):
    job = partial(answer, "parts")
    unpaid, sales = t.invoices[t.invoices["Paid on"].isna()], t.staff[t.staff.Department == "Sales"]
    gains, claimed = t.seedlings.groupby("treatment").gain.mean(), t.claims.groupby("employee").amount_gbp.sum()
    electric = t.rides[t.rides.bike_type == "electric"]
    return [
        job(
            "How many invoices are still unpaid, and what do they add up to?",
            [f.INVOICES],
            len(unpaid),
            unpaid.Amount.sum(),
        ),
        job(
            "headcount and average salary for sales, and who's the best paid there?",
            [f.STAFF],
            len(sales),
            sales["Annual salary"].mean(),
            highest(sales.set_index("Name")["Annual salary"]),
        ),
        job(
            "Which treatment made the plants grow most on average, and by how many cm?",
            [f.SEEDLINGS],
            highest(gains),
            gains.max(),
        ),
        job(
            "Wie viel Regen fiel insgesamt, und was war die höchste Temperatur?",
            [f.WEATHER],
            t.weather.rain_mm.sum(),
            t.weather.tmax_c.max(),
        ),
        job(
            "Who claimed the most money overall? And what did taxis cost us in total?",
            [f.CLAIMS],
            highest(claimed),
            t.claims[t.claims.type == "Taxi"].amount_gbp.sum(),
        ),
        job(
            "e-bikes: number of rides, total km and average fare pls",
            [f.RIDES],
            len(electric),
            electric.distance_km.sum(),
            electric.fare_eur.mean(),
        ),
        job(
            "What share of tickets came in by phone, and which team has the worst average rating?",
            [f.TICKETS],
            100 * (t.tickets.channel == "phone").mean(),
            lowest(t.tickets.groupby("team").rating.mean()),
        ),
    ]


def _follow_up(t):
    job = partial(answer, "follow-up")
    client = highest(t.invoices.groupby("Client").Amount.sum())
    casual, coast = t.rides[t.rides.rider_type == "casual"], t.museums[t.museums.Region == "Coast"]
    return [
        job(
            ["What's the average salary in Leeds?", "and Glasgow?"],
            [f.STAFF],
            t.staff[t.staff.Office == "Glasgow"]["Annual salary"].mean(),
        ),
        job(
            ["Which client did we bill the most money?", "how many days do they take to pay, on average?"],
            [f.INVOICES],
            t.invoices[t.invoices.Client == client].days.mean(),
        ),
        job(
            ["How many rides started at Harbour?", "only casual riders please"],
            [f.RIDES],
            (casual.from_station == "Harbour").sum(),
        ),
        job(
            ["total visitors in 2023 for the Coast region", "what about the year before?"],
            [f.MUSEUMS],
            coast["2022"].sum(),
        ),
        job(
            ["Combien de commandes viennent de France ?", "Et ça fait quel pourcentage de toutes les commandes ?"],
            [f.ORDERS],
            100 * (t.orders.country == "France").mean(),
        ),
        job(
            ["what's the average hotel claim?", "sorry, I meant the median"],
            [f.CLAIMS],
            t.claims[t.claims.type == "Hotel"].amount_gbp.median(),
        ),
    ]


def _chart(t):
    science = t.museums[t.museums.Type == "Science"]
    return [
        chart("bar chart of tickets per team", [f.TICKETS], t.tickets.team.value_counts()),
        chart(
            ["What's the average salary in each department?", "show that as a chart"],
            [f.STAFF],
            t.staff.groupby("Department")["Annual salary"].mean(),
        ),
        chart("Plot total visitors to science museums over the years", [f.MUSEUMS], science.filter(regex=r"^\d").sum()),
        chart(
            ["¿Cuántas unidades vendimos de cada producto?", "hazme un gráfico con eso"],
            [f.BAKERY],
            t.bakery.groupby("producto").unidades.sum(),
        ),
    ]


def _save(t):
    unpaid = t.invoices[t.invoices["Paid on"].isna()]
    remote = t.staff[(t.staff.Office == "Bristol") & (t.staff.Remote == "Yes")]
    units, claimed = t.orders.groupby("country").qty.sum(), t.claims.groupby("employee").amount_gbp.sum()
    return [
        save(
            "put all the unpaid invoices in unpaid.csv",
            [f.INVOICES],
            "unpaid.csv",
            unpaid,
            *unpaid.Invoice.iloc[[0, 5, -1]],
        ),
        save(
            ["units sold per country?", "save that as by_country.xlsx"],
            [f.ORDERS],
            "by_country.xlsx",
            units,
            "Spain",
            units["Spain"],
            units["Germany"],
        ),
        save(
            "I need each person's total expenses in a spreadsheet, call it totals.xlsx",
            [f.CLAIMS],
            "totals.xlsx",
            claimed,
            highest(claimed),
            claimed.max(),
            claimed.min(),
        ),
        save(
            ["Who in the Bristol office works remotely?", "export them to remote.csv"],
            [f.STAFF],
            "remote.csv",
            remote,
            *remote.Name.iloc[[0, 1, -1]],
        ),
    ]


def _database(t):
    job = partial(answer, "database")
    college, garage = t.college, t.garage
    return [
        job("Which course has the best average score?", [f.COLLEGE], highest(college.groupby("title").score.mean())),
        job(
            "how much did we bill for Toyotas in 2024",
            [f.GARAGE],
            garage[(garage.make == "Toyota") & (garage.year == 2024)].billed.sum(),
        ),
        job(
            "How many students take at least one course from the Business faculty?",
            [f.COLLEGE],
            college[college.faculty == "Business"].student.nunique(),
        ),
        job(
            "Welcher Mechaniker hat die meisten Stunden gearbeitet?",
            [f.GARAGE],
            highest(garage.groupby("mechanic").hours.sum()),
        ),
        job(
            "who's spent the most with us, and how much?",
            [f.GARAGE],
            highest(spent := garage.groupby("customer").billed.sum()),
            spent.max(),
        ),
    ]


def _document(t):
    job = partial(answer, "document")
    meals, urgent = t.claims[t.claims.type == "Meal"], t.tickets[t.tickets.priority == "Urgent"]
    return [
        job("How many meal claims went over the limit?", [f.TRAVEL, f.CLAIMS], above(meals.amount_gbp, 42).sum()),
        job("Who got the roof job, and at what price?", [f.MINUTES], "Parrow", 57_800),
        job(
            "what do the late fees come to for the invoices that were paid late?",
            [f.TERMS, f.INVOICES],
            0.025 * t.invoices[t.invoices.days > 35].Amount.sum(),
        ),
        job("We're the customer. How many days' notice do we need to give to get out?", [f.SERVICE], 75),
        job(
            "How much credit are we owed for urgent tickets that were closed too late?",
            [f.SERVICE, f.TICKETS],
            120 * above(urgent.hours, 9).sum(),
        ),
    ]


def _messy(t):
    job = partial(answer, "messy")
    return [
        job(
            "how much was given to the food bank?",
            [f.DONATIONS],
            t.donations[t.donations.fund == "Food Bank"].gift.sum(),
        ),
        job(
            "Was haben wir in Erfurt für Wartung ausgegeben?",
            [f.COSTS],
            t.costs[(t.costs.site == "Erfurt") & (t.costs.kind == "Wartung")].amount.sum(),
        ),
        job("What's the total value of the deals we won?", [f.DEALS], t.deals[t.deals.stage == "Won"].value.sum()),
        job("How many units do we have in stock altogether?", [f.STOCK], t.stock.units.sum()),
    ]


def _web():
    job = partial(answer, "web")
    return [
        job("How many people work at Halvorn Heating?", [], 2_870),
        job("look up where the founder of Korvane Cycles was born", [], "Marrowick"),
        job("what's an adult single on the Marrowick ferry these days?", [], 7.85),
        job("Who is the mayor of the town where the maker of the Starling 200 has its headquarters?", [], "Mateo Riss"),
    ]


def _unanswerable():
    job = partial(answer, "unanswerable")
    return [
        job("what's the average age of our riders?", [f.RIDES]),  # No age.
        job("How many visitors did the art museums get in 2016?", [f.MUSEUMS]),  # The years start at 2019.
        job("Which car colour do we see most?", [f.GARAGE]),  # No colour.
    ]
