"""The replay of a failed case: its data, and the player in the feedback page."""

import gzip
import json
from base64 import b64decode
from hashlib import sha512
from io import BytesIO

import pytest
from PIL import Image
from support import Bench

from grader.explain import frames, replay
from grader.explain.moments import Moment
from grader.explain.trace import Call, Effect, Step, Trace
from grader.model.listing import Listing, Place

CASES = """
[[case]]
name = "public"
code = "doubled([1, 2])"
[[case]]
name = "secret"
code = "doubled([31337])"
hidden = true
"""
REFERENCE = "def doubled(numbers):\n    return [2 * n for n in numbers]\n"
SOURCE = """\
FACTOR = 3
def add(items, n):
    items.append(n * FACTOR)
def doubled(numbers):
    found = []
    for n in numbers:
        add(found, n)
        print("</script><b>", n)
    return found
"""


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("replay"), False).given_cases(CASES, REFERENCE)


@pytest.fixture(scope="module")
def result(bench):
    return bench.grade(SOURCE)


def parsed(data):
    return json.loads(gzip.decompress(data))


def made_up(count, effects=lambda _index: ()):
    """A trace of `count` runs of one line."""
    listing = Listing("f()\n")
    call = Call("<module>", {}, "", 0, None)
    for index in range(count):
        step = Step(call, Place(1), listing.tree().body[0], index=index)
        step.effects = list(effects(index))
        call.steps.append(step)
    return Trace(call.steps, [call]), listing


def picture_at(moments, index):
    """The picture as the player draws it."""
    image = None
    for patch in (moment.get("patch") for moment in moments[: index + 1]):
        if patch and patch["png"]:
            part = Image.open(BytesIO(b64decode(patch["png"]))).convert("RGB")
            image = image or part
            image.paste(part, (patch["x"], patch["y"]))
    return image


def test_a_change_in_a_helper_shows_under_both_names(result):
    data = parsed(result.cases[0].replay)
    appends = [moment for moment in data["moments"] if moment["line"] == 3]
    changes = [{name: value for _scope, name, value in each["variables"]} for each in appends]
    assert changes == [{"items": "[3]", "found": "[3]"}, {"items": "[3, 6]", "found": "[3, 6]"}]
    assert data["moments"][0]["variables"] == [[-1, "FACTOR", "3"]]
    assert "doubled returns [3, 6]" in data["moments"][-1]["event"]


def test_a_generator_a_one_line_function_and_del_are_told_truly(bench):
    source = (
        "def each(ns):\n    for n in ns:\n        yield n\n"
        "def same(n): return n\n"
        "def doubled(ns):\n    found = list(each(ns))\n    del ns\n    return same(found)\n"
    )
    moments = parsed(bench.case(source, "public").replay)["moments"]
    events = [moment["event"] for moment in moments]
    assert events[0] == "doubled([1, 2]) is called"
    assert not [event for event in events if "each returns 1" in event or "round 1" in event]
    assert "same returns [1, 2]" in events[-2]
    assert [0, "ns", "(deleted)"] in next(it["variables"] for it in moments if it["line"] == 7)


REBINDING = """\
def doubled(ns):
    big = gone = inline = math = helper = second = error = kept = 1
    big = 10**5000; second = 2
    try:
        ns[9]
    except IndexError as error:
        pass
    del (gone,)
    if ns: del inline
    import math
    def helper(): pass
    ns = [kept for kept in ns]
    return ns
"""


def test_a_variable_that_is_gone_or_cannot_be_shown_loses_its_old_value(bench):
    moments = parsed(bench.case(REBINDING, "public").replay)["moments"]
    last = {name: value for it in moments for _scope, name, value in it.get("variables", [])}
    assert last == {
        **dict.fromkeys(["big", "math", "helper", "second", "error"], "…"),
        **dict.fromkeys(["gone", "inline"], "(deleted)"),
        "kept": "1",
        "ns": "[1, 2]",
    }


def test_an_import_that_ran_is_a_step(bench):
    source = "import math\ndef doubled(ns):\n    from math import pi\n    return ns\n"
    moments = parsed(bench.case(source, "public").replay)["moments"]
    assert [moment["line"] for moment in moments] == [1, 2, 3, 4]


def test_a_test_is_replayed_in_the_state_that_earlier_tests_left(tmp_path):
    tests = """
        from answer import note
        def test_first():
            note()
        def test_second():
            assert note() == 1
    """
    source = "seen = []\ndef note():\n    seen.append(0)\n    count = len(seen)\n    return 0\n"
    case = Bench(tmp_path, False).given_tests(tests).grade(source).cases[1]
    assert [0, "count", "2"] in parsed(case.replay)["moments"][2]["variables"]


def test_a_hidden_case_is_in_no_replay(result):
    assert not result.cases[1].replay
    assert b"31337" not in gzip.decompress(result.cases[0].replay)


def test_a_long_run_keeps_the_steps_around_the_start():
    def noise(index):
        return [Effect("print", sha512(b"%d" % index).hexdigest())]

    trace, listing = made_up(3000, noise)
    built = replay.build(trace, 2000, listing)
    data = parsed(built)
    assert len(built) <= replay.MAX_BYTES
    assert 0 < data["start"] < len(data["moments"]) - 1
    assert data["moments"][data["start"]]["output"] == noise(2000)[0].text
    assert data["output"].endswith(noise(data["skipped"] - 1)[0].text)
    assert "only steps" in data["remark"]


def test_an_image_grows_as_it_is_painted():
    def paint(index):
        rectangle = (index, 0, 1, 1, 0x123456) if index else (0, 0, 3, 2, 0xFFFFFF)
        return [Effect("paint", identity=1, rectangles=[rectangle], size=(3, 2))]

    trace, listing = made_up(3, paint)
    moments = parsed(replay.build(trace, None, listing))["moments"]
    rows = [[picture_at(moments, at).getpixel((x, 0)) for x in range(3)] for at in range(3)]
    white, blue = (255, 255, 255), (0x12, 0x34, 0x56)
    assert rows == [[white, white, white], [white, blue, white], [white, blue, blue]]


def test_a_world_draws_few_frames_and_says_which_go_out_of_date(monkeypatch):
    monkeypatch.setattr(frames, "_WORLD_PIXELS", 4)
    trace, _listing = made_up(20, lambda _index: [Effect("world", "move()")])
    moments = [Moment(step.call, step.place, step, {}) for step in trace.steps]
    world = (lambda calls=calls: Image.new("L", (1, 1), calls) for calls in range(21))
    drawn = frames.of_world(moments, world, start=9)
    found = [(index, image.getpixel((0, 0))[0], is_lasting) for index, image, is_lasting in drawn]
    assert found == [(0, 1, False), (8, 9, True), (9, 10, False), (19, 20, True)]


def test_a_frame_keeps_colours_that_are_nearly_the_same():
    image = Image.frombytes("RGB", (3, 1), bytes([255, 0, 8, 255, 0, 9, 0, 0, 0]))
    patch = frames.patches([(0, image, True)], range(1))[0]
    assert Image.open(BytesIO(patch.png)).convert("RGB").tobytes() == image.tobytes()
