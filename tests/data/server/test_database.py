"""Addresses, counts, rights and odd values, on real servers."""

import socket
import threading
from contextlib import suppress
from datetime import date, datetime

import pytest
from pyarrow import parquet
from sqlalchemy import text

from chatbot.common.cancellation import Cancellation
from chatbot.common.errors import UsageError
from chatbot.data import profile
from chatbot.data.server import DatabaseServer

pytestmark = pytest.mark.slow
MANY = "WITH RECURSIVE d (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM d WHERE n < 59) SELECT a.n FROM d a, d b"


def run(engine, *statements):
    with engine.connect() as connection:
        for statement in statements:
            connection.execute(text(statement))


def profiles(url):
    server = DatabaseServer(url, Cancellation())
    return {table.sheet: profile.describe(server.sampled(table), "", 2000) for table in server.ranked("")}


@pytest.fixture
def fetch(tmp_path):
    def rows_and_notes(url, query):
        fetched = DatabaseServer(url, Cancellation()).fetch(query, tmp_path / "task/rows.parquet", 100, 30)
        return parquet.read_table(tmp_path / "task/rows.parquet").to_pydict(), fetched.notes

    return rows_and_notes


@pytest.fixture
def is_encrypted(mysql, fetch):
    with mysql[1].connect() as connection:
        certificate = connection.scalar(text("SELECT @@ssl_cert"))

    def ask(parameters, host="127.0.0.1"):
        url = f"{mysql[0].replace('127.0.0.1', host)}?{parameters.format(certificate)}"
        DatabaseServer(url, Cancellation()).check()
        query = "SELECT variable_value AS v FROM information_schema.session_status WHERE variable_name = 'ssl_cipher'"
        return bool(fetch(url, query)[0]["v"][0])

    return ask


REQUIRED = ["ssl-mode=REQUIRED", "sslmode=require", "useSSL=true", "ssl=true", "ssl_disabled=false&requireSSL=1"]


@pytest.mark.parametrize("parameters", [*REQUIRED, "sslMode=VERIFY_IDENTITY&ssl-ca={}", "charset=utf8mb4&ssl_ca={}"])
def test_each_client_s_words_for_tls_are_understood(is_encrypted, parameters):
    assert is_encrypted(parameters)


def test_tls_is_off_only_if_nothing_asks_for_it(is_encrypted):
    assert not is_encrypted("ssl-mode=DISABLED") and is_encrypted("useSSL=false&ssl-mode=REQUIRED")


@pytest.mark.parametrize("parameters", ["ssl-mode=VERIFY_CA", "sslmode=verify-full", "tls=true", "sslaccept=strict"])
def test_a_certificate_of_no_known_authority_is_refused(is_encrypted, parameters):
    with pytest.raises(UsageError, match="certificate verify failed"):
        is_encrypted(parameters)


def test_a_certificate_s_name_is_checked_where_that_is_asked(is_encrypted):
    assert is_encrypted("ssl-mode=VERIFY_CA&ssl-ca={}", "localhost")
    with pytest.raises(UsageError, match="not valid for 'localhost'"):
        is_encrypted("ssl-mode=VERIFY_IDENTITY&ssl-ca={}", "localhost")


@pytest.mark.parametrize("parameters", REQUIRED)
def test_a_server_without_tls_is_sent_nothing(mysql, parameters):
    """The stand-in greets as the real server does, but without the flag for TLS."""
    with socket.create_connection(("127.0.0.1", mysql[1].url.port)) as real:
        greeting = bytearray(real.recv(1000))
    greeting[greeting.index(0, 5) + 15] &= ~0x08
    received = []

    def greet():
        with suppress(OSError), listener.accept()[0] as client:
            client.sendall(greeting)
            received.append(client.recv(1000))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=greet, daemon=True)).start()
        with pytest.raises(UsageError, match="SSL is required"):
            DatabaseServer(f"mysql://ann@127.0.0.1:{listener.getsockname()[1]}?{parameters}", Cancellation()).check()
        thread.join()
    assert received == [b""]


@pytest.mark.parametrize(
    ("parameters", "named"),
    [
        ("serverTimezone=UTC", "serverTimezone"),
        ("ssl-mode=REQUIERD", "REQUIERD"),
        ("charset=klingon", "klingon"),
        ("connect_timeout=soon", "soon"),
        ("ssl-ca=absent.pem", "No such file"),
    ],
)
def test_a_wrong_parameter_is_named(is_encrypted, parameters, named):
    with pytest.raises(UsageError, match=named):
        is_encrypted(parameters)


