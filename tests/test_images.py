"""The built-in `images` gives what pypng would, by the fast way and by the plain one."""

import copy
import random
from io import BytesIO
from pathlib import Path

import png
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from grader import images
from grader.common import pixels
from grader.common.pixels import rgb_rows

shares_a_folder = settings(
    max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def by_pypng(content):
    if b"sBIT" in content:  # pypng's asRGBA8 crashes on most of these, so scale as it would.
        _, _, rows, info = png.Reader(bytes=content).asDirect()
        step, scale = info["planes"], 255 / (2 ** info["bitdepth"] - 1)
        colours = (0, 0, 0) if info["greyscale"] else (0, 1, 2)
        return [
            [tuple(round(row[x + c] * scale) for c in colours) for x in range(0, len(row), step)]
            for row in rows
        ]
    rows = map(list, png.Reader(bytes=content).asRGBA8()[2])
    return [[tuple(row[x : x + 3]) for x in range(0, len(row), 4)] for row in rows]


def grids(draw, width, value):
    """Rows that often repeat, as a drawing's do."""
    kinds = draw(st.lists(st.lists(value, min_size=width, max_size=width), min_size=1, max_size=3))
    return draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=8))


@st.composite
def png_files(draw):
    width, options = draw(st.integers(1, 9)), {"interlace": draw(st.booleans())}
    if draw(st.booleans()):
        entry = st.tuples(*[st.integers(0, 255)] * draw(st.sampled_from([3, 4])))
        options["bitdepth"] = draw(st.sampled_from([1, 2, 4, 8]))
        options["palette"] = draw(st.lists(entry, min_size=2, max_size=2 ** options["bitdepth"]))
        rows = grids(draw, width, st.integers(0, len(options["palette"]) - 1))
    else:
        grey, alpha = draw(st.booleans()), draw(st.booleans())
        depth = draw(st.sampled_from([1, 2, 3, 4, 5, 8, 12, 16]))  # An odd one is stored with sBIT.
        options |= {"greyscale": grey, "alpha": alpha, "bitdepth": depth}
        if not alpha and depth in (8, 16) and draw(st.booleans()):
            options["transparent"] = 0 if grey else (0, 0, 0)
        rows = grids(draw, width * ((1 if grey else 3) + alpha), st.integers(0, 2**depth - 1))
    file = BytesIO()
    png.Writer(width, len(rows), **options).write(file, rows)
    return file.getvalue()


@st.composite
def pictures(draw):
    pixel = st.tuples(*[st.integers(0, 255)] * 3)
    return copy.deepcopy(grids(draw, draw(st.integers(1, 6)), pixel | pixel.map(list)))


@shares_a_folder
@given(png_files())
def test_load_agrees_with_pypng(content):
    Path("in.png").write_bytes(content)
    images._decoded.clear()
    assert images.load("in.png") == by_pypng(content)
    images._decoded[content] = rgb_rows(content)
    assert images._decoded[content]
    loaded = images.load(filename="in.png")
    assert loaded == by_pypng(content)
    assert len(set(map(id, loaded + images.load("in.png")))) == 2 * len(loaded)


@shares_a_folder
@given(pictures())
def test_what_is_saved_is_what_pypng_and_load_read_back(picture):
    images._decoded.clear()
    images.save(img=picture, filename="out.png")
    expected = [list(map(tuple, row)) for row in picture]
    picture[0][0] = None
    assert by_pypng(Path("out.png").read_bytes()) == images.load("out.png") == expected


def test_a_generator_may_reuse_its_pixels():
    def rows(pixel):
        for shade in range(3):
            pixel[0] = shade
            yield [pixel]

    images.save(rows([0, 0, 0]), "out.png")
    assert images.load("out.png") == [[(0, 0, 0)], [(1, 0, 0)], [(2, 0, 0)]]


def test_a_row_that_differs_only_in_its_last_pixel_is_not_taken_for_a_repeat():
    black, white = (0, 0, 0), (255, 255, 255)
    picture = [[black, black], [black, black], [black, white], [white, white]]
    images.save(picture, "out.png")
    assert by_pypng(Path("out.png").read_bytes()) == picture


def test_rows_may_come_from_a_generator_that_reuses_its_list():
    def rows(row):
        for shade in range(3):
            row[:] = [(shade, shade, shade)]
            yield row

    images.save(rows([]), "out.png")
    assert images.load("out.png") == [[(0, 0, 0)], [(1, 1, 1)], [(2, 2, 2)]]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ([(0, 0, 0)], "row 1 has 1 pixels, but row 0 has 2"),
        ([(0, 0, 0), (256, 0, 0)], r"row 1, column 1 is \(256, 0, 0\)"),
        ([(0, 0, -1), (0, 0, 0)], "row 1, column 0"),
        ([(0, 0, 0), (127.5, 0, 0)], "row 1, column 1"),
        ([(0, 0, 0), (0.0, 0, 0)], "row 1, column 1"),  # It equals the row above.
        ([(0, 0), (0, 0, 0, 0)], "row 1, column 0"),
        ([(0, 0, 0), 7], "row 1, column 1 is 7"),
        ([(0, 0, 0), "red"], "row 1, column 1"),
    ],
)
def test_save_names_the_place_of_a_bad_pixel(row, words):
    with pytest.raises(ValueError, match=words):
        images.save([[(0, 0, 0), (0, 0, 0)], row], "out.png")
    assert not Path("out.png").exists()


def test_save_refuses_swapped_arguments_and_an_empty_image():
    with pytest.raises(TypeError, match="list of rows"):
        images.save("out.png", [[(0, 0, 0)]])
    with pytest.raises(ValueError, match="no pixels"):
        images.save([], "out.png")


def test_a_file_that_the_submission_rewrote_is_read_afresh(any_bench):
    body = """
        import images
        from PIL import Image
        original = images.load(a)
        Image.new("P", (6, 4), (1, 2, 3)).save(a)
        assert images.load(a) == [[(1, 2, 3)] * 6] * 4
        images.save(original, b)
    """
    assert any_bench.given_an_image().body(body, "a, b").passed


def test_a_file_with_twelve_significant_bits_is_scaled():
    with open("in.png", "wb") as file:
        png.Writer(1, 1, greyscale=False, bitdepth=12).write(file, [[4095, 2048, 0]])
    assert images.load("in.png") == [[(255, 128, 0)]]
    assert rgb_rows(Path("in.png").read_bytes()) == [bytes([255, 128, 0])]


@shares_a_folder
@given(png_files())
def test_a_file_is_compared_by_the_colours_that_load_gives(content):
    Path("in.png").write_bytes(content)
    images._decoded.clear()
    images.save(images.load("in.png"), "out.png")
    assert pixels.rgb_rows(content) == pixels.rgb_rows(Path("out.png").read_bytes())


def test_sixteen_bits_are_rounded_and_not_truncated_in_every_channel():
    file = BytesIO()
    writer = png.Writer(1, 1, greyscale=False, alpha=True, bitdepth=16)
    writer.write(file, [[0x00FF, 0xFF00, 0x8080, 0x00FF]])
    assert pixels.decode(file.getvalue()).getpixel((0, 0)) == (1, 254, 128, 1)


def test_a_photograph_is_saved_whole():
    noise = random.Random(0).randbytes(3 * 60 * 40)
    rows = [noise[start : start + 180] for start in range(0, len(noise), 180)]
    assert images._is_photograph(rows)
    images.save([list(zip(row[::3], row[1::3], row[2::3], strict=True)) for row in rows], "out.png")
    assert rgb_rows(Path("out.png").read_bytes()) == rows
