"""A made-up right submission."""

import logging


class Shape:
    def __init__(self, size=0):
        self.size = size

    def grow(self):
        self.size += 1

    def describe(self):
        return f"area {self.area()}"


def double(number):
    logging.info("doubling %s", number)
    return 2 * number


async def later(number):
    return double(number)


if __name__ == "__main__":
    print(double(int(input())))
