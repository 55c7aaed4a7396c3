"""Totals are found by arithmetic, and a coincidence costs no row."""

import random
from pathlib import Path

import pytest
from openpyxl.styles import Alignment, Font

from chatbot.data.readers import delimited
from chatbot.data.readers.base import Overrides
from chatbot.data.readers.files import read_file
from tests.support.files import load, rows_of, saved, workbook
from tests.support.grids import as_csv, as_xls


def read(text):
    """The table's rows, and its doubts. In the text, a bar ends a row."""
    name = saved("t.csv", text.replace("|", "\n") + "\n")
    return rows_of(load(name)), doubts_of(name)


def doubts_of(name):
    return [note for note in read_file(Path(name), Overrides()).tables[0].notes if note.is_doubt]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("k,n|a,1|b,2|Total,3", [1, 2]),
        ("k,n|Totals,600|a,300|b,200|c,100", [300, 200, 100]),
        ("k,n|,600|a,300|b,200|c,100", [300, 200, 100]),
        ("k,n|a,317|b,208|c,154|Iomlán,679", [317, 208, 154]),
        ("k,n|a,10|b,20|合計,30", [10, 20]),
        ("k,n|East,567|a,412|b,155|North,333|a,333|West,1558|a,640|b,918", [412, 155, 333, 640, 918]),
        ("k,n|a,71|b,88|c,64|d,93|Average,79|Std dev,13.74", [71, 88, 64, 93]),
        ("k,n|East,5512|a,3100|b,2412|West,4521|a,3510|b,1011|Grand Total,10033", [3100, 2412, 3510, 1011]),
        ("r,k,n|East,a,412|,b,155|East Total,,567|West,a,333|West Total,,333|Grand Total,,900", [412, 155, 333]),
        ("k,year,n|a,2020,281|a,2021,306|b,2020,303|b,2021,337|Total,2020,584|Total,2021,643", [281, 306, 303, 337]),
        ("k,year,n|All,2020,584|All,2021,643|a,2020,281|a,2021,306|b,2020,303|b,2021,337", [281, 306, 303, 337]),
        ("year,n|2021,10|2022,20|2023,5|Total,35", [10, 20, 5]),
        ("k,n|a,33.3|b,33.3|c,33.3|Total,100.0", [33.3, 33.3, 33.3]),
        ("k,rate,n|a,0.5,10|b,0.7,20|Total,0.63,30", [10, 20]),
        ("k,n|a,50|b,-20|c,15|Total,45", [50, -20, 15]),
        ("k,n|a,10|b,20|Total,30|c,5|Total,5|Grand total,35", [10, 20, 5]),
        ("k,n|a,10|b,20|c,33|Total,63|Average,21|Max,33", [10, 20, 33]),
        ("year,sex,n|2020,All,531|2020,f,270|2020,m,261|2021,All,548|2021,f,281|2021,m,267", [270, 261, 281, 267]),
        ("k,n|World,1109|Asia,642|Laos,417|Iraq,225|Europe,467|Malta,88|Spain,301|Italy,78", [417, 225, 88, 301, 78]),
    ],
)
def test_a_row_that_is_the_sum_of_those_beside_it_is_no_data(text, kept):
    (names, *rows), doubts = read(text)
    assert ([row[names.index("n")] for row in rows], doubts) == (kept, [])


