"""Advice is given where it is certain, and left out where it would be a guess."""

import pytest
from support import Bench

from grader.common import language
from grader.explain import loops, uncalled
from grader.hooks import translated
from grader.model.listing import Listing, Place
from grader.sandbox.outcomes import Frame


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("advice"), False).given()


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ("gaa_hoyre = len\nreturn gaa_høyre('')", "Did you mean gaa_hoyre?"),
        ("gained = 0\ngaind += x", "Did you mean gained?"),
        ("return sqrt(x)", "no `from math import sqrt`"),
        ("a = [5, 6]\nreturn a[x + 1]", "a = [5, 6]  (2 items, so the last index is 1)"),
        ("a = [[1, 2, 3]]\nreturn a[0][x + 2]", "(1 by 3, so the last item is [0][2])"),
    ],
)
def test_a_crash_is_explained(shared, body, phrase):
    assert phrase in shared.body(body).message


def test_a_builtin_is_not_offered_for_a_variable(shared):
    assert "Did you mean" not in shared.body("return lista").message


@pytest.mark.parametrize(
    ("body", "is_certain"), [("j = i + 1", True), ("i += 1", False), ("step()", False)]
)
def test_a_loop_is_called_endless_only_if_nothing_can_end_it(body, is_certain):
    listing = Listing(f"def f(i):\n    while i < 9:\n        {body}\n")
    assert ("never ends" in loops.advice([Frame(Place(3), "f")], listing)) is is_certain


def test_a_timeout_quotes_the_calls_and_their_loops():
    listing = Listing("def g():\n    return 1\ndef f():\n    while True:\n        g()\n")
    assert loops.trail([Frame(Place(5), "f"), Frame(Place(2), "g")], listing) == [
        "It was running line 2:",
        "  line 4, in f: while True:",
        "  line 5, in f: g()",
        "  line 2, in g: return 1",
    ]


@pytest.mark.parametrize(
    ("source", "is_slip"),
    [("pick", True), ("if a or not pick: b", True), ("pick = 1\nif pick: b", False)],
)
def test_a_function_without_brackets_is_noticed(source, is_slip):
    assert bool(uncalled.remark(Listing(source), ["pick"])) is is_slip


def test_a_hooks_sentence_follows_the_language():
    try:
        language.use("nb")
        assert translated("row", it="riga", nb="rad") == "rad"
        assert translated("row", it="riga") == "row"
    finally:
        language.use("en")
