"""A number to guess."""

from limits import HIGHEST

from grader.world import Lost, Refused, Won


class World:
    modules = ["oracle"]
    functions = ["is_below", "answer"]
    budget = 20

    def __init__(self, text):
        self.secret = int(text)
        if self.secret > HIGHEST:
            raise ValueError("the number is too high")

    def is_below(self, number):
        if not isinstance(number, int):
            raise Refused("give it a whole number")
        return self.secret < number

    def answer(self, guess):
        if guess == self.secret:
            raise Won("found it")
        raise Lost(f"answered {guess!r}", cause="too high" if guess > self.secret else "too low")

    def unfinished(self):
        raise Lost("never called answer()", cause="no answer")