@pytest.mark.parametrize(
    "text",
    [
        "k,n|a,1|b,2|c,3",
        "k,n|North,100|South,60|East,40",
        "k,n|a,10|b,20|c,30|d,60",
        "k,n|a,50|b,20|c,18|d,12",
        "k,n|a,120|b,233|c,353",
        "k,n|a,1|b,1|c,2|d,3|e,5|f,8|g,13|h,21|i,34",
        "k,n|a,1|b,2|c,4|d,8|e,16|f,32",
        "film,n|Alien,8|Heat,7|Total Recall,7|Up,9",
        "firm,n|Acme,1|Bolt,2|Total,9",
        "part,code,n|Axle,A1,2|  Shaft,P1,1|  Gear,P2,1|Bolt,P3,8",
        "who,n|Ann Lee,|Bo Ray,71|Cy Fox,82|Ed Poe,|Flo Kay,93|Gus Day,67",
        "who,n|Ann,4|Bo,9|Max,9",
        "day,k,n|2024-01-02,bill,317.5|2024-01-09,bill,208.25|2024-01-20,bill,154.1|2024-02-01,paid,679.85",
    ],
)
def test_a_coincidence_costs_no_row(text):
    assert len(read(text)[0]) == text.count("|") + 1


def test_tables_of_random_records_seldom_lose_a_row_and_never_in_silence():
    rng, lost = random.Random(2), 0
    for _ in range(400):
        most, size = rng.choice([5, 20, 100, 1000]), rng.randint(3, 12)
        rows = [f"k{n},{rng.choice(['x', 'y', ''])},{rng.randint(1, most)}" for n in range(size)]
        found, doubts = read("|".join(["k,kind,n", *rows]))
        lost += len(found) <= size
        assert len(found) > size or doubts, rows
    assert lost <= 2


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("k,n|a,11|b,23|Total for Acme,34|c,47|d,52|Total for Bolt,99", ["Acme", "Acme", "Bolt", "Bolt"]),
        ("k,n|a,117|b,238|Iomlán Acme,355|c,471|d,522|Iomlán Bolt,993", ["Acme", "Acme", "Bolt", "Bolt"]),
        ("k,n|North Cape,30|  a,10|  b,20|South Cape,9|  c,9", ["North Cape", "North Cape", "South Cape"]),
        ("k,n|Fruit,|a,10|b,20|Total,30|Veg,|c,5|d,7|Total,12", ["Fruit", "Fruit", "Veg", "Veg"]),
    ],
)
def test_a_label_that_names_a_group_becomes_a_column(text, groups):
    (names, *rows), doubts = read(text)
    assert (names, [row[2] for row in rows], doubts) == (["k", "n", "group"], groups, [])


def test_groups_within_groups_get_a_column_each():
    rows = [["place", "n"], ["Europe", 70], ["Spain", 30], ["Vigo", 10], ["Lugo", 20], ["Italy", 40], ["Pisa", 40]]
    rows += [["Asia", 9], ["Laos", 9], ["Pakse", 4], ["Xam", 5], ["Grand Total", 79]]
    levels = [0, 0, 1, 2, 2, 1, 2, 0, 1, 2, 2, 0]

    def indent(sheet):
        for number, level in enumerate(levels, 1):
            sheet.cell(number, 1).alignment = Alignment(indent=level)

    xls = as_xls(rows, lambda number: f"align: indent {levels[number]}")
    for name in (saved("t.xlsx", workbook(indent, t=rows)), saved("t.xls", xls)):
        assert rows_of(load(name))[1:] == [
            ["Vigo", 10, "Europe", "Spain"],
            ["Lugo", 20, "Europe", "Spain"],
            ["Pisa", 40, "Europe", "Italy"],
            ["Pakse", 4, "Asia", "Laos"],
            ["Xam", 5, "Asia", "Laos"],
        ]


def test_bold_type_marks_a_total():
    def embolden(sheet):
        for cell in sheet[5]:
            cell.font = Font(bold=True)

    name = saved("t.xlsx", workbook(embolden, t=[["k", "n"], ["a", 10], ["b", 20], ["c", 30], ["Shop", 60]]))
    assert (list(load(name).n), doubts_of(name)) == ([10, 20, 30], [])


def test_the_totals_stay_within_reach():
    read("k,n|a,10|b,20|Total,30")
    assert rows_of(load("t.csv", part="totals")) == [["k", "n"], ["Total", 30]]


