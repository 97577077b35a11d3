import pytest
from src.shop import Account


@pytest.fixture
def account():
    return Account(10)
