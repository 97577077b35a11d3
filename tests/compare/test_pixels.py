"""Hashing and encoding images, whose shortcuts must not change a pixel."""

from io import BytesIO
from random import Random

import pytest
from PIL import Image

from grader.common import pixels, text, zoom
from grader.compare import picture

NOISE = Image.frombytes("RGB", (300, 290), Random(0).randbytes(3 * 300 * 290))
BOARD = NOISE.crop((0, 0, 10, 10)).resize(NOISE.size, Image.Resampling.NEAREST)


def saved(image, **options):
    file = BytesIO()
    image.save(file, "PNG", **options)
    return file.getvalue()


def test_a_hash_is_of_the_pixels_and_is_the_one_that_answers_were_stored_with():
    files = saved(BOARD), saved(BOARD.convert("RGBA")), saved(BOARD, compress_level=0)
    stored = text.digest(*BOARD.size, BOARD.convert("RGBA").tobytes())
    assert {pixels.digest(file) for file in files} == {stored}
    assert pixels.digest(saved(BOARD, transparency=BOARD.getpixel((0, 0)))) != stored


def test_the_last_pixel_counts_in_an_image_that_is_hashed_in_parts(monkeypatch):
    monkeypatch.setattr(pixels, "MAX_HASHED_AT_ONCE", 1000)
    image = Image.new("RGB", (30, 70), "teal")
    before = pixels.digest(saved(image))
    image.putpixel((29, 69), (0, 128, 129))
    assert pixels.digest(saved(image)) != before


@pytest.mark.parametrize("image", [NOISE, BOARD], ids=["noise", "board"])
def test_every_encoder_keeps_the_pixels(image):
    assert Image.open(BytesIO(pixels.encode(image))).tobytes() == image.tobytes()
    got = image.copy()
    got.putpixel((7, 250), (1, 2, 3))
    drawn = picture.side_by_side(image, got)
    panel = Image.open(BytesIO(drawn)).crop((7, 56, 307, 346))
    assert panel.tobytes() == image.tobytes()
    assert (zoom.read(drawn).row, zoom.read(drawn).column) == (250, 7)
