"""Describes the first difference between what two figures show.

A title or a label counts only where the reference has one, because pandas and seaborn add their
own. Series may be drawn in any order.
"""

from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

from grader.common.language import _, listed
from grader.compare import bars, pairing
from grader.compare.showing import expected_and_got, show
from grader.compare.tables import CellMatcher
from grader.model.data import Axis, Figure, Panel

Point = tuple[Any, ...]

_EPOCH = datetime(1970, 1, 1)
_BY_POSITION = "bar", "barh", "box", "boxh"
_UNORDERED = "scatter", "coloured scatter", "shape", "arrows"
# The axes that a point's first coordinates lie on. Any other kind has x and then y.
_AXES = {
    "bar": "x", "barh": "y", "box": "x", "boxh": "y", "vertical line": "x",
    "horizontal line": "y", "image": "", "pie": "",
}  # fmt: skip


class _Shown(NamedTuple):
    """A series whose points are in the terms of its axes: names, dates or numbers."""

    kind: str
    label: str
    points: list[Point]


def difference(expected: Figure, got: Figure, matcher: CellMatcher) -> str:
    """How they differ, or ""."""
    if len(expected.panels) != len(got.panels):
        if not got.panels:
            return _("nothing is drawn in the figure")
        sides = expected_and_got(str(len(expected.panels)), str(len(got.panels)))
        return _("wrong number of plots in the figure: {sides}").format(sides=sides)
    for number, (wanted, found) in enumerate(zip(expected.panels, got.panels, strict=True), 1):
        if problem := _data(wanted, found, matcher) or _labels(wanted, found, matcher):
            place = _("plot {number}").format(number=number)
            return f"{place}: {problem}" if len(expected.panels) > 1 else problem
    return _text(_("the figure's title"), expected.title, got.title, matcher)


def _labels(expected: Panel, got: Panel, matcher: CellMatcher) -> str:
    texts = (
        (_("the title"), expected.title, got.title),
        (_("the label of the x axis"), expected.x.label, got.x.label),
        (_("the label of the y axis"), expected.y.label, got.y.label),
        (_("the scale of the x axis"), expected.x.scale, got.x.scale),
        (_("the scale of the y axis"), expected.y.scale, got.y.scale),
    )
    problems = [_text(*each, matcher) for each in texts]
    if any(each.kind == "image" for each in expected.series):
        problems += [
            _cell_names(expected.x, got.x, matcher),
            _cell_names(expected.y, got.y, matcher),
        ]
    return next(filter(None, problems), "")


