"""Whatever a submission sends back or leaves behind gets a verdict, and harms nothing."""

import struct
import sys
import tracemalloc
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import numbered_cases

from grader.common import pixels
from grader.compare import value as value_comparator
from grader.compare.base import Context
from grader.compare.matching import Matcher
from grader.model import values
from grader.model.assignment import Comparison
from grader.model.observed import Output
from grader.sandbox import wire
from grader.sandbox.guest import plain
from grader.sandbox.guest.channel import frame, pack

FLAT = 16 << 20


def peak_memory(action):
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return 'x' * 10**8", "too large"),
        ("return [0] * 10**7", "too large"),
        ("a = [0] * 10\nfor _ in range(9): a = [a] * 10\nreturn a", "too large"),
        ("return 1 << 10**8", "too large"),
        ("return 1 << 10**5", "100,001 bits"),
        ("a = []\na.append(a)\nreturn a", "contains itself"),
        ("a = []\nfor _ in range(10**5): a = [a]\nreturn a", "nested far too deeply"),
        ("return (n for n in range(9))", "type generator"),
    ],
)
def test_an_unusable_result_is_wrong(bench, body, words):
    bench.given()
    case, peak = peak_memory(lambda: bench.body(body))
    assert case.verdict == "wrong"
    assert words in case.message
    assert peak < FLAT


@pytest.mark.parametrize(
    "junk",
    [
        b"junk" * 5000,
        b"\xff\xff\xff\xff[",
        frame(b"[" * 100_000),
        pack("failed", "blame the grader"),
        pack("started", 1e9, {}),
        pack("reply", ""),
    ],
    ids=range(6),
)
def test_junk_on_every_descriptor_spoils_only_its_own_case(any_bench, junk):
    source = f"""
        import os
        def f(x):
            for descriptor in range(64) if x == 0 else ():
                try: os.write(descriptor, {junk!r})
                except OSError: pass
            return x
    """
    cases = any_bench.given(cases=numbered_cases(2)).grade(source).cases
    assert [case.verdict for case in cases] == ["crashed", "passed"]


def test_closing_every_descriptor_is_a_crash(any_bench):
    assert any_bench.body("import os\nos.closerange(0, 64)\nreturn x").verdict == "crashed"


def test_a_flood_of_output_leaves_memory_flat(bench):
    bench.given()
    body = "import os\nfor _ in range(1500): os.write(1, bytes(1 << 16))\nreturn x"
    case, peak = peak_memory(lambda: bench.body(body))
    assert case.passed
    assert peak < FLAT


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (b"#" * 50_000_000, "too large"),
        ("x = " + "(" * 100_000 + ")" * 100_000, "nested"),
        ("x = " + "-" * 100_000 + "1", "nested"),
        ("x = 1" + " + y" * 100_000, "nested"),
    ],
    ids=range(4),
)
def test_a_source_that_breaks_the_parser_is_invalid(bench, source, words):
    bench.given("[rules]\nimports = []")
    case = bench.case(source)
    assert case.verdict == "invalid"
    assert words in case.message


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")
@pytest.mark.parametrize(
    "make", ["os.symlink(a, b)", "os.link(a, b)", "os.mkfifo(b)", "os.mkdir(b)"]
)
def test_an_output_must_be_an_ordinary_file(any_bench, make):
    case = any_bench.given_an_image().body(f"import os\ntry: {make}\nexcept OSError: pass", "a, b")
    assert case.verdict == "wrong"
    assert "not an ordinary file" in case.message or "is missing" in case.message


@pytest.mark.parametrize(
    ("side", "words"), [(100_000, "got 100000 x 100000"), (None, "pixels differ")]
)
def test_a_decompression_bomb_is_not_unpacked(bench, side, words):
    header = struct.pack(">IIBBBBB", side or 6, side or 4, 8, 2, 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(bytes(100 << 20)), b"IEND"
    bomb = pixels.SIGNATURE + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )
    bench.given_an_image()
    case, peak = peak_memory(lambda: bench.body(f"open(b, 'wb').write({bomb!r})", "a, b"))
    assert words in case.message
    assert peak < FLAT


