import pytest

from tests.fakes import repository


@pytest.fixture
def git(fox):
    return repository(fox)