def test_postgresql_names_an_unknown_parameter(postgresql):
    with pytest.raises(UsageError, match="useSSL"):
        DatabaseServer(f"{postgresql[0]}?useSSL=true", Cancellation()).check()


def test_an_unknown_count_stays_unknown(postgresql, mysql):
    run(
        postgresql[1],
        f"CREATE TABLE fresh WITH (autovacuum_enabled = off) AS {MANY}",
        "CREATE TABLE split (n INTEGER) PARTITION BY RANGE (n)",
        "CREATE TABLE split_all PARTITION OF split DEFAULT",
        f"INSERT INTO split {MANY}",
        f"CREATE VIEW seen AS {MANY}",
        'CREATE SCHEMA "Old"',
        f'CREATE TABLE "Old".counted AS {MANY}',
        'ANALYZE "Old".counted',
    )
    run(mysql[1], f"CREATE VIEW seen AS {MANY}", f"CREATE TABLE counted ENGINE = Aria AS {MANY}")
    first, second = profiles(postgresql[0]), profiles(mysql[0])
    for unknown in (first["fresh"], first["split"], first["seen"], second["seen"]):
        assert unknown.startswith("An unknown number of rows, at least 2,000")
    run(postgresql[1], "ANALYZE split")
    for known in (first['"Old".counted'], profiles(postgresql[0])["split"], second["counted"]):
        assert known.startswith("About 3,600 rows")


@pytest.mark.parametrize("kind", ["postgresql", "mysql"])
def test_what_an_account_may_not_read_is_marked(request, kind):
    url, engine = request.getfixturevalue(kind)
    run(
        engine,
        "CREATE TABLE staff (id INTEGER PRIMARY KEY, pay INTEGER)",
        "INSERT INTO staff VALUES (1, 50)",
        "CREATE TABLE secrets (id INTEGER)",
        "CREATE VIEW ids AS SELECT id FROM staff",
        f"CREATE USER bo {'PASSWORD' if kind == 'postgresql' else 'IDENTIFIED BY'} 'pw'",
        "GRANT SELECT (id), UPDATE (pay) ON staff TO bo",
        "GRANT INSERT ON secrets TO bo",
        "GRANT SELECT ON ids TO bo",
    )
    url = f"{kind}://bo:pw@{url.partition('@')[2]}"
    found = profiles(url)
    assert found["secrets"].startswith("An unknown number of rows. This account may not read it.")
    assert found["staff"].startswith("1 row.") and "This account may not read pay." in found["staff"]
    assert found["ids"].startswith("1 row. A view.")
    assert "secrets(no right to read it)" in DatabaseServer(url, Cancellation()).outline("secrets", 1000)


def test_postgresql_s_infinity_is_missing_and_its_money_is_a_number(postgresql, fetch):
    url, engine = postgresql
    run(
        engine,
        "CREATE TABLE leases (ends DATE, seen TIMESTAMP, zoned TIMESTAMPTZ, rent MONEY)",
        "INSERT INTO leases VALUES ('infinity', '-infinity', 'infinity', -1234.5)",
        "INSERT INTO leases VALUES ('2024-03-05', '2024-03-05 06:00', '0044-03-15 BC', 0.07)",
    )
    rows, notes = fetch(url, "SELECT * FROM leases")
    assert (rows["ends"], rows["seen"]) == ([None, date(2024, 3, 5)], [None, datetime(2024, 3, 5, 6)])
    assert (rows["zoned"], rows["rent"], len(notes)) == ([None, None], [-1234.5, 0.07], 3)
    described = profiles(url)["leases"]
    assert notes[0] in described and "'rent': number, -1234.5 to 0.07" in described


def test_mysql_s_zero_dates_are_missing(mysql, fetch):
    url, engine = mysql
    run(
        engine,
        "CREATE TABLE leases (ends DATE, seen DATETIME, code VARCHAR(10))",
        "INSERT INTO leases VALUES ('0000-00-00', '0000-00-00', '0000-00-00'), ('2024-03-00', NULL, NULL)",
        "INSERT INTO leases VALUES ('2024-03-05', '2024-03-05 06:00', NULL)",
    )
    rows, notes = fetch(url, "SELECT * FROM leases")
    assert (rows["ends"], rows["seen"][0], rows["code"][0]) == ([None, None, date(2024, 3, 5)], None, "0000-00-00")
    assert notes[0] == "'ends' has 2 dates that no calendar has (0000-00-00, 2024-03-00), taken as missing."
    assert "'ends': datetime, 2024-03-05 to 2024-03-05; 2 missing" in profiles(url)["leases"]
