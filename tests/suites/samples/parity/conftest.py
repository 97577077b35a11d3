import pytest


def pytest_addoption(parser):
    parser.addoption("--three", type=int, default=0)


@pytest.fixture
def three(request):
    return request.config.getoption("--three")
