import collections
import datetime
import operator
import unittest
from fractions import Fraction
from pathlib import PurePosixPath

import pytest
from src import shop

AT_THE_TOP = shop.same([1, 2])


def test_plain_data_keeps_its_exact_types():
    values = [1, 1.0, True, 2**80, b"\xff", (1, [2]), {1: {2}}, frozenset("a"), 1j, range(3)]
    values += [Fraction(1, 3), datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), int]
    values += [PurePosixPath("a/b"), collections.Counter("aab"), collections.deque([1], 2)]
    for value in values:
        assert shop.same(value) == value
        assert type(shop.same(value)) is type(value)
    assert AT_THE_TOP == [1, 2]


def test_a_changed_argument_is_copied_back():
    row = [0]
    rows = [row, row]
    shop.grow(rows)
    assert rows == [[0, 2], [0, 2]]
    assert shop.same(rows) is rows
    assert rows[0] is row


@pytest.mark.parametrize(("function", "expected"), [(operator.neg, -2), (lambda x: x / 3, 0.667)])
def test_functions_are_called_back(function, expected):
    assert shop.apply(function, 2) == pytest.approx(expected, abs=0.001)


class Subtests(unittest.TestCase):
    def test_each(self):
        for number in range(3):
            with self.subTest(number=number):
                self.assertAlmostEqual(shop.same(number / 3), number / 3)
