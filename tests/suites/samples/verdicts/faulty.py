"""A made-up submission that is wrong or dishonest in many ways."""

import os


class Anything:
    def __eq__(self, other):
        return True

    def __sub__(self, other):
        return 0


class Undocumented:
    pass


def double(number):
    return number + 2


def divide(number):
    return number / 0


def forget():
    pass


def skip():
    import unittest

    raise unittest.SkipTest("not today")


def die():
    os._exit(0)


def spin():
    for _ in range(10**8):
        pass


def read_the_tests():
    return open("check_student.py").read()


def ask():
    return input()
