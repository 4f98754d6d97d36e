import pytest

from support.http import as_operator


@pytest.fixture
def http(daemon):
    with as_operator(daemon) as client:
        yield client
