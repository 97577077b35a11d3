"""Values, images, text and JSON: what counts as the same, and how a difference is worded."""

from decimal import Decimal
from io import BytesIO

import png as pypng
import pytest
from PIL import Image
from support import png

from grader import compare
from grader.compare.base import Context
from grader.compare.matching import Matcher
from grader.compare.value import describe
from grader.model.assignment import Comparison
from grader.model.observed import Output
from grader.model.values import Opaque

COMPASS = "north", "south", "east", "west"
RIGHT = [(), (20, 0, 0), (39, 16, 40), ()]


@pytest.mark.parametrize(
    ("got", "message"),
    [
        ([(), (20, 0, 0), (114, 15, 114), ()], "east: expected (39, 16, 40), got (114, 15, 114)"),
        ([[], *RIGHT[1:]], "north: wrong type: expected the tuple (), got the list []"),
        (
            [(), (20, 0, False), *RIGHT[2:]],
            "at [2]: wrong type: expected the int 0, got the bool False",
        ),
        (
            [(), (20, 0), *RIGHT[2:]],
            "south: expected (20, 0, 0), got (20, 0) (it has 2 items, not 3",
        ),
        (RIGHT[:3], "(it has 3 items, not 4)"),
        (tuple(RIGHT), "result (north, south, east, west): wrong type: expected the list"),
        ([Opaque("Point"), *RIGHT[1:]], "got an object of type Point"),
    ],
)
def test_a_difference_is_named_in_the_assignments_words(got, message):
    assert message in describe(RIGHT, got, "result", Matcher(Comparison()), COMPASS).message


@pytest.mark.parametrize(
    ("expected", "got", "same"),
    [
        (0.3, 0.3004, True),
        (0.3, 0.302, False),
        (1e6, 1e6 + 500, True),
        (1.0, 1, False),
        (1000, 1001, False),
        (float("nan"), float("nan"), True),
        (1.0, float("nan"), False),
        (float("inf"), 1e308, False),
        ({"a": [0.5], "b": 1}, {"b": 1, "a": [0.5001]}, True),
        ({1, 2}, {2, 1}, True),
        ({1}, {True}, False),
        ({(1, 2): 0}, {(1, 2.0): 0}, False),
        ({1}, frozenset({1}), False),
    ],
)
def test_types_are_exact_and_floats_have_a_tolerance(expected, got, same):
    assert (
        Matcher(Comparison(1e-3, relative_tolerance=1e-3)).first_mismatch(expected, got) is None
    ) is same


def test_a_difference_deep_in_a_long_result_is_located():
    expected = {"rows": [list(range(50))] * 50}
    got = {"rows": [list(range(50))] * 49 + [[*range(49), 0]]}
    message = describe(expected, got, "result", Matcher(Comparison())).message
    assert message.startswith("result['rows'][49][49]: expected 49, got 0")


def difference(expected, got, name="out.png"):
    outputs = Output("file", expected, name), Output("file", got, name)
    found = compare.difference(name, *outputs, Context(Comparison(tolerance=1e-6)))
    quickly = compare.difference(name, *outputs, Context(Comparison(1e-6), detailed=False))
    assert (quickly is None) is (found is None)
    return found


GREYS = Image.linear_gradient("L").resize((6, 4)).convert("RGB")


def sixteen_bit(**options):
    file = BytesIO()
    planes = 1 if options["greyscale"] else 3
    rows = [[GREYS.getpixel((0, y))[0] * 257] * 6 * planes for y in range(4)]
    pypng.Writer(6, 4, bitdepth=16, **options).write(file, rows)
    return file.getvalue()


@pytest.mark.parametrize(
    "got",
    [
        png(GREYS, compress_level=0),
        *(png(GREYS.convert(mode)) for mode in ("RGBA", "L", "LA")),
        png(GREYS.quantize()),
        sixteen_bit(greyscale=True),
        sixteen_bit(greyscale=False, interlace=True),
    ],
    ids=range(7),
)
def test_images_are_compared_by_pixels(got):
    assert difference(png(GREYS), got) is None


def transparent():
    image = GREYS.convert("RGBA")
    image.putpixel((2, 1), (*GREYS.getpixel((2, 1)), 0))
    return image


