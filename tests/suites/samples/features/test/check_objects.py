import copy
import dataclasses
import inspect
import types
from unittest import mock

import pytest
from src.shop import *


def test_classes_are_real_types(account):
    assert isinstance(Savings(1), Account)
    assert not isinstance(account, Savings)
    assert Savings.__bases__ == (Account,)
    assert (Account.__name__, Account.__doc__, Account.opened) == ("Account", "Holds money.", 2)


def test_a_container_keeps_its_identity(account):
    account.history.append(2)
    history = account.history
    history.append(3)
    assert account.total() == 5
    assert account.history is history


def test_exceptions_are_mirrored(account):
    with pytest.raises(OverdrawnError, match="short by 5") as raised:
        account.withdraw(15)
    assert isinstance(raised.value, ValueError)
    assert raised.value.amount == 5
    with pytest.raises(FileNotFoundError) as raised:
        read("nothing.txt")
    assert raised.value.filename == "nothing.txt"
    own = KeyError("own")
    with pytest.raises(KeyError) as raised:
        apply(mock.Mock(side_effect=own))
    assert raised.value is own


def test_operators_work(account):
    assert account - 3 == Account(7) != account
    assert sorted([account, Account(1)]) == [Account(1), Account(10)]
    assert same({account: 1})[Account(10)] == 1
    assert eval(repr(account)) == copy.deepcopy(account)


def test_subclasses_of_plain_types_are_their_values():
    stack = Stack()
    stack.push(Point(1, 2))
    assert stack == [(1, 2)]
    assert isinstance(stack, list)
    assert stack[0].y == 2
    assert [colour.name for colour in Colour] == ["RED", "GREEN"]
    assert Colour(1) is Colour["RED"] is Colour.RED


def test_introspection_works():
    assert inspect.isgeneratorfunction(count_up)
    assert inspect.isgenerator(count_up(3))
    numbers = count_up(3)
    assert type(numbers) is types.GeneratorType
    assert (next(numbers), apply(next, numbers), same(numbers)) == (0, 1, numbers)
    assert list(count_up(5, step=2)) == [0, 2, 4]
    assert str(inspect.signature(count_up)) == "(limit: int, step=1)"
    assert count_up.__doc__ == "Counts."
    assert "yield from" in inspect.getsource(count_up)
    assert dataclasses.asdict(Item("tea")) == {"name": "tea", "price": 1}


def test_the_tests_own_objects_can_be_used():
    class Fake:
        balance = 4

    assert Account.__lt__(Account(3), Fake())
    printer = mock.MagicMock()
    apply(printer.show, "text")
    printer.show.assert_called_once_with("text")
