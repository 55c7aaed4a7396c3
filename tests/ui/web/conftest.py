import pytest

from tests.support.workbench import Workbench, chromium, page_of


@pytest.fixture
def serve():
    started = []
    yield lambda *options: started.append(Workbench(*options)) or started[-1]
    for workbench in started:
        workbench.client.close()


@pytest.fixture
def web(serve):
    return serve()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, web):
    with page_of(browser, web) as page:
        yield page
