"""Four model-written documents. Each is a title and its sections, and sets rules for one of the tables."""

import html

import docx

TRAVEL = (
    "Tessary Ltd travel and expenses policy",
    {
        "Scope": "This policy applies to all expense claims dated in 2024. It replaces the 2021 policy, under which "
        "hotels were limited to £110 a night and meals to £30.",
        "Booking": "Book trains at least 10 days ahead where you can, in standard class. Flights need the written "
        "approval of a director. Train and taxi fares are repaid in full.",
        "Hotels": "We repay up to £145 a night. The limit is the same in every city. A guest who stays with friends "
        "instead may claim a gift of up to £20.",
        "Meals": "We repay up to £42 for each meal claim. Anything above that is paid by the employee. Alcohol is "
        "never repaid.",
        "Your own car": "Business journeys in your own car are repaid at 38 pence a mile, and by bicycle at 16 pence.",
        "Making a claim": "Submit each claim within 45 days of the expense, with its receipt. Finance pays within 12 "
        "working days. Questions go to Odile Ferrant in Finance. Appeals against a refused claim are decided by "
        "Marcus Thole, the company secretary.",
    },
)
SERVICE = (
    "Support services agreement",
    {
        "1. Parties": "Helmsway Support Ltd (the Provider) runs the help desk of Tessary Ltd (the Customer) from 1 "
        "January 2024, for a first term of 36 months.",
        "2. Fees": "The Customer pays €8,400 a month. Visits on site cost a further €95 an hour.",
        "3. First response": "The Provider aims to acknowledge every ticket within 2 hours. No credit is due if it "
        "does not.",
        "4. Resolution targets": "Urgent tickets must be closed within 9 hours of being opened, High tickets within "
        "28 hours, Normal tickets within 72 hours and Low tickets within 160 hours. All hours count, including "
        "nights, weekends and holidays. A ticket is assessed only once it is closed.",
        "5. Credits": "The Provider owes a credit of €120 for each Urgent ticket that misses its target, and €45 for "
        "each High ticket that does. Other tickets earn no credit.",
        "6. Ending the agreement": "The Customer may end this agreement with 75 days' written notice. The Provider "
        "must give 150 days' notice. Customer data is deleted within 21 days of the end.",
        "7. Liability": "The liability of the Provider is limited to €250,000 a year.",
    },
)
TERMS = (
    "Quill Design: terms of payment",
    {
        "Quotes": "A quote holds for 60 days. It includes two rounds of changes. Further rounds cost £85 an hour.",
        "When to pay": "An invoice is due 35 calendar days after its date of issue. A payment on the due date is on "
        "time. Until 2022 the period was 28 days.",
        "Late payment": "An invoice that is paid after its due date incurs a single fee of 2.5% of its amount. The "
        "fee is charged when the payment arrives, and no interest is added.",
        "Large invoices": "Each invoice of more than £6,000 must be countersigned by a partner.",
        "Cancelling": "A client who cancels before work starts pays 15% of the quote. After work has started, the "
        "charge is 55% of the quote.",
        "Disputes": "Raise any dispute in writing within 18 days of receiving the invoice.",
    },
)
MINUTES = (
    "Tessary Ltd: minutes of the board meeting of 12 December 2024",
    {
        "Present": "Helena Voss (chair), Marcus Thole, Priya Anand and Tomas Reyl. Odile Ferrant sent apologies.",
        "1. Pay review": "Mr Reyl proposed a rise of 5% for everyone, which was rejected as too costly. The board "
        "agreed that from January, salaries under £40,000 rise by 4.2% and all others by 2.6%. Last year all "
        "salaries rose by 3%.",
        "2. Long service": "Everyone who was hired before 1 January 2016 gets a single payment of £750. A suggestion "
        "of £1,000 was withdrawn.",
        "3. Warehouse roof": "Three firms quoted: Arden Roofing £61,500, Skyline Works £54,200 and Parrow Builders "
        "£57,800. The lowest bidder could not start before summer, so the contract went to Parrow Builders.",
        "4. Audit": "Ms Anand will lead the search for a new auditor, and report in March.",
        "5. Next meeting": "The board next meets on 20 February 2025, in Bristol.",
    },
)


def write(path, title, sections):
    """Write a document in the format that the file's name ends with."""
    if path.suffix == ".docx":
        document = docx.Document()
        document.add_heading(title, 0)
        for heading, text in sections.items():
            document.add_heading(heading, 1)
            document.add_paragraph(text)
        document.save(str(path))
    elif path.suffix == ".html":
        body = "".join(f"<h2>{heading}</h2>\n<p>{html.escape(text)}</p>\n" for heading, text in sections.items())
        head = f'<head><meta charset="utf-8"><title>{title}</title></head>'
        path.write_text(f"<!doctype html>\n<html>{head}<body><h1>{title}</h1>\n{body}</body></html>", encoding="utf-8")
    else:
        first, second = ("# ", "## ") if path.suffix == ".md" else ("", "")
        body = "".join(f"\n{second}{heading}\n\n{text}\n" for heading, text in sections.items())
        path.write_text(f"{first}{title}\n{body}", encoding="utf-8")
