import pytest

from mobius.ledger.ledger import Ledger


@pytest.fixture
def ledger(database, home):
    return Ledger(database, home)
