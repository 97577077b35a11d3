import answer
import pytest


def test_typo():
    assert answer.double(2) == expcted


def test_unknown_fixture(nothing):
    pass


def test_missing_library():
    pytest.importorskip("no_such_library")


async def test_without_a_plugin():
    pass
