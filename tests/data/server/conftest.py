import pytest

from tests.support.database_servers import database_server


@pytest.fixture(scope="package")
def postgresql():
    with database_server("postgresql") as started:
        yield started


@pytest.fixture(scope="package")
def mysql():
    with database_server("mysql") as started:
        yield started
