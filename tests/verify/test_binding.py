from dataclasses import replace

import pytest

from chatbot.models.evidence import Output
from chatbot.models.state import TaskState
from chatbot.verify.binding import bind
from chatbot.verify.formulas import as_draft
from chatbot.verify.grounds import Grounds
from chatbot.verify.quotations import Document

REGIONS = {"North": 140, "South": 120, "East": 10}
MONTHS = [{"month": "2025-01", "revenue": 5100.5, "orders": 41}, {"month": "2025-02", "revenue": 4300.25, "orders": 37}]
TEST = {"mean_price": 52.4, "median_price": 47.0, "p_value": 8e-22}
LEASE = Document(
    "lease.pdf",
    (
        "The monthly rent is $1,200, and the deposit is $2,400. Rent is due within 5 days.",
        "The tenant must give 60 days of written notice to leave. The landlord pays for repairs to the roof.",
    ),
)
SHOPS = [
    Document("https://a.example/", ("The Norva phone costs $499 at launch.",), "Norva review", 1),
    Document("https://b.example/", ("The Quill phone costs $669 at launch.",), "Quill review", 2),
]


def grounds(result=None, documents=(), goal="The totals", **fields):
    code = repr(list(TEST)) if result is TEST else ""
    task = TaskState(
        id="a",
        tool="python",
        position=0,
        input=goal,
        result=result,
        final_code=code,
        output=Output(is_ordered=True),
        **fields,
    )
    return Grounds(
        [] if result is None else [task], ["What is it?"], documents, data_values=frozenset([*REGIONS, "West"])
    )


def faults(text, *arguments, **options):
    return [fault.reason for fault in bind(text, grounds(*arguments, **options)).faults]


@pytest.mark.parametrize(
    ("result", "text"),
    [
        (REGIONS, "North leads with 140, ahead of South's 120 and East (10)."),
        (REGIONS, "North and South had 140 and 120 respectively."),
        (REGIONS, "At 140, North leads. The next has 120."),
        (REGIONS, "North leads South by 20, with 52% of the total of 270."),
        (REGIONS, "| Rank | Region | Total |\n|---|---|--:|\n| 1 | North | 140 |\n| 2 | South | 120 |"),
        (
            REGIONS,
            "## Sales\n\nNorth has 140. You should move to Postgres 16, follow ISO 8601 and keep 30 days of logs.",
        ),
        (MONTHS, "Revenue fell from $5,100.50 in January to $4,300 in Feb 2025, on 41 and 37 orders."),
        (MONTHS, "Im Januar waren es 5.100,50 €, im Februar 4.300,25 €."),
        (TEST, "The average is 52.4 and the median 47 (p < 0.001)."),
        (-130, "It was a loss of 130, or -$130."),
        (0.37715, "It is 0.38, 0.377, 37.7% or 38 percent, out of 100."),
        (1234567.891, "It is $1,234,567.89, 1.2 million, 1.23M, 1,235k, 1 234 568, 12,34,568 or 1.234.568."),
        (6.02e23, "It is 6.02e23, 6.02E+23, 6.0 x 10^23, 6.02 × 10²³ or 6.02 \\times 10^{23}."),
        (1229, "1. It is 1{,}229, `1229` or about 1,200\n2. The 42nd, in figure-8.png, with CO2 and `x = 99`."),
        ("2025-03-04T00:00:00", "It was on 2025-03-04, or March 4, 2025."),
        (3**90, f"It is {3**90}."),
        (REGIONS, "From lowest to highest: East (10), South (120), North (140)."),
        (REGIONS, "North has 140 (51.9%), South 120 (44.4%) and East 10 (3.7%). South is close behind the top region."),
        (MONTHS, "In the most recent month (February 2025), revenue was $4,300.25."),
        (TEST, "The mean is 52.4, which is significant at the 5% level (95% CI)."),
        (REGIONS, "North has 140 and East 10. South has 120."),
        (4.21, "It is 4.21 out of 5."),
        (True, "Yes, there are."),
    ],
)
def test_a_right_answer_has_no_fault(result, text):
    assert faults(text, result) == []