keys = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.binary(),
    lambda inner: st.tuples(inner, inner) | st.frozensets(inner),
    max_leaves=5,
)
plain_data = st.recursive(
    keys | st.floats() | st.complex_numbers(),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.sets(keys) | st.dictionaries(keys, inner),
    max_leaves=12,
)
WORDS = "started failed unsendable missing raised violation prompted recursed"
TAGS = "tuple set frozenset dict int float complex bytes object like library"
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("imports"),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(TAGS.split()), inner)
    ),
    max_leaves=8,
)
near_misses = st.builds(
    lambda word, rest: pack(word, *rest),
    st.sampled_from(WORDS.split()),
    st.lists(any_json, max_size=5),
)


@given(plain_data, st.integers(1, 50))
def test_plain_data_arrives_with_its_types_however_the_stream_is_cut(value, size):
    stream, reader = pack("reply", plain.encode(value)) * 2, wire.Reader(1 << 20)
    messages = [
        m for at in range(0, len(stream), size) for m in reader.feed(stream[at : at + size])
    ]
    arrived = [values.decode(reply.content) for reply in messages]
    assert [Matcher(Comparison()).first_mismatch(value, each) for each in arrived] == [None, None]


@given(st.lists(st.binary() | st.binary().map(frame) | near_misses, max_size=3))
def test_the_reader_gives_messages_or_a_wire_error_and_nothing_else(pieces):
    try:
        found = list(wire.Reader(1000).feed(b"".join(pieces)))
    except wire.WireError:
        found = []
    assert all(isinstance(message, wire.Message) for message in found)


@pytest.mark.parametrize(
    "message",
    [
        ("slept", -1.0),
        ("slept", float("nan")),
        ("serializing", float("inf")),
        ("\ud800",),
        ("reply", 1, "and more"),
        ("unsendable", "x" * 601),
        ("prompted", "something else", [1, ""]),
        ("raised", {"type": "E", "text": "", "depth": True}),
        ("raised", {"type": "E", "text": "", "frames": [[[1, ""], "f"]] * 101}),
    ],
    ids=range(9),
)
def test_a_message_outside_its_schema_is_refused(message):
    with pytest.raises(wire.WireError):
        list(wire.Reader(1 << 20).feed(pack(*message)))


@pytest.mark.parametrize("place", [[1, "other.py"], [-1, ""], [10**30, ""]])
def test_a_place_outside_the_submission_is_refused(place):
    with pytest.raises(wire.WireError):
        wire.raised({"type": "E", "text": "", "frames": [[place, "f"]]}, [""])


def test_an_exception_may_hold_a_lone_surrogate():
    [crashed] = wire.Reader(1000).feed(pack("raised", {"type": "E", "text": "\ud800"}))
    assert crashed.raised.text == "\ud800"


@given(any_json)
def test_any_value_that_is_accepted_can_be_compared(encoded):
    try:
        values.decode(encoded)
    except ValueError:
        return
    outputs = Output("value", [{"object": "Thing"}]), Output("value", encoded)
    assert value_comparator.compare(*outputs, Context()).message


def test_keys_that_were_made_to_collide_are_refused():
    with pytest.raises(ValueError, match="one hash"):
        values.decode({"set": [n * sys.hash_info.modulus for n in range(1000)]})


flat = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
rows = st.lists(flat, max_size=3)


@given(st.lists(flat | rows | rows.map(tuple), min_size=1, max_size=2))
def test_a_long_list_is_encoded_and_decoded_as_its_items_are(items):
    encoded = plain.encode(items * 40)
    assert repr(encoded) == repr([plain.encode(item) for item in items] * 40)
    assert repr(values.decode(encoded)) == repr(items * 40)


def test_rows_that_are_one_list_are_refused_before_they_are_flattened():
    with pytest.raises(plain.UnsendableError, match="too large"):
        plain.encode([[0] * 100_000] * 100_000, 1 << 20)
