import pytest

from tests.support.memories import PROJECT, open_memory
from tests.support.repos import make_repo


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "project", PROJECT)


@pytest.fixture
def opened(database, home, repo):
    return open_memory(database, home, repo)


@pytest.fixture
def memory(opened):
    return opened[0]


@pytest.fixture
def inbox(opened):
    return opened[1]
