"""A script that repeats itself is answered from its cycle, and nothing that it is told shows it."""

import pytest
from support import Bench, recorded, write

from grader.kinds import game
from grader.kinds.cycles import CycleFinder

WORLD = """
from grader.world import Lost, Won

class World:
    modules = ["door"]
    functions = ["is_open", "knock", "leave"]
    budget = 6000

    def __init__(self, text):
        self.needed, self.knocks = int(text), 0

    def is_open(self):
        return self.knocks >= self.needed

    def knock(self, times=1):
        self.knocks += times
        print("knock")
        if self.knocks > self.needed + 10:
            raise Lost("broke the door")

    def leave(self):
        if self.knocks == self.needed:
            raise Won("left")

    def unfinished(self):
        raise Lost("stayed")

    def describe(self):
        return f"after {self.knocks} knocks"
"""
PATIENT = "while not is_open():\n    knock()\nleave()"


@pytest.fixture(scope="module")
def door(tmp_path_factory):
    folder = tmp_path_factory.mktemp("door")
    settings = 'file = "answer.py"\nworld = "world.py"\nreference = "solution.py"\n'
    settings += 'limits.seconds = 0.5\n[[case]]\nname = "only"\ninput = "knocks.txt"\n'
    files = {"assignment.toml": settings, "world.py": WORLD, "knocks.txt": "1200"}
    files["solution.py"] = f"from door import *\n{PATIENT}"
    return Bench(folder, portable=False).using(recorded(write(folder / "a", files)))


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        (PATIENT, "passed"),
        ("for _ in range(1200):\n    knock()\nleave()", "passed"),
        ("while True:\n    is_open()\n    leave()", "timeout"),
        ("while True:\n    knock()", "wrong"),
        ("for _ in range(1100):\n    knock()", "wrong"),
        ("for _ in range(1100):\n    knock(1)\nknock(True)\n1 / 0", "crashed"),
    ],
)
def test_the_result_is_that_of_a_round_trip_for_each_call(door, monkeypatch, script, verdict):
    source = f"from door import *\n{script}"
    predicted = door.case(source)
    monkeypatch.setattr(CycleFinder, "find", lambda _self: [])
    plain = door.case(source)
    assert predicted.verdict == verdict
    assert (predicted.message, predicted.output) == (plain.message, plain.output)


def test_a_timeout_is_told_only_of_the_calls_that_were_made(door):
    source = "from door import *\nfor _ in range(1100):\n    knock()\nsum(range(10**9))"
    case = door.case(source)
    assert (case.verdict, case.message.splitlines()[-1]) == ("timeout", "after 1100 knocks")


def test_an_endless_loop_needs_few_round_trips(door, monkeypatch):
    trips = []
    answer = game.Game.answer

    def counting(self, question):
        trips.append(self._is_traced)
        return answer(self, question)

    monkeypatch.setattr(game.Game, "answer", counting)
    assert "6,000 calls" in door.case("from door import *\nwhile True:\n    leave()").message
    assert trips.count(False) < 1100


@pytest.mark.parametrize("period", [1, 7, 333])
def test_the_shortest_period_is_found(period):
    finder = CycleFinder()
    exchanges = [(b"%d" % (number % period), b"") for number in range(1000 + period)]
    for exchange in exchanges[:1000]:
        finder.add(exchange)
    assert finder.find() == exchanges[1000:]