def _cell_names(expected: Axis, got: Axis, matcher: CellMatcher) -> str:
    """The names of a heat map's rows or columns. seaborn may leave some out for room."""
    wanted, found = ({at // 1: name for at, name in axis.names} for axis in (expected, got))
    place = _("the name of a row or a column")
    shared = sorted(wanted.keys() & found.keys()) if found else list(wanted)
    problems = (_text(place, wanted[at], found.get(at, ""), matcher) for at in shared)
    return next(filter(None, problems), "")


def _text(place: str, expected: str, got: str, matcher: CellMatcher) -> str:
    if not expected or matcher.matches(expected, got):
        return ""
    return f"{place}: {expected_and_got(show(expected), show(got) if got else _('nothing'))}"


def _data(expected: Panel, got: Panel, matcher: CellMatcher) -> str:
    expected, got = bars.from_outlines(expected, got), bars.from_outlines(got, expected)
    labelled = {each.kind for each in expected.series if each.label}
    # Dots that the reference colours by a value may be drawn group by group instead.
    by_group = _has_shades(expected) and not _has_shades(got)
    wanted = _shown(expected, got, labelled, by_group=by_group)
    found = _shown(got, expected, labelled, by_group=by_group)

    def problem(one: _Shown, other: _Shown) -> str:
        return _points(one, other, matcher) or _text(
            _("its label in the legend"), one.label, other.label, matcher
        )

    missing, extra = pairing.unpaired(
        wanted, found, lambda each: pairing.Position(each.kind), lambda *pair: not problem(*pair)
    )
    extra = [each for each in extra if not _is_zero_line(each)]
    if missing and by_group and missing[0].kind == "scatter" and len(wanted) != len(found):
        return _("the dots are not coloured by the right values")
    if not missing:
        return _("should not have {series}").format(series=_name(extra[0])) if extra else ""
    first = missing[0]
    candidates = [each for each in extra if each.kind == first.kind]
    if candidates:
        closest = min(
            candidates,
            key=lambda each: (each.label != first.label, bool(_points(first, each, matcher))),
        )
        return f"{_name(first)}: {problem(first, closest)}"
    if extra:
        sides = expected_and_got(first.kind, listed(sorted({each.kind[:30] for each in extra}), 3))
        return _("wrong kind of plot: {sides}").format(sides=sides)
    return _("lacks {series}").format(series=_name(first))


def _is_zero_line(series: _Shown) -> bool:
    """A line right across the plot at zero only marks an axis, so a student may add it."""
    return series.kind in ("horizontal line", "vertical line") and series.points == [(0,)]


def _name(series: _Shown) -> str:
    if series.label:
        message = _("the series {label} ({kind})")
        return message.format(label=show(series.label), kind=series.kind[:30])
    message = _("the series that starts at {point} ({kind})")
    return message.format(point=_show_point(series, series.points[0]), kind=series.kind[:30])


def _show_point(series: _Shown, point: Point) -> str:
    is_on_the_axis = series.kind in ("bar", "barh") and point[2:] == (0,)
    return show(point[:2] if is_on_the_axis else point)


def _points(expected: _Shown, got: _Shown, matcher: CellMatcher) -> str:
    wanted, found = expected.points, got.points
    if len(wanted) != len(found):
        sides = expected_and_got(f"{len(wanted):,}", f"{len(found):,}")
        return _("wrong number of points: {sides}").format(sides=sides)
    index = matcher.first_unequal(wanted, found)
    if index is None:
        return ""
    if expected.kind == "line" and matcher.first_unequal(wanted, found[::-1]) is None:
        return ""
    if expected.kind in _UNORDERED or matcher.options.ignore_order:
        wanted, found = matcher.missing_and_extra(wanted, found)
        if not (wanted and found):
            return ""
        index = 0
    return expected_and_got(_show_point(expected, wanted[index]), _show_point(got, found[index]))


def _has_shades(panel: Panel) -> bool:
    return any(each.kind == "coloured scatter" for each in panel.series)


def _shown(panel: Panel, other: Panel, labelled: set[str], *, by_group: bool) -> list[_Shown]:
    """The series of `panel`. Only the kinds in `labelled` keep their labels.

    Dots, bars and boxes with one label are one series, however many calls drew them. With
    `by_group`, the dots of each call, and those of each shade, stay apart.
    """
    groups: dict[object, _Shown] = {}
    for number, series in enumerate(panel.series):
        kind, points = series.kind, list(map(tuple, series.points))
        if kind == "coloured scatter" and not _has_shades(other):
            for *point, shade in points:
                dots = ("shade", shade) if by_group else ("scatter", "")
                groups.setdefault(dots, _Shown("scatter", "", [])).points.append(tuple(point))
            continue
        label = series.label if kind in labelled else ""
        is_merged = kind in (*_BY_POSITION, *_UNORDERED) and not (by_group and kind == "scatter")
        key = (kind, label) if is_merged else number
        groups.setdefault(key, _Shown(kind, label, [])).points.extend(points)
    lines = [set(each.points) for each in groups.values() if each.kind == "line"]
    boxes = [each.kind for each in panel.series if each.kind in ("box", "boxh")]
    shown = []
    for kind, label, points in groups.values():
        if kind == "scatter" and not label and set(points) in lines:
            continue  # These dots are only the markers of a line.
        if kind in _BY_POSITION:
            points.sort()
        columns: list[Any] = list(zip(*points, strict=False))
        for place, name in enumerate(_AXES.get(kind, "xy")[: len(columns)]):
            axes = getattr(panel, name), getattr(other, name)
            positions = columns[place]
            columns[place] = _coordinates(positions, kind, *axes)
            if columns[place] is positions and bars.group_positions(other, kind):
                middles = bars.group_positions(panel, kind)
                columns[place] = [middles.get(each, each) for each in positions]
        # Each library puts and names a lone box, with its outliers, in its own way.
        if len(boxes) == 1 and kind in (boxes[0], "scatter"):
            place = int(kind == "scatter" and boxes[0] == "boxh" and len(columns) > 1)
            columns[place] = [1.0] * len(points)
        shown.append(_Shown(kind, label, list(zip(*columns, strict=True)) or [()]))
    return shown


def _coordinates(positions: list[float], kind: str, axis: Axis, other: Axis) -> list[Any]:
    """What the positions on `axis` stand for. `other` is the same axis of the other figure.

    It returns `positions` itself if they stand only for numbers.
    """
    if axis.periods:
        starts = {position: start for position, start, _end in axis.periods}
        return [_date(starts.get(each, each)) for each in positions]
    if axis.is_dates:
        return list(map(_date, map(_start_of_period(other), positions)))
    names, others = dict(axis.names), dict(other.names)
    if names and kind == "line" and len(others) > len(names):
        # pandas names only some of a long line's positions.
        shared = {position: name for position, name in names.items() if 0 <= position < len(others)}
        names = others if shared and shared.items() <= others.items() else names
    meanings = {tick: _parse_name(name) for tick, name in names.items()}
    if not names or (not others and all(tick == each for tick, each in meanings.items())):
        return positions
    ticks = sorted(names)
    middles = [(low + high) / 2 for low, high in pairwise(ticks)]
    nearest = [ticks[bisect_right(middles, each)] for each in positions]
    # Grouped bars, and jittered dots, stand beside their category's position.
    reach = 0 if kind == "line" else 0.5
    if any(abs(tick - each) > reach for tick, each in zip(nearest, positions, strict=True)):
        return positions
    if kind not in _BY_POSITION and not others and nearest != list(positions):
        return positions
    return [meanings[tick] for tick in nearest]


def _start_of_period(axis: Axis) -> Callable[[float], float]:
    """pandas draws a month's value at the month, so any date in that month counts as the same."""
    periods = sorted((start, end) for _position, start, end in axis.periods)

    def start_of(days: float) -> float:
        index = bisect_right(periods, (days, float("inf"))) - 1
        return periods[index][0] if index >= 0 and days <= periods[index][1] else days

    return start_of


def _date(days: float) -> object:
    try:
        return str(_EPOCH + timedelta(milliseconds=round(days * 86_400_000)))
    except (OverflowError, ValueError):
        return days


def _parse_name(name: str) -> object:
    """pandas and seaborn write numbers and dates as the names of categories."""
    with suppress(ValueError):
        return float(name)
    with suppress(ValueError):
        return str(datetime.fromisoformat(name))
    return name
