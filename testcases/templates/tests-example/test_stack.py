import pytest
from stack import Stack


def test_a_new_stack_is_empty():
    assert len(Stack()) == 0


def test_pop_gives_the_last_item():
    stack = Stack()
    stack.push("first")
    stack.push("last")
    assert stack.pop() == "last"


def test_pop_refuses_an_empty_stack():
    with pytest.raises(IndexError):
        Stack().pop()
