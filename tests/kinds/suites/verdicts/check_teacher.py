import answer
import pytest


def test_typo():
    assert answer.double(2) == expcted


def test_own_crash():
    assert 1 / 0 == answer.double(2)


def test_unknown_fixture(nothing):
    pass


def test_missing_library():
    pytest.importorskip("no_such_library")


def test_inheritance():
    class Mine(answer.Anything):
        pass