@pytest.mark.parametrize(
    ("result", "text", "reason"),
    [
        (REGIONS, "South leads with 140; North has 120.", "140 is given for South, but the result has 120 there"),
        (REGIONS, "North and South had 120 and 140 respectively.", "120 is given for North"),
        (REGIONS, "North did well. It sold 120.", "120 is given for North"),
        (REGIONS, "| Region | Total |\n|---|---|\n| North | 120 |\n| South | 140 |", "120 is given for North"),
        (REGIONS, "South has the highest total, 120.", "“highest” is said of South, but in the result that is North"),
        (REGIONS, "1. North (140)\n2. East (10)\n3. South (120)", "the order differs"),
        (["North", "South", "East"], "They are South, North and East.", "the order differs"),
        (REGIONS, "North has 140. It had 37 orders.", "37 is in no result"),
        (REGIONS, "North has 140, like West.", "no result has West"),
        (MONTHS, "February brought in $5,100.50.", "is given for 2025-02, revenue"),
        (TEST, "The mean is 47 and the median 52.4.", "47 is given for mean_price"),
        (-130, "The profit was 130.", "130 has the wrong sign"),
        (130, "It is -130.", "-130 has the wrong sign"),
        ({"p_value": 0.3, "n": 0.0001}, "It is significant (p < 0.05).", "0.05 is in no result"),
        (REGIONS, "South is ahead of North by 20.", "does not have South ahead of North"),
        (REGIONS, "North has 140 and South 120. East is the highest.", "“highest” is said of East"),
        (REGIONS, "North has 140. South has 100.", "100 is in no result"),
        (REGIONS, "North has 140. South has 999, which suggests a problem.", "999 is in no result"),
        (REGIONS, "North has 140 and East 10. South has 150 in total.", "150 is in no result"),
        (REGIONS, "North has 140. South has JPY 999.", "999 is in no result"),
        (REGIONS, "The total is 140.", "in no row or column that its sentence names"),
        (True, "No, there are none.", "but the result is true"),
        (-0.82, "The correlation between cost and rating is 0.82.", "wrong sign"),
        ([{"n_orders": 7, "mean": 52.5}], "It is $7.", "wrong unit"),
        (REGIONS, "North has 140 and South 120, so North is -20 ahead.", "-20 is in no result"),
        (0.2, "It is 0.2%.", "wrong unit"),
        (270, "It is $270 million.", "wrong unit"),
        ([{"wait_minutes": 5}], "The wait is 5 hours.", "wrong unit"),
        (10**400, "It has 370 digits, 12 more than that.", "370 is in no result"),
        (1229, "It is 1230.", "1230 is in no result"),
        (1229, "It is `9999`.", "9999 is in no result"),
        (0.37715, "It is 0.37.", "0.37 is in no result"),
        ("2025-03-04T00:00:00", "It was on 9 March 2025.", "9 March 2025 is in no result"),
        (3**90, f"It is {3**90 + 1}.", "is in no result"),
    ],
)
def test_what_the_results_do_not_say(result, text, reason):
    assert reason in "\n".join(faults(text, result))


def test_a_rise_is_not_a_fall():
    assert faults("Sales fell by 12.", 12, goal="The change in sales") != []
    assert faults("Sales fell to 12.", 12, goal="The change in sales") == []


def test_a_figure_that_was_only_printed_is_told_apart_and_excuses_no_swap():
    bound = bind("North has 140, from 37 rows.", grounds(REGIONS, stdout="37"))
    assert (bound.faults, bound.only_printed) == ([], ["37"])
    assert faults("South has 140.", REGIONS, stdout="North 140") != []


