"""Workloads in which a script plays against a world. Under pytest, both are in one process."""

from workloads.model import Workload

_WORLD = """\
class World:
    modules = ["oracle"]
    functions = ["is_below", "answer"]
    budget = 100_000

    def __init__(self, text):
        self.secret = int(text)

    def is_below(self, number):
        return self.secret < number

    def answer(self, guess):
        if guess == self.secret:
            raise Won("found it")
        raise Lost("wrong answer")

    def unfinished(self):
        raise Lost("no answer")
"""
_SCRIPT = """\
from oracle import answer, is_below

guess = 0
while not is_below(guess + 1):
    guess += 1
answer(guess)
"""
_TEST = """\
import runpy
import sys

import pytest


class Won(Exception):
    pass


class Lost(Exception):
    pass


{world}

@pytest.mark.parametrize("secret", {secrets})
def test_game(secret):
    sys.modules["oracle"] = World(secret)
    with pytest.raises(Won):
        runpy.run_path("guess.py", run_name="__main__")
"""


def games(count: int, calls: int) -> Workload:
    secrets = range(calls - count // 2, calls + count - count // 2)
    settings = 'file = "guess.py"\nworld = "world.py"\nreference = "solution.py"\n'
    settings += "".join(f'[[case]]\nname = "n{n}"\ninput = "{n}.txt"\n' for n in secrets)
    files = {
        "assignment.toml": settings,
        "world.py": "from grader.world import Lost, Won\n\n\n" + _WORLD,
        "solution.py": _SCRIPT,
    }
    return Workload(
        f"{count} games in a world, each of about {calls:,} calls",
        files | {f"{n}.txt": str(n) for n in secrets},
        {"guess.py": _SCRIPT},
        lambda _assignment: {"test_guess.py": _TEST.format(world=_WORLD, secrets=secrets)},
    )
