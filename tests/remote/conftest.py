import pytest

from tests.support.servers import served


@pytest.fixture
def server(mobius):
    with served(mobius) as running:
        yield running