@pytest.mark.parametrize(
    ("result", "reply", "shown"),
    [
        (1293.4615628489, 'Pay ${{cell("a")}}.', "Pay $1,293.46."),
        (1293.4615628489, "Pay 1293.4615628489.", "Pay 1,293.46."),
        (-130.5, 'It is ${{cell("a")}}, a loss of {{abs(cell("a"))}}.', "It is -$130.50, a loss of 130.5."),
        (MONTHS, '{{cell("a", "revenue", "January 2025"):,.1f comma}} im Januar', "5.100,5 im Januar"),
        (
            REGIONS,
            'North has {{cell("a", "North") / (cell("a", "North") + cell("a", "South")):.1%}}.',
            "North has 53.8%.",
        ),
        (
            [{"rank": 1, "class": 2, "sex": "f", "rate": 0.5}, {"rank": 2, "class": 2, "sex": "m", "rate": 0.25}],
            '{{cell("a", 2, "m", "rate")}}',
            "0.25",
        ),
        ({"n": 1, "odd": [{"payer": "Ormsby", "sum": 75}]}, 'From {{cell("a", "odd", 1, "payer")}}.', "From Ormsby."),
        ("1.10", 'Version {{cell("a")}}.', "Version 1.10."),
        (-130, 'Profit fell in March: {{cell("a")}}.', "Profit fell in March: -130."),
        (
            [{"rank": n + 1, "class": n // 2 + 1, "sex": "fm"[n % 2], "rate": n + 0.5} for n in range(4)],
            '{{cell("a", 2, "rate")}}',
            "1.5",
        ),
        (REGIONS, 'South did well. The leader has {{cell("a", "North")}}.', "South did well. The leader has 140."),
        (6.505, '{{cell("a"):.2f}}', "6.51"),
        (-130, 'Sales fell by {{cell("a")}}.', "Sales fell by 130."),
        (
            [{"region": "North", "total": 5.5}],
            '{{cell("a", "region")}} has `{{cell("a", "total"):$,.2f}}`.',
            "North has `$5.50`.",
        ),
        (5, r'Hello {{ "world" }}, $\frac{{5}}{{5}}$', r'Hello {{ "world" }}, $\frac{{5}}{{5}}$'),
        ("<b>*x*", '{{cell("a")}}', r"\<b\>\*x\*"),
        (5, 'It is {{cell("a"):.1f} }, or {cell("a")}, or { {cell("a")}}.', "It is 5.0, or 5, or 5."),
        (5, 'It is {{cell("a")} or {{cell("a")}}.', "It is 5 or 5."),
        (5, "Write `f\"{cell('A1')}\"`.", "Write `f\"{cell('A1')}\"`."),
        (5, "Dear {{name}}, write `{{1 + 1}}`.", "Dear {{name}}, write `{{1 + 1}}`."),
    ],
)
def test_code_fills_in_figures(result, reply, shown):
    bound = bind(reply, grounds(result))
    assert (bound.shown(with_marks=True), bound.faults) == (shown, [])


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ('South has {{cell("a", "North")}}.', "140 is given for South"),
        ('North has {{cell("a", "South") / (cell("a", "North") + cell("a", "South")):.0%}}.', "worked out for South"),
        ('It is {{cell("a", "West")}}.', "names no cell"),
        ('It is {{cell("a")}}.', "names several cells"),
        ('It is {{cell("a", "North") * 1.19}}.', "uses 1.19"),
        ('It is {{cell("a", "North") in all.', "cannot be calculated"),
        ('It is {{cell("a", "North") / 0}}.', "cannot be calculated"),
        ('It is {{cell("a", "North") ** 9 ** 9 ** 9}}.', "cannot be calculated"),
        ('It is {{cell("a", "North").real}}.', "cannot be calculated"),
    ],
)
def test_a_formula_is_held_to_the_results_too(reply, reason):
    assert reason in "\n".join(faults(reply, REGIONS))


def test_a_draft_shows_no_braces():
    assert as_draft('{{cell("a", "East")}} and {{cell("a", "No', grounds(REGIONS).cells) == "10 and "


