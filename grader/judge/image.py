"""Compares PNG files by their pixels."""

from collections.abc import Callable

from PIL import Image

from grader.common import pixels, text
from grader.judge.judgement import Difference

# Says, in the assignment's terms, how two RGB images of one size differ.
Explain = Callable[[Image.Image, Image.Image], str | None]

_LARGEST_DRAWN = 4_000_000  # pixels of a wrongly sized image


def same(expected: bytes, got: bytes) -> bool:
    try:
        if pixels.size(got) != pixels.size(expected):
            return False
        return _decode(got).tobytes() == pixels.decode(expected).tobytes()
    except pixels.NotPngError:
        return False


def difference(name: str, expected: bytes, got: bytes, explain: Explain) -> Difference | None:
    wanted = pixels.decode(expected)
    try:
        if (size := pixels.size(got)) != wanted.size:
            return _wrong_size(name, wanted, got, size)
        found = _decode(got)
    except pixels.NotPngError as error:
        return Difference(f"{name} {error}", "not a PNG")
    if found.tobytes() == wanted.tobytes():
        return None

    from grader.judge import picture

    colours = wanted.convert("RGB"), found.convert("RGB")
    only_alpha = colours[0].tobytes() == colours[1].tobytes()
    message = None if only_alpha else explain(*colours)
    if not message:
        mask = picture.differing(wanted, found)
        y, x = divmod(mask.tobytes().index(255), mask.width)
        differ = text.count(mask.histogram()[255], "pixel differs", "pixels differ")
        message = (
            f"{name}: {differ}; the first is row {y}, column {x}: "
            f"expected {_colour(wanted, x, y)}, got {_colour(found, x, y)}"
        )
    return Difference(message, "wrong picture", picture.side_by_side(wanted, found))


def _decode(got: bytes) -> Image.Image:
    """Millions of tiny chunks would take long to read, so the file must fit its pixels."""
    width, height = pixels.size(got)
    if len(got) > 9 * width * height + height + (1 << 20):
        raise pixels.NotPngError("is far too large a file for an image of its size")
    return pixels.decode(got)


def _wrong_size(name: str, wanted: Image.Image, got: bytes, size: tuple[int, int]) -> Difference:
    from grader.judge import picture

    message = (
        f"{name} has the wrong size: expected {wanted.width} x {wanted.height} pixels "
        f"(width x height), got {size[0]} x {size[1]}"
    )
    if size == wanted.size[::-1]:
        message += ". Are rows and columns swapped?"
    drawable = max(size[0], wanted.width) * max(size[1], wanted.height) <= _LARGEST_DRAWN
    drawn = picture.side_by_side(wanted, _decode(got)) if drawable else None
    return Difference(message, "wrong size", drawn)


def _colour(image: Image.Image, x: int, y: int) -> str:
    *rgb, alpha = image.crop((x, y, x + 1, y + 1)).tobytes()
    return str(tuple(rgb)) + ("" if alpha == 255 else f" made transparent (alpha {alpha})")
