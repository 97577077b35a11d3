"""A made-up solution that uses a little of everything."""

import collections
import dataclasses
import enum
import json
import os
import random
import sys
import time
import warnings

LIMIT = 5
Point = collections.namedtuple("Point", "x y")


class OverdrawnError(ValueError):
    def __init__(self, amount):
        super().__init__(f"short by {amount}")
        self.amount = amount


class Account:
    """Holds money."""

    opened = 0

    def __init__(self, balance=0):
        Account.opened += 1
        self.balance = balance
        self.history = []

    def withdraw(self, amount):
        if amount > self.balance:
            raise OverdrawnError(amount - self.balance)
        self.balance -= amount

    def total(self):
        return sum(self.history)

    def __eq__(self, other):
        return self.balance == other.balance

    def __hash__(self):
        return hash(self.balance)

    def __lt__(self, other):
        return self.balance < other.balance

    def __sub__(self, amount):
        return Account(self.balance - amount)

    def __repr__(self):
        return f"Account({self.balance})"


class Savings(Account):
    pass


class Stack(list):
    def push(self, item):
        self.append(item)


class Colour(enum.Enum):
    RED = 1
    GREEN = 2


@dataclasses.dataclass
class Item:
    name: str
    price: int = 1


def same(value):
    return value


def apply(function, *args):
    return function(*args)


def grow(rows):
    rows[0].append(len(rows))


def count_up(limit: int, step=1):
    """Counts."""
    yield from range(0, limit, step)


def roll():
    return random.randint(1, 6)


def helper():
    return "real"


def use_helper():
    return helper()


def as_json(value):
    return json.dumps(value)


def read_bytes():
    return sys.stdin.buffer.readline(), sys.stdin.buffer.read()


def greet():
    print("Hello,", input("Name? "))


def read(path):
    with open(path) as file:
        return file.read()


def save(path, text):
    with open(path, "w") as file:
        file.write(text)


def surroundings():
    warnings.warn("old", DeprecationWarning, stacklevel=1)
    return os.environ.get("SHOP"), sys.argv[1:], time.time()


if __name__ == "__main__":
    print(sum(map(int, sys.stdin.read().split() + sys.argv[1:])))
    sys.exit(3)
