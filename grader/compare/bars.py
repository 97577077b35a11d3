"""Recognizes the same bars when they are drawn in different ways: as an outline, or in groups."""

from itertools import pairwise
from math import ceil, isclose

from msgspec.structs import replace

from grader.model.data import Panel, Series


def from_outlines(panel: Panel, other: Panel) -> Panel:
    """`panel` with bars in place of each histogram's outline. `other` decides their direction."""
    kind = "barh" if any(each.kind == "barh" for each in other.series) else "bar"
    return replace(panel, series=[_from_outline(each, kind) or each for each in panel.series])


def _from_outline(series: Series, kind: str) -> Series | None:
    """The bars under a staircase, or None if the series is not one."""
    if series.kind != "shape" or len(series.points[0]) != 2:
        return None
    corners = [each[::-1] if kind == "barh" else each for each in series.points]
    edges = sorted({x for x, _ in corners})
    levels: dict[tuple[float, float], list[float]] = {each: [] for each in pairwise(edges)}
    for (x, y), (next_x, next_y) in pairwise(corners):
        if x == next_x:
            continue
        span = min(x, next_x), max(x, next_x)
        if y != next_y or span not in levels:
            return None
        levels[span].append(y)
    if len(levels) < 2 or any(len(each) > 2 for each in levels.values()):
        return None
    points = []
    for (left, right), heights in levels.items():
        # An unfilled outline has no lower side, so its bars start where it does.
        base, top = sorted(heights if len(heights) == 2 else [corners[0][1], *heights], key=abs)
        points.append([(left + right) / 2, top - base, base if top != base else 0])
    return Series(kind, series.label, points)


def group_positions(panel: Panel, kind: str) -> dict[float, float]:
    """Maps each bar's position to its group's. It is empty unless series stand side by side."""
    if kind not in ("bar", "barh"):
        return {}
    rows = [sorted(bar[0] for bar in each.points) for each in panel.series if each.kind == kind]
    if len(rows) < 2 or len(set(map(len, rows))) != 1 or len(rows[0]) < 2:
        return {}
    groups = [sorted(each) for each in zip(*rows, strict=True)]
    width = groups[0][-1] - groups[0][0]
    is_regular = width > 0 and all(isclose(each[-1] - each[0], width) for each in groups)
    if not is_regular or any(left[-1] >= right[0] for left, right in pairwise(groups)):
        return {}
    # Bars at `x` and `x + 0.4` stand for the whole number `x`, as those at `x ± 0.2` do.
    at_whole_numbers = width < 1 and all(ceil(each[0]) <= each[-1] for each in groups)
    return {
        position: float(ceil(group[0])) if at_whole_numbers else (group[0] + group[-1]) / 2
        for group in groups
        for position in group
    }
