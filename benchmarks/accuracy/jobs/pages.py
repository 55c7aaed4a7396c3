"""Forty model-written pages about towns, companies, people and products that do not exist."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    paragraphs: list[str]
    published: str | None = None


def _town(name, river, trade, founded, earlier, later, mayor, former, sight, height):
    return name, Page(
        [
            f"{name} is a market town on the river {river}. It grew up around {trade}, and its old quarter draws "
            "walkers and day visitors from spring until late in the autumn.",
            f"The town was founded in {founded}, and got its charter in {founded + 47}. A fire destroyed much of the "
            f"centre in {founded + 212}.",
            f"The census of 2011 counted {earlier:,} residents, and that of 2021 counted {later:,}. About "
            f"{round(later * 2.7, -3):,.0f} people live in the wider district.",
            f"The mayor is {mayor}, who succeeded {former}. The best-known sight is the {sight}, {height} metres tall.",
        ]
    )


def _company(name, goods, founder, year, birthplace, seat, chief, staff, sales_2022, sales_2023):
    return name, Page(
        [
            f"{name} is a privately owned maker of {goods}. It sells through dealers and its own shop, and is known "
            "in the trade for long warranties and for repairing what it has sold.",
            f"{founder} founded the firm in {year} in a rented workshop in {birthplace}. Its headquarters have been "
            f"in {seat} since {year + 9}.",
            f"Revenue was €{sales_2023} million in 2023, against €{sales_2022} million in 2022. The company employs "
            f"{staff:,} people, of whom {staff // 7} work in research.",
            f"The chief executive is {chief}. The founder has left the board, but still holds shares.",
        ]
    )


def _person(name, born, birthplace, home, subject, school, book):
    return name, Page(
        [
            f"{name} is a business founder and occasional writer, who speaks at trade fairs about manufacturing in "
            "small towns and about the training of apprentices.",
            f"Born in {birthplace} in {born}, {name.split()[0]} studied {subject} at the {school}, and graduated in "
            f"{born + 23}. A younger brother, born in {born + 4}, is a harbour pilot.",
            f"{name.split()[0]} now lives in {home}. A memoir, {book}, came out in {born + 55}.",
        ]
    )


def _product(name, kind, maker, year, price, weight, warranty, feature):
    return name, Page(
        [
            f"The {name} is {kind}. Reviewers have praised how solidly it is built and how easily spare parts can "
            "be had, though some found the manual too short.",
            f"It is made by {maker}, and went on sale in {year}. {feature}",
            f"It weighs {weight} kg, or {weight + 1.5:.1f} kg in its box. The list price is €{price:,}, and delivery "
            f"costs €{19 + price // 100}. The warranty lasts {warranty} months.",
        ]
    )


_TOWNS = [
    ("Varnholt", "Essel", "salt", 1284, 38_112, 41_376, "Ilse Droman", "Karl Ubbe", "Salt Tower", 54),
    ("Quenby Cross", "Larn", "wool", 1346, 17_905, 16_482, "Owen Pryde", "Maud Ferris", "Wool Spire", 61),
    ("Ostrel Mills", "Tarn", "paper", 1502, 9_340, 11_027, "Lena Sobol", "Pavel Hrin", "Mill Chimney", 48),
    ("Marrowick", "Dole", "herring", 1198, 26_771, 28_934, "Tam Ketley", "Ruth Avery", "North Light", 37),
    ("Selderby", "Wenn", "slate", 1411, 52_060, 57_713, "Nadia Corl", "Hugh Brandt", "Slate Column", 43),
    ("Pellinor Bay", "Ister", "boatyards", 1455, 13_218, 12_659, "Joss Arkle", "Vera Lund", "Beacon", 29),
    ("Druvenna", "Olm", "glass", 1237, 64_493, 70_148, "Mateo Riss", "Clara Benn", "Glass Cone", 33),
    ("Thessick", "Yarrel", "tin", 1369, 7_826, 8_391, "Bryn Tallis", "Enid Rowe", "Engine House", 26),
]
_COMPANIES = [
    ("Korvane Cycles", "bicycles", "Marit Oskel", 1994, "Thessick", "Varnholt", "Dov Lerrin", 1_240, 186, 214),
    ("Lumetra Optics", "telescopes", "Anselm Dray", 1988, "Selderby", "Druvenna", "Pia Wendt", 615, 92, 87),
    ("Brindlewick Audio", "speakers", "Corin Vale", 2001, "Varnholt", "Marrowick", "Sana Idris", 382, 48, 63),
    ("Halvorn Heating", "heat pumps", "Petra Ulvang", 1991, "Druvenna", "Selderby", "Emil Roake", 2_870, 405, 522),
    ("Zephrin Marine", "boat motors", "Ivo Brannock", 1997, "Marrowick", "Pellinor Bay", "Lotte Marsh", 733, 128, 141),
    ("Oakhollow Kitchen", "appliances", "Sunniva Rell", 2004, "Selderby", "Quenby Cross", "Arno Pike", 458, 71, 76),
    ("Tindrel Robotics", "robots", "Kasimir Holt", 2009, "Varnholt", "Ostrel Mills", "Yara Quist", 296, 34, 51),
    ("Norrowgate Tools", "power tools", "Delia Strome", 1985, "Druvenna", "Thessick", "Finn Adler", 1_105, 233, 219),
]
_PEOPLE = [
    ("Marit Oskel", 1961, "Marrowick", "Selderby", "metallurgy", "Harne Institute", "Spokes"),
    ("Anselm Dray", 1953, "Thessick", "Varnholt", "astronomy", "Belmor Academy", "Clear Nights"),
    ("Corin Vale", 1968, "Druvenna", "Thessick", "acoustics", "Tolland Polytechnic", "Room Tone"),
    ("Petra Ulvang", 1957, "Quenby Cross", "Marrowick", "geology", "Askerby College", "Warm Ground"),
    ("Ivo Brannock", 1964, "Selderby", "Druvenna", "hydrology", "Corrin Naval School", "Slack Water"),
    ("Sunniva Rell", 1966, "Varnholt", "Pellinor Bay", "chemistry", "Harne Institute", "Slow Rise"),
    ("Kasimir Holt", 1967, "Pellinor Bay", "Quenby Cross", "linguistics", "Belmor Academy", "Small Steps"),
    ("Delia Strome", 1950, "Ostrel Mills", "Varnholt", "architecture", "Askerby College", "True Edge"),
]
_PRODUCTS = [
    ("Wayfarer E7", "an electric bicycle", "Korvane Cycles", 2022, 2_890, 23.4, 60, "Its range is 115 km."),
    ("Wayfarer E5", "an electric bicycle", "Korvane Cycles", 2019, 2_140, 25.1, 48, "Its range is 80 km."),
    ("Starling 200", "a telescope", "Lumetra Optics", 2021, 1_365, 14.2, 36, "Its mirror is 203 mm wide."),
    ("Tolliver Mk3", "a loudspeaker", "Brindlewick Audio", 2023, 749, 8.6, 72, "It is rated at 140 watts."),
    ("Embera 9", "a heat pump", "Halvorn Heating", 2020, 7_480, 96.5, 84, "It runs at 41 decibels."),
    ("Skerry Drive", "a boat motor", "Zephrin Marine", 2022, 3_260, 17.8, 30, "A charge lasts 95 minutes."),
    ("Doughmaster Uno", "a stand mixer", "Oakhollow Kitchen", 2018, 529, 9.3, 120, "Its bowl holds 6.4 litres."),
    ("Mowbit S2", "a robot mower", "Tindrel Robotics", 2023, 1_180, 11.7, 42, "It climbs slopes of 24 degrees."),
]
# In each pair, the newer page supersedes the older. Their dates are served only in a meta tag.
_NEWS = {
    "Marrowick ferry fares": Page(
        [
            "The Marrowick ferry crosses the mouth of the Dole every half hour, all year round. Tickets are sold on "
            "the quay and on board, and dogs travel free of charge.",
            "An adult single costs €6.40, and a child's €3.10. A bicycle costs €1.50 more.",
            "The last boat leaves at 22:30. Sailings stop in storms.",
        ],
        "2022-03-14",
    ),
    "Taking the ferry from Marrowick": Page(
        [
            "Passengers on the Marrowick ferry will find a new waiting room on the quay, and a revised list of fares. "
            "The operator blames the cost of fuel and of repairs to the pier.",
            "An adult single now costs €7.85, and a child's €3.60. Bicycles go free.",
            "A monthly pass is €94. The timetable stays as it was.",
        ],
        "2025-02-03",
    ),
    "Selderby Arena: capacity and seating": Page(
        [
            "Selderby Arena is the largest indoor venue in the district. It hosts ice hockey in winter, and concerts "
            "and trade fairs for the rest of the year.",
            "The arena holds 8,250 spectators. Its car park has 1,400 spaces.",
            "Buses from the station stop at the south gate.",
        ],
        "2021-09-20",
    ),
    "Builders leave Selderby Arena": Page(
        [
            "After fourteen months of work, the scaffolding has come down at Selderby Arena. The east stand has been "
            "rebuilt, and the roof now carries solar panels.",
            "The arena holds 10,640 spectators. An early plan for 12,000 was dropped because of its cost.",
            "The work cost €31 million, of which the town paid a third.",
        ],
        "2024-11-08",
    ),
    "Druvenna Glass Museum names its director": Page(
        [
            "The trustees of the Druvenna Glass Museum have ended a long search for someone to lead the collection, "
            "which holds some of the oldest lenses in the country.",
            "The director is Henrike Salo, formerly a curator of ceramics. Her deputy is Paul Ostrey.",
            "The museum had 88,000 visitors last year.",
        ],
        "2019-05-27",
    ),
    "A change at the Druvenna Glass Museum": Page(
        [
            "The Druvenna Glass Museum reopens its furnace hall this month, and visitors can again watch glass being "
            "blown each afternoon. There is also a change at the top.",
            "Tobias Renn has taken over as director. Paul Ostrey stays on as deputy.",
            "The museum had 104,000 visitors last year.",
        ],
        "2024-08-19",
    ),
    "Varnholt Marathon course record": Page(
        [
            "The Varnholt Marathon follows the Essel out of town and returns along the old salt road. The course is "
            "flat, and runners come for fast times.",
            "The course record is held by Elias Korir, at 2:11:48. Sam Whitlow came second that day.",
            "The race had 4,310 finishers.",
        ],
        "2020-10-12",
    ),
    "Cool weather speeds the Varnholt Marathon": Page(
        [
            "A still, cool morning made for a quick Varnholt Marathon on Sunday, with crowds lining the Essel from "
            "the start at the Salt Tower to the last bridge.",
            "Noah Tesfay won in 2:09:57, a course record. Sam Whitlow was third.",
            "The race had 5,925 finishers.",
        ],
        "2024-10-14",
    ),
}

PAGES = _NEWS | dict(
    page(*facts)
    for page, rows in ((_town, _TOWNS), (_company, _COMPANIES), (_person, _PEOPLE), (_product, _PRODUCTS))
    for facts in rows
)
