"""Fuzzes the decoder that takes in what a student's process sends to a teacher's test.

    python tests/fuzz_decoder.py [--rounds 100000] [--seed 0]

Each round damages an honest message, and gives it to a new `Link`. The link must either end the
test or give only plain data, harmless classes and proxies. It must run no code, and write nothing
outside its own folder, which is a temporary one.
"""

import argparse
import collections
import datetime
import decimal
import enum
import fractions
import io
import json
import pathlib
import random
import sys
import tempfile
import uuid
import warnings
from contextlib import redirect_stderr, redirect_stdout

from grader.kinds.tests.tester.link import Link
from grader.kinds.tests.tester.setting import Setting
from grader.sandbox.guest.objects import actions, containers, mirrors, values
from grader.sandbox.guest.objects.peer import Peer

TAGS = "tuple new shared frozenset int bytes value mine yours named hashed object error class"
NAMES = "builtins:eval builtins:type builtins:KeyboardInterrupt os:getcwd this: unittest:SkipTest"
PIECES = [
    *TAGS.split(),
    *NAMES.split(),
    *("do", "raised", "file", "../outside", "conftest.py", "__class__", "__del__", "", "\0"),
    *(None, True, -1, 0, 1, 2, 3, 2**70, 0.5, float("nan"), [], {}, ["yours", 0], ["mine", 0]),
    *(["named", name] for name in NAMES.split()),
    *("B00ff", "h00", "d" + "ff" * 8, "P" + "00" * 8, "9", {"column": "B01"}, {"columns": []}),
]


class Ended(BaseException):
    """The link has ended the test. Its argument is the status."""


class StudentsEnd(Peer):
    """An honest student's end, without the sandbox around it."""

    def __init__(self, news=()):
        super().__init__(first_number=1)
        self.news = list(news)

    def perform(self, action, *args):
        return actions.ACTIONS[action](*args)

    def name_for(self, value):
        return values.safe_name(value) if isinstance(value, type) else None

    def find_named(self, name):
        return values.safe_class(name)

    def gather_news(self, kind, body):
        return self.news

    def hear_news(self, topic, *details):
        """It has no surroundings to change."""


def new_link(scratch, deliver):
    """The test's end, whose folder is `scratch`/tests."""

    def end(status, _detail):
        raise Ended(status)

    pathlib.Path(scratch, "tests").mkdir(exist_ok=True)
    empty = "teachers_files test_files shared_files own_builtins words patched_owners"
    setting = Setting(
        scratch=str(scratch),
        students_files={"answer.py": "answer.py"},
        can_fork=False,
        **dict.fromkeys(empty.split(), frozenset()),
    )
    return Link(setting, "/students-folder", deliver, end)


def honest_messages():
    """Between them, they have every form that a value can take."""

    class Own:
        def __eq__(self, other):
            return self is other

        __hash__ = object.__hash__

    class OwnError(KeyError):
        pass

    class OwnList(list):
        pass

    point = collections.namedtuple("Point", "x y")(1, 2)
    loop = []
    loop.append(loop)
    results = [
        [1, 2.5, "three", None, 2**80, b"\xff", (1, (2,)), frozenset("ab"), {1: {2}}, loop],
        [[(x, x, x) for x in range(9)], list(range(-9, 0)), list("abcdefghi"), bytearray(b"ab")],
        [[(x, 300 * y, x / 2, "a") for x in range(4)] for y in range(3)],
        [[2**20] * 5, [-1] * 3, [0.5] * 4, [1.5] * 4, [None] * 8, [2**40] * 8],
        [collections.deque([1], 2), collections.defaultdict(list, a=[]), collections.Counter("aa")],
        [fractions.Fraction(1, 3), decimal.Decimal("1.5"), range(3), 1j, uuid.UUID(int=1), int],
        [datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), pathlib.PurePosixPath("a")],
        [Own(), {Own(): Own}, OwnList([1]), point, enum.IntEnum("Size", "S M").S, lambda: 1],
    ]
    messages = [StudentsEnd().encode("result", (result,)) for result in results]
    for error in OwnError("key"), FileNotFoundError(2, "none", "a.txt"), SyntaxError("bad"):
        messages.append(StudentsEnd().encode("raised", (error, "{}")))
    news = [("file", "a/b.txt", b"text"), ("stdout", "text"), ("warning", UserWarning, "old")]
    messages.append(StudentsEnd(news).encode("result", (None,)))
    return messages


def damaged(message, messages, chance):
    """The message with a few of its parts replaced, removed or repeated, or with its text cut."""
    if chance.random() < 0.05:
        start = chance.randrange(len(message))
        return message[:start] + message[start + chance.randrange(1, 9) :]
    tree = json.loads(message)
    for _ in range(chance.randint(1, 3)):
        owner, key = chance.choice(_places(tree))
        roll = chance.random()
        if roll < 0.5:
            owner[key] = json.loads(json.dumps(chance.choice(PIECES)))
        elif roll < 0.85:
            donor, donors_key = chance.choice(_places(json.loads(chance.choice(messages))))
            owner[key] = donor[donors_key]
        elif roll < 0.93 and isinstance(owner, list):
            owner.insert(key, json.loads(json.dumps(owner[key])))
        else:
            del owner[key]
    return json.dumps(tree)


def _places(node):
    """Each list or dictionary in a JSON tree, with each of its keys."""
    places = []
    if isinstance(node, list | dict):
        for key in range(len(node)) if isinstance(node, list) else node:
            places += [(node, key), *_places(node[key])]
    return places


def require_harmless(value, seen):
    if id(value) in seen or mirrors.is_proxy(value):
        return
    seen[id(value)] = value
    cls, parts = type(value), []
    if issubclass(cls, mirrors.Mirror):
        assert not issubclass(value, KeyboardInterrupt | GeneratorExit), value
        return
    assert values.safe_name(value if issubclass(cls, type) else cls), cls
    if cls in containers.TYPES:
        keys, others = containers.read(value, cls)
        parts = keys + others
    elif cls in (tuple, frozenset):
        parts = value
    elif issubclass(cls, BaseException):
        parts = [value.args, value.__cause__, *vars(value).values()]
    for part in parts:
        require_harmless(part, seen)


def try_message(text, scratch):
    """Returns "accepted", or the status with which the test was ended."""
    link = new_link(scratch, deliver=lambda _sent: text)
    try:
        _, body = link.exchange("do", ("get",))
    except Ended as ended:
        return ended.args[0]
    require_harmless(body, {})
    return "accepted"


def fuzz(rounds, seed, scratch):
    """Counts the rounds by how they ended. A fault raises, with the message that found it."""
    chance, messages, counts = random.Random(seed), honest_messages(), collections.Counter()
    sink = io.StringIO()
    with redirect_stdout(sink), redirect_stderr(sink), warnings.catch_warnings(action="ignore"):
        assert {try_message(text, scratch) for text in messages} == {"accepted"}
        for _ in range(rounds):
            text = damaged(chance.choice(messages), messages, chance)
            try:
                counts[try_message(text, scratch)] += 1
                assert "this" not in sys.modules, "a module was imported by its name"
                assert [path.name for path in scratch.iterdir()] == ["tests"], "a file got out"
                assert not (scratch / "tests" / "conftest.py").exists(), "code was written"
            except BaseException as error:
                error.add_note(f"The message was: {text}")
                raise
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(dict(fuzz(options.rounds, options.seed, pathlib.Path(folder).resolve())))
