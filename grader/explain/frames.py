"""Draws the picture that grows as a replay runs: an image that is painted, or a world."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from grader.common import pixels
from grader.explain.moments import Moment

if TYPE_CHECKING:
    from PIL.Image import Image

# A world's `picture` method: before the script's first call, and then after each call.
WorldFrames = Iterable[Callable[[], "Image"]]
# A moment's index, the picture then, and whether it stays true until the next frame.
Frame = tuple[int, "Image", bool]

_MAX_SIDE = 640  # pixels. A larger picture is scaled down.
_MAX_IMAGE_PIXELS = 1 << 22
_MAX_IMAGE_FRAMES = 300
# Drawing a world takes time in proportion to its size, so all its frames share this many pixels.
_WORLD_PIXELS = 5_000_000


class Patch(Struct, omit_defaults=True):
    """The part of the picture that changed at a moment. The first patch is the whole picture."""

    x: int
    y: int
    png: bytes  # empty if nothing changed
    is_last_known: bool = False  # The picture may change before the next patch.


def patches(frames: Iterable[Frame], kept: range) -> dict[int, Patch]:
    """The differences between frames, by the index of their moment."""
    found: dict[int, Patch] = {}
    before = None
    for index, frame, is_lasting in frames:
        if index >= kept.stop:
            break
        box: tuple[int, int, int, int] | None = (0, 0, *frame.size)
        if before and index > kept.start and before.size == frame.size:
            from PIL import ImageChops  # Most replays have no picture, and don't import Pillow.

            box = ImageChops.difference(before, frame).getbbox()
        png = pixels.encode(_with_palette(frame.crop(box))) if box else b""
        x, y = box[:2] if box else (0, 0)
        found[max(index, kept.start)] = Patch(x, y, png, not is_lasting)
        before = frame
    return found


def of_image(moments: Sequence[Moment], kept: range) -> Iterator[Frame]:
    """The frames of the image that the code saved last, or else the one that it painted last."""
    effects = [(index, each) for index, moment in enumerate(moments) for each in moment.effects]
    saved = [effect.identity for _index, effect in effects if effect.kind == "save"]
    paints = [(index, effect) for index, effect in effects if effect.kind == "paint"]
    if not paints:
        return
    from PIL import Image

    identity = saved[-1] if saved else paints[-1][1].identity
    paints = [paint for paint in paints if paint[1].identity == identity and paint[0] < kept.stop]
    changes = sorted({max(index, kept.start) for index, _paint in paints})
    drawn = set(_spread(changes, _MAX_IMAGE_FRAMES))
    following = dict(pairwise(changes))
    late = {index for index, paint in paints if not paint.is_exact}  # painted at an unknown step
    image = None
    for position, (index, paint) in enumerate(paints, 1):
        width, height = paint.size
        if min(width, height) < 1 or width * height > _MAX_IMAGE_PIXELS:
            return
        if image is None or image.size != paint.size:
            image = Image.new("RGB", paint.size)
        for x, y, across, down, colour in paint.rectangles:
            if 0 <= x < x + across <= width and 0 <= y < y + down <= height:
                rgb = colour >> 16 & 255, colour >> 8 & 255, colour & 255
                image.paste(rgb, (x, y, x + across, y + down))
        moment = max(index, kept.start)
        is_done = position == len(paints) or paints[position][0] > moment
        if is_done and moment in drawn:
            after = following.get(moment)
            yield moment, _scaled(image), after is None or (after in drawn and after not in late)


def of_world(moments: Sequence[Moment], world: WorldFrames, start: int) -> list[Frame]:
    """The frames of a world. With too many to draw, half go to the calls just before `start`."""
    counts = accumulate(sum(each.kind == "world" for each in it.effects) for it in moments)
    first_moments: dict[int, int] = {}  # by the number of calls made so far
    for index, count in enumerate(counts):
        first_moments.setdefault(count, index)
    drawers = iter(world)
    first = next(drawers)()
    room = max(2, _WORLD_PIXELS // (first.width * first.height))
    every = list(first_moments)
    recent = [count for count in every if first_moments[count] <= start][-(room // 2) :]
    others = [count for count in every if count not in recent]
    drawn = {*recent, *_spread(others, room - len(recent))}
    following = dict(pairwise(every))
    frames = []
    for count, draw in zip(range(max(drawn) + 1), chain([lambda: first], drawers), strict=False):
        if count in drawn:
            is_lasting = following.get(count, count) in drawn
            frames.append((first_moments[count], _scaled(draw()), is_lasting))
    return frames


def _spread(items: Sequence[int], count: int) -> Sequence[int]:
    """At most `count` of the items, evenly spaced from the first to the last."""
    if len(items) <= count:
        return items
    return [items[step * (len(items) - 1) // max(1, count - 1)] for step in range(count)]


def _scaled(image: Image) -> Image:
    """An RGB copy that is at most `_MAX_SIDE` pixels across."""
    return pixels.converted(image, "RGB").reduce(-(-max(image.size) // _MAX_SIDE))


def _with_palette(image: Image) -> Image:
    """A palette makes the file a third of the size. It is exact for up to 64 colours."""
    from PIL.Image import Dither, Quantize, new

    colours: Any = image.getcolors(64)
    if not colours:
        return image.quantize(64, Quantize.FASTOCTREE)
    palette = new("P", (1, 1))
    palette.putpalette([channel for _count, colour in colours for channel in colour])
    mapped = image.quantize(palette=palette, dither=Dither.NONE)
    # That is quick, but it merges colours that are nearly the same.
    return mapped if len(mapped.getcolors() or ()) == len(colours) else image.quantize(64)