@pytest.mark.parametrize(
    ("reply", "support", "basis"),
    [
        ("The rent is $1,200 [lease.pdf, p. 1].", "quoted", "The monthly rent is $1,200, and the deposit is $2,400."),
        ("Give 60 days of notice.", "quoted", "The tenant must give 60 days of written notice to leave."),
        ("The landlord repairs the roof [lease.pdf, p. 2].", "quoted", "The landlord pays for repairs to the roof."),
        (
            'Das Dach zahlt er [lease.pdf, p. 2] {{"the landlord pays for repairs"}}.',
            "quoted",
            "the landlord pays for repairs",
        ),
        ('Das Dach zahlen Sie [lease.pdf, p. 2] {{"the tenant pays for repairs"}}.', "none", ""),
        ("A year costs ${{1200 * 12}} [lease.pdf, p. 1].", "computed", "1200 × 12 = $14,400"),
        ("A year costs $14,500 [lease.pdf, p. 1].", "none", ""),
        ("The rent is $1,200 [lease.pdf, p. 2].", "none", ""),
        ("The monthly rent is $2,400 [lease.pdf, p. 1].", "none", ""),
        ("You must give 5 days of written notice to leave.", "none", ""),
        ('The monthly rent is $2,400 [lease.pdf, p. 1] {{"the deposit is $2,400"}}.', "none", ""),
        ('Cats are welcome [lease.pdf, p. 1] {{"the"}}.', "none", ""),
        ("The landlord does not pay for repairs to the roof [lease.pdf, p. 2].", "none", ""),
        ("Give 60 months of notice [lease.pdf, p. 2].", "none", ""),
        ("Give 60 days of notice [contract.pdf, p. 7].", "none", ""),
        ("The landlord repairs the roof [lease.pdf, p. 1].", "none", ""),
    ],
)
def test_a_claim_from_a_document_has_a_quotation_that_code_finds(reply, support, basis):
    bound = bind(reply, grounds(documents=[LEASE]))
    assert [(claim.support, claim.basis) for claim in bound.claims] == [(support, basis)] and "{{" not in bound.text


@pytest.mark.parametrize(
    ("reply", "supports"),
    [
        ("The Norva costs $499 [1] and the Quill $669 [2].", ["quoted", "quoted"]),
        ("It costs $669 [1].", ["none"]),
        ("The Norva costs $669 [2].", ["none"]),
        ("The Norva costs $499 [1] and the Quill $669 [2], which is $170 more.", ["quoted", "quoted", "computed"]),
    ],
)
def test_the_cited_page_must_say_it(reply, supports):
    assert [claim.support for claim in bind(reply, grounds(documents=SHOPS)).claims] == supports


@pytest.mark.parametrize(
    ("answer", "names"),
    [
        ("The busiest is **New York City**, then Oslo.", ["New York City"]),
        ("Hawaii has the most.", ["Hawaii"]),
        ("Sales rose in March. Most were in Oslo, in EUR.", []),
        ("Der Umsatz ist in Oslo am höchsten, nicht in Hawaii.", ["Hawaii"]),
        ("## Key Findings\n- **Main Cause:** `Lima` in Oslo", []),
    ],
)
def test_which_names_no_result_holds(answer, names):
    known = replace(grounds({"city": "Oslo"}), data_values=frozenset({"Oslo", "Hawaii"}))
    assert bind(answer, known).unknown_names == names


def test_a_quotation_takes_no_full_stop_away_and_a_printed_page_number_is_no_fault():
    note = Document("note.pdf", ("The landlord pays for repairs.",))
    bound = bind(
        'He pays for repairs [note.pdf, p. 41] {{"The landlord pays for repairs."}} So ask.', grounds(None, [note])
    )
    assert (bound.text, bound.faults) == ("He pays for repairs [note.pdf, p. 41]. So ask.", [])
