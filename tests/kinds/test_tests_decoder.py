"""The decoder between a student's process and a teacher's test, with both ends in this process."""

import json
from datetime import datetime

import pytest
from fuzz_decoder import StudentsEnd, fuzz, new_link, try_message
from hypothesis import example, given, settings
from hypothesis import strategies as st

from grader.sandbox.guest.objects import codec, peer

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
KEYS = st.integers() | st.text() | st.dates() | st.fractions() | st.tuples(st.integers())
PLAIN = st.recursive(
    SCALARS | KEYS | st.decimals() | st.datetimes() | st.timedeltas() | st.complex_numbers(),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)
# Long lists of these take the quick way across.
EDGES = [sign * 2**bits + step for bits in (8, 15, 31, 63) for sign in (1, -1) for step in (-1, 0)]
BYTES = st.integers(0, 255)
NUMBERS = BYTES | st.booleans() | st.sampled_from([*EDGES, 1.0])
CELLS = st.sampled_from(
    [
        *(BYTES, BYTES | st.sampled_from(EDGES), NUMBERS, st.floats(), st.none() | st.text()),
        *(st.tuples(BYTES, BYTES, BYTES), st.tuples(st.floats(), NUMBERS, st.text())),
        st.lists(BYTES, max_size=2).map(tuple),
    ]
)
ROWS = CELLS.flatmap(lambda cell: st.lists(cell, min_size=8))
TABLES = CELLS.flatmap(lambda cell: st.lists(st.lists(cell), min_size=2))


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("link").resolve()


def result(encoded, contents=(), news=()):
    return json.dumps(["result", [["tuple", list(news)], encoded], list(contents), []])


def table(numbers, lengths, packed):
    """A result with two new lists, numbered 1 and 3, and then their items."""
    return result(["tuple", [["new", 1, 4], ["new", 3, 4]]], [[numbers, lengths, packed]])


def mirror(handle, bases=()):
    names = dict.fromkeys(["__name__", "__qualname__", "__module__", "__doc__"], "Own")
    facts = names | {"operators": [], "hashable": True, "is_enum": False}
    return ["class", handle, list(bases), facts]


@settings(max_examples=120)
@given(PLAIN | ROWS | TABLES)
@example([[edge] * 8 for edge in EDGES])
@example([tuple([edge] * 8) for edge in EDGES])
@example([[1] * 8, [1, True], [0.0, -0.0] * 4, [float("nan"), float("inf")]])
@example(datetime(2026, 10, 25, 2, 30, fold=1))
def test_plain_data_crosses_with_its_exact_types(scratch, value):
    text = StudentsEnd().encode("result", (value,))
    _, (received,) = new_link(scratch, None).decode(text)
    assert repr(received) == repr(value)


@settings(max_examples=15)
@given(st.lists(st.integers()), st.lists(st.integers()))
def test_a_change_to_an_argument_reaches_the_tests_own_list(scratch, before, added):
    student = StudentsEnd()

    def deliver(text):
        _, (_, rows) = student.decode(text)
        rows[0].extend(added)
        return student.encode("result", (rows,))

    row = list(before)
    rows = [row, row]
    assert new_link(scratch, deliver).request("get", rows) is rows
    assert rows[0] is rows[1] is row
    assert row == before + added


def test_the_rows_of_an_image_cross_as_one_and_keep_their_identity(scratch):
    student = StudentsEnd()

    def deliver(text):
        _, (_, rows) = student.decode(text)
        rows[0][0] = rows[2][3] = (7, 7, 7)
        del rows[1][:]
        return student.encode("result", ([rows[2], list(rows[2])],))

    image = [[(x, y, 0) for x in range(5)] for y in range(3)]
    first, second, third = image
    same, copy = new_link(scratch, deliver).request("get", image)
    assert (first[0], second, third[2:4]) == ((7, 7, 7), [], [(2, 2, 0), (7, 7, 7)])
    assert same is third
    assert copy == third
    assert copy is not third
    assert StudentsEnd().encode("result", ([first, third],)).count('"columns"') == 1


def test_damaged_messages_end_the_test_or_give_harmless_values(scratch):
    counts = fuzz(rounds=400, seed=1, scratch=scratch)
    assert counts["accepted"] > 10
    assert counts["garbled"] > 10


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[" * 5000,
        result(["named", "builtins:eval"]),
        result(["value", "builtins:type", ["Own", ["tuple", []], None]]),
        result(mirror(0, [["named", "builtins:KeyboardInterrupt"]])),
        result(mirror(0, [["named", "builtins:type"]])),
        result(["object", 0, ["named", "builtins:list"], None]),
        result(["yours", 0]),
        result(["tuple", {"column": "P" + "00" * 8}]),
        result(["tuple", {"column": "h000000"}]),
        result(["tuple", {"column": [["named", "builtins:int"]]}]),
        result(["tuple", {"columns": ["B00", "B0000"]}]),
        result(["tuple", {"columns": ["B00"] * 17}]),
        table([1, 3], [1, 2], {"column": "B0000"}),
        table([1, 3], [3, -1], {"column": "B0000"}),
        table([1, 5], [1, 1], {"column": "B0000"}),
        table([1], [1, 1], {"column": "B0000"}),
        result(None, news=[["tuple", ["file", "../outside", ["bytes", ""]]]]),
    ],
    ids=lambda text: text[:70],
)
def test_what_no_honest_process_sends_is_garbled(scratch, text):
    assert try_message(text, scratch) == "garbled"


@pytest.mark.parametrize(
    ("module", "cap", "encoded"),
    [
        (peer, "MAX_MESSAGE", "x" * 200),
        (codec, "MAX_PARTS", ["tuple", [0] * 200]),
        (codec, "MAX_PARTS", ["tuple", {"columns": ["B" + "00" * 200]}]),
        (codec, "MAX_PARTS", ["tuple", {"column": "d" + "00" * 8 * 200}]),
        (codec, "MAX_DEPTH", json.loads('["tuple", [' * 110 + "]]" * 110)),
        (codec, "MAX_CLASSES", ["tuple", [mirror(handle) for handle in range(110)]]),
        (
            codec,
            "MAX_HANDLES",
            ["tuple", [mirror(0), *(["object", n, ["mine", 0], None] for n in range(1, 110))]],
        ),
    ],
    ids=["size", "parts", "packed-parts", "floats", "depth", "classes", "handles"],
)
def test_each_cap_holds(scratch, monkeypatch, module, cap, encoded):
    assert try_message(result(encoded), scratch) == "accepted"
    monkeypatch.setattr(module, cap, 100)
    assert try_message(result(encoded), scratch) == "too large"


def test_the_cap_on_parts_holds_for_a_table(scratch, monkeypatch):
    text = table([1, 3], [60, 60], {"column": "B" + "00" * 120})
    assert try_message(text, scratch) == "accepted"
    monkeypatch.setattr(codec, "MAX_PARTS", 100)
    assert try_message(text, scratch) == "too large"