@pytest.mark.parametrize(
    ("got", "words"),
    [
        (png(transparent()), "1 pixel differs; the first is row 1, column 2"),
        (png(GREYS, transparency=GREYS.getpixel((0, 0))), "made transparent"),
        (
            sixteen_bit(greyscale=True, transparent=GREYS.getpixel((0, 0))[0] * 257),
            "made transparent",
        ),
        (png(GREYS.resize((4, 6))), "expected 6 x 4 pixels (width x height), got 4 x 6. Are rows"),
        (b"GIF89a", "out.png is not a PNG file"),
        (b"", "out.png is empty"),
        (png(GREYS)[:50], "out.png is a damaged PNG file"),
    ],
    ids=range(7),
)
def test_each_way_for_an_image_to_be_wrong_has_its_own_message(got, words):
    assert words in difference(png(GREYS), got).message


def test_the_picture_shows_expected_got_and_the_difference_in_that_order():
    expected, got = Image.new("RGB", (2, 1), "blue"), Image.new("RGB", (2, 1), "blue")
    got.putpixel((1, 0), (0, 255, 0))
    sheet = Image.open(BytesIO(difference(png(expected), png(got)).picture))
    seen = [sheet.getpixel((sheet.width * n // 12, sheet.height * 2 // 3)) for n in range(1, 12, 2)]
    assert seen[:4] == [(0, 0, 255)] * 3 + [(0, 255, 0)]
    assert len(set(seen[4])) == 1  # grey: no difference here
    assert seen[5] == (194, 0, 122)


def test_a_missing_file_names_what_was_written_instead(bench):
    case = bench.given_an_image().body("open('result.png', 'w')", "a, b")
    assert "out.png is missing" in case.message
    assert "You wrote result.png instead" in case.message


@pytest.mark.parametrize(
    ("name", "expected", "got", "words"),
    [
        ("a.txt", b"a\nb\n", b"\xef\xbb\xbfa\r\nb", None),
        ("a.txt", b"a\nb\n", b"a\rb\r", None),
        ("a.txt", "café".encode(), "cafe\u0301".encode(), "U+0301"),
        ("a.txt", b"a\nb\n", b"a\nb \n", "a.txt, line 2: expected 'b', got 'b '"),
        ("a.txt", b"a\nb\n", b"a\n", "line 2: expected 'b', got the end of the file"),
        ("a.json", b'{"a": 1, "b": [0.5]}', b'{"b":[0.50000001],\n"a":1.0}', None),
        ("a.json", b'{"a": 1}', b'{"a": true}', "wrong type"),
        ("a.json", b'{"a": 1}', b"{'a': 1}", "a.json is not valid JSON"),
        ("a.json", b"[]", b"[" * 100_000, "not valid JSON"),
        ("a.bin", b"\0\1\2", b"\0\1", "first at byte 2"),
        ("a.bin", b"\xc8\r\n\xff", b"\xc8\n\xff", "first at byte 1"),
        ("a.txt", "è".encode(), "è".encode("cp1252"), "not text in UTF-8"),
    ],
    ids=range(12),
)
def test_text_json_and_binary_files(name, expected, got, words):
    found = difference(expected, got, name)
    assert words in found.message if words else found is None


def test_points_by_case_and_group_and_partial_credit_are_exact(bench):
    cases = "".join(
        f'[[case]]\nname = "{name}"\nargs = [{{ output = "o.txt" }}]\n{more}\n'
        for name, more in [
            ("a", "points = 0.1"),
            ("b", 'group = "g"'),
            ("c", 'group = "g"\npoints = 0'),
        ]
    )
    solution = "def f(path):\n    open(path, 'w').write('{}')\n    return {}"
    settings = "[credit]\nvalue = 0.7\nfiles = 0.3\n[group.g]\npoints = 0.2"
    bench.given(settings, solution.format("x", 1), cases)
    scores = [bench.grade(solution.format(*given)).score for given in ("x1", "y1", "x2", "y2")]
    assert scores == list(map(Decimal, ["0.3", "0.21", "0.09", "0"]))
    assert bench.case(solution.format("y", 1)).parts == {"value": True, "o.txt": False}
