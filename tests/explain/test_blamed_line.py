"""A failure's line is the one that its message blames."""

from grader.explain import crashes, failures
from grader.model.limits import Limits
from grader.model.listing import Listing, Place
from grader.sandbox.outcomes import Frame, Raised, Stop


def test_a_timeout_points_at_the_while_loop():
    listing = Listing("def g():\n    return 1\ndef f():\n    while True:\n        g()\n")
    stack = [Frame(Place(5), "f"), Frame(Place(2), "g")]
    assert failures.explain(Stop.TIME, listing, Limits(), stack).place == Place(4)


def test_a_crash_on_import_points_at_the_call_that_was_left_in():
    listing = Listing("def f(name):\n    open(name)\nf('mine.txt')\n")
    frames = Frame(Place(3), "<module>"), Frame(Place(2), "f")
    error = Raised("FileNotFoundError", "mine.txt", frames, depth=2, importing=True)
    assert crashes.explain(error, listing).place == Place(3)
