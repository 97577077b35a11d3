"""The tracer and its parser, run in this process on made-up programs."""

import io
import sys
from textwrap import dedent

import pytest

from grader import images, tracer
from grader.explain import trace
from grader.model.listing import Listing
from grader.sandbox.guest.locating import Locator
from grader.sandbox.guest.paints import Paints
from grader.sandbox.guest.traced_values import Values


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(source, test=lambda _names: None):
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO()))
        listing = Listing(dedent(source).lstrip())
        watched = trace.watched(listing, [""])
        recorder = tracer.Tracer({"s.py": 0}, watched, Values(), Paints(), images.save.__code__)
        names, usual = {"images": images, "__name__": "s"}, sys.gettrace()
        code = compile(listing.python, "s.py", "exec")
        recorder.start()
        try:
            exec(code, names)
            recorder.part += 1
            test(names)
        finally:
            recorder.save()
            sys.settrace(usual)
        return trace.parse((tmp_path / tracer.FILE).read_bytes(), listing, [""])

    return run


def at(found, line):
    return [step for step in found.steps if step.place.line == line]


def read(step, name):
    return next(access for access in step.reads if access.name == name)


def test_values_are_followed_through_objects_aliases_and_comprehensions(run):
    found = run("""
        RATE = 2
        class Card:
            def __init__(self, items):
                self.items = items
            def __repr__(self): raise SystemExit
            def total(self):
                return sum(n * RATE for n in self.items)
        prices = [1]
        card = Card(prices)
        if prices:
            prices.append(5)
        print(card.total())
    """)
    total = at(found, 7)[0]
    items = read(total, "self.items")
    assert (items.value, items.writer.place.line) == ("[1, 5]", 4)
    assert read(total, "RATE").writer.place.line == 1
    assert read(total, "self").value == "Card(items=[1, 5])"
    assert read(total, "self").writer is total.control is at(found, 12)[0]
    [change] = at(found, 11)[0].writes
    assert (change.identity, change.is_in_place) == (items.identity, True)
    assert at(found, 11)[0].control.place.line == 10
    assert at(found, 12)[0].effects == [trace.Effect("print", "12\n")]


def test_a_generator_a_written_file_and_a_return_inside_with(run):
    found = run("""
        def numbers():
            n = 1
            yield n
            yield n + 1
        def write():
            with open("out.txt", "w") as file:
                for n in numbers():
                    print(n, file=file)
                return n
        write()
    """)
    assert read(at(found, 4)[0], "n").writer.place.line == 2
    assert [step.effects for step in at(found, 8)] == [
        [trace.Effect("write", text, "out.txt")] for text in ("1\n", "2\n")
    ]
    assert at(found, 10)[0].calls[0].steps[-1].place.line == 9


def test_a_long_loop_is_folded_but_its_unusual_round_is_kept(run):
    found = run("""
        total = 0
        for n in range(20000):
            total += 1
            if n == 15000:
                total = 0
        print(total)
    """)
    assert found.is_whole
    assert len(found.steps) < 1000
    assert sum(step.folded or 1 for step in at(found, 2) if step.entered) == 20000
    decision = at(found, 5)[0].control
    assert (decision.after, decision.control.round) == ({"n": "15000"}, 15001)
    assert read(found.steps[-1], "total").writer.folded == 4999


def test_each_call_of_a_paint_helper_has_its_rectangle(run):
    found = run("""
        def paint(img, left, top, colour):
            for y in range(top, top + 20):
                for x in range(left, left + 20):
                    img[y][x] = colour
        img = [[(0, 0, 0)] * 200 for _ in range(200)]
        for n in range(100):
            paint(img, n % 10 * 20, n // 10 * 20, (0, 1, n))
        images.save(img, "out.png")
    """)
    paints = [
        (step.call.arguments["colour"], effect.rectangles)
        for step in found.steps
        for effect in step.effects
        if effect.kind == "paint" and effect.is_exact
    ]
    assert paints == [
        (f"(0, 1, {n})", [(n % 10 * 20, n // 10 * 20, 20, 20, 256 + n)]) for n in range(100)
    ]
    assert found.is_whole
    assert found.steps[-1].effects[-1].target == "out.png"


def test_the_last_of_many_calls_is_kept(run):
    source = "def f(n):\n" + "    pass\n" * 40 + "    return n\n"
    found = run(source, lambda names: [names["f"](n) for n in range(300)])
    assert (found.calls[-1].returned, found.calls[-1].is_whole) == ("299", True)


def test_deep_recursion_keeps_its_outer_calls(run):
    found = run("def f(n):\n    return n and 1 + f(n - 1)\nprint(f(200))\n")
    assert found.steps[1].calls[0].returned == "200"
    assert not found.is_whole


@pytest.mark.parametrize("notes", [b"", b"[]", b'{"calls": [], "steps": [{"call": 0}]}'])
def test_a_malformed_file_gives_no_steps(notes):
    assert trace.parse(notes, Listing("x = 1"), [""]).steps == []


@pytest.mark.parametrize(("n", "line"), [(0, 5), (1, 7), (2, 8)])
def test_a_return_inside_with_keeps_its_line_in_the_first_run(n, line):
    source = """\
        def f(n):
            with io.StringIO() as a:
                with io.StringIO() as b:
                    if n == 0:
                        return 5
                if n == 1:
                    return [n]
            return n
    """
    names = {"io": io}
    exec(compile(dedent(source), "s.py", "exec"), names)
    locator = Locator({"filenames": ["s.py"], "code": {"s.py": b""}, "provided": {}}, "")
    assert locator.call(names["f"], [n], {})[1] == (line, "")


def test_a_tuple_that_was_shown_before_is_still_cut_short_and_never_out_of_date():
    values, inner = Values(), [1]
    flat, holder = (100, 200, 300), (inner, 2)
    assert [values.format(flat), values.format(holder)] == ["(100, 200, 300)", "([1], 2)"]
    inner.append(3)
    assert values.format(holder) == "([1, 3], 2)"
    assert values.format([flat], room=4) == "[(100, 200, ...)]"
    assert values.format([flat], depth=1) == "[(...)]"
