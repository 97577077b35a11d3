"""A made-up teacher's tests, of many styles. test_oracles.py also runs them under plain pytest."""

import asyncio
import logging
import pickle
import subprocess
import sys
import unittest

import answer
import pytest

log = []


class Doubler(answer.Shape):
    def area(self):
        return 2


def test_inheritance():
    assert Doubler().describe() == "area 2"


def test_pickling():
    assert pickle.loads(pickle.dumps(answer.Shape(3))).size == 3


def test_logging(caplog):
    with caplog.at_level(logging.INFO):
        answer.double(1)
    assert caplog.messages == ["doubling 1"]


def test_a_coroutine():
    assert asyncio.run(answer.later(2)) == 4


def test_a_fixture_from_conftest(three):
    assert answer.double(three) == 6


@pytest.mark.slow
def test_that_addopts_deselects():
    assert answer.double(1) == 3


def test_a_warning_is_an_error_by_the_settings():
    answer.double(-1)


def test_state_is_left():
    log.append(answer.double(2))


def test_state_is_found():
    assert log == [4]


def test_a_program():
    command = ["python3", "-u", "answer.py"]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert child.communicate("4\n", timeout=20)[0] == "8\n"


def test_a_program_can_be_killed():
    child = subprocess.Popen([sys.executable, "answer.py"], stdin=subprocess.PIPE)
    child.kill()
    assert child.wait() != 0


def test_a_shell():
    assert subprocess.check_output("echo 5 | python answer.py", shell=True).strip() == b"10"


@pytest.mark.parametrize("function", [answer.double, abs])
def test_a_parameter_from_the_student(function):
    assert function(0) == 0


class Ordered(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.shape = answer.Shape(1)

    def test_1(self):
        self.shape.grow()
        self.assertEqual(self.shape.size, 2)

    def test_2(self):
        self.shape.grow()
        self.assertEqual(self.shape.size, 3)

    def test_logs(self):
        with self.assertLogs(level="INFO"):
            answer.double(2)

    def test_subtests(self):
        for number in 0, 2:
            with self.subTest(number=number):
                self.assertEqual(answer.double(number), 2 * number)


class Awaiting(unittest.IsolatedAsyncioTestCase):
    async def test_awaits(self):
        self.assertEqual(await answer.later(1), 2)
