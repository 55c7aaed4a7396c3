"""Which tables join, and by which columns."""

from pathlib import Path

import pytest

from chatbot.data import relations
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Overrides

CUSTOMERS = "id,credit\n1,50\n2,70\n3,90\n"
PRODUCTS = "id,price\n1,8\n2,9\n"
ORDERS = "id,customer_id,product_id\n1,3,2\n2,3,1\n3,1,2\n4,2,2\n5,1,1\n"
BY_CUSTOMER = "orders['customer_id'] joins customers['id']"


def joins_of(**texts):
    for name, text in texts.items():
        Path(f"{name}.csv").write_text(text)
    files = FileSet.of({f"{name}.csv": Path(f"{name}.csv").resolve() for name in texts}, Overrides())
    return set(map(str, relations.joins({name: files.read(f"{name}.csv").tables[0] for name in texts})))


@pytest.mark.parametrize("name", ["id", "ID", "No.", "#"])
def test_tables_that_each_number_their_rows_join_by_what_refers_to_those_numbers(name):
    texts = {"customers": CUSTOMERS, "products": PRODUCTS, "orders": ORDERS}
    assert joins_of(**{table: text.replace("id", name, 1) for table, text in texts.items()}) == {
        f"orders['customer_id'] joins customers[{name!r}]",
        f"orders['product_id'] joins products[{name!r}]",
    }


def test_a_reference_counts_though_both_tables_have_as_many_rows():
    assert joins_of(customers=CUSTOMERS, orders="id,customer_id\n1,3\n2,3\n3,1\n") == {BY_CUSTOMER}


def test_a_table_with_a_selection_of_the_ids_of_another_joins_it():
    assert joins_of(customers=CUSTOMERS, ratings="id,stars\n1,40\n3,50\n") == {"customers['id'] joins ratings['id']"}


def test_tables_that_only_both_count_from_one_do_not_join():
    assert joins_of(customers=CUSTOMERS, products=PRODUCTS) == set()


def test_a_table_with_just_the_ids_of_another_joins_that_one_alone():
    found = joins_of(customers=CUSTOMERS, orders=ORDERS, ratings="id,stars\n3,40\n1,50\n2,60\n")
    assert found == {BY_CUSTOMER, "ratings['id'] joins customers['id']"}


def test_an_id_that_repeats_refers_to_another_table():
    found = joins_of(customers=CUSTOMERS, orders=ORDERS, calls="id,minutes\n1,40\n1,50\n3,60\n1,70\n")
    assert {BY_CUSTOMER, "calls['id'] joins customers['id']"} <= found
