"""The game. It runs on the grader's side, and the student's script gets stubs that call it."""

from grader.world import Lost, Refused, Won


class World:
    modules = ("oracle",)
    functions = ("is_below", "answer")
    budget = 20

    def __init__(self, text):
        self.secret = int(text)

    def is_below(self, number):
        if not isinstance(number, int):
            raise Refused("give it a whole number")
        return self.secret < number

    def answer(self, guess):
        if guess == self.secret:
            raise Won("found the number")
        if guess == self.secret + 1:
            raise Lost(f"answered {guess!r}, which is too high", cause="one too high")
        raise Lost(f"answered {guess!r}, which is not the number", cause="wrong answer")

    def unfinished(self):
        raise Lost("never called answer()", cause="no answer")