def test_a_total_that_differs_from_our_sum_is_told():
    rows, doubts = read("k,note,n|a,x,400|b,y,375|Total,,780")
    told = "The file's own total of 'n' in row 4 is 780, but its rows add up to 775."
    assert (len(rows), [note.text for note in doubts]) == (3, [told])


def test_so_is_one_column_that_differs_beside_one_that_adds_up():
    (doubt,) = read("k,m,n|a,1,400|b,2,375|c,4,10|Total,7,795")[1]
    assert (doubt.column, "795" in doubt.text and "785" in doubt.text) == ("n", True)


@pytest.mark.parametrize("place", [0, 4000])
def test_a_large_file_s_total_is_found_too(monkeypatch, place):
    monkeypatch.setattr(delimited, "SMALLEST_IN_BULK", 0)
    rng = random.Random(1)
    rows = [[f"k{number}", rng.randrange(1000)] for number in range(4000)]
    total = sum(n for _, n in rows)
    rows.insert(place, ["Iomlán", total])
    assert load(saved("t.csv", as_csv([["k", "n"], *rows]))).n.sum() == total


def test_labels_that_begin_again_in_each_group_show_that_its_name_is_written_once():
    rows, doubts = read("region,kind,n|North,tea,5|,jam,7|South,tea,1|,jam,9")
    assert ([row[0] for row in rows[1:]], doubts) == (["North", "North", "South", "South"], [])


def test_a_few_missing_names_are_not_filled_in():
    rows, doubts = read("who,town,n|Ann,Oslo,5|,Bern,7|Bo,Rome,1|Cy,Graz,9|Di,Linz,4")
    assert (rows[2][0], doubts) == (None, [])


def test_a_record_without_values_is_no_heading():
    assert len(read("who,n|Ann,5|Bo,|Cy,7|Di,|Ed,3")[0]) == 6


def test_a_category_named_total_whose_rows_stand_together_stays():
    rows = [[sex, year, year % 97] for sex in ("Total", "Male", "Female") for year in range(3000)]
    assert len(load(saved("t.csv", as_csv([["sex", "id", "n"], *rows])))) == 9000


@pytest.mark.parametrize("has_dates", [False, True])
def test_so_does_one_whose_rows_are_scattered(has_dates):
    rng = random.Random(4)
    for size in (20, 60, 400):
        kinds = [rng.choice(["Total", "Partial", "Partial", "Annular"]) for _ in range(size)]
        rows = [
            [f"{1600 + n}-03-04" if has_dates else f"e{n}", kind, rng.randint(1, 9)] for n, kind in enumerate(kinds)
        ]
        name = saved("t.csv", as_csv([["when", "kind", "minutes"], *rows]))
        assert (len(load(name)), doubts_of(name)) == (size, [])


@pytest.mark.parametrize(
    "text",
    ["status,Count of ID|Open,31|Shut,24|Grand Total,55", "day,hours|Mon,18:30|Tue,8:15|Total,26:45"],
)
def test_counts_of_ids_and_durations_have_totals_too(text):
    assert len(read(text)[0]) == 3


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("k,n|a,850|b,2090|Subtotal,2940|Tax,235|Total,3175|Paid,1000|Due,2175", ["a", "b", "Tax"]),
        ("k,n|England,5230|  a,1210|  b,x|  c,1520|  d,1900", ["a", "b", "c", "d"]),
    ],
)
def test_what_is_only_likely_to_be_no_data_is_a_choice(text, kept):
    (_, *rows), doubts = read(text)
    assert ([row[0] for row in rows], any(note.choice for note in doubts)) == (kept, True)


def test_a_heading_ends_at_its_own_total():
    text = "k,n|ASSETS,|Current,|a,12450|b,8320|Total current,20770|TOTAL ASSETS,20770|DEBTS,|c,5210|d,3000"
    assert [row[2] for row in read(f"{text}|Total debts,8210")[0][1:]] == ["ASSETS", "ASSETS", "DEBTS", "DEBTS"]
