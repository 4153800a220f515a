import pytest

from tests.hooks.sessions import end, keepers


@pytest.fixture(autouse=True)
def no_keeper_outlives_a_test(home):
    yield
    end(keepers(home))
    for log in home.glob("live/seats/*/log"):
        print(log.read_text())
