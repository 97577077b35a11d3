"""Converts a matplotlib figure to the data and the labels that it shows, for `plain.py`.

`model/data.py` has the schema. It never imports matplotlib.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Record = dict[str, Any]


class _Imported:
    """Stands for a module that the submission will have imported by the time that it is used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(sys.modules[self._name], attribute)


np = _Imported("numpy")
mpl = _Imported("matplotlib")


class UnreadableError(Exception):
    """The figure shows something whose data can't be read. The argument is its type's name."""


def describe(value: Any) -> Record | None:
    """A Figure, an Axes, an array of Axes or a seaborn grid. None for any other value."""
    grids = sys.modules.get("seaborn.axisgrid")
    if grids and isinstance(value, grids.Grid | grids.JointGrid):
        value = value.figure
    if isinstance(value, mpl.figure.FigureBase):
        return _figure(value, value.axes)
    if isinstance(value, mpl.axes.Axes):
        twins = value._twinned_axes.get_siblings(value)
        return _figure(value.figure, [each for each in value.figure.axes if each in twins])
    is_array = isinstance(value, np.ndarray) and value.dtype == object and value.size
    if is_array and all(isinstance(each, mpl.axes.Axes) for each in value.flat):
        return _figure(value.flat[0].figure, list(dict.fromkeys(value.flat)))
    return None


def _figure(figure: Any, all_axes: list[Any]) -> Record:
    shown = [axes for axes in all_axes if axes.get_visible() and not hasattr(axes, "_colorbar")]
    panels = [panel for panel in map(_panel, shown) if panel["series"]]
    title = figure._suptitle.get_text().strip() if figure._suptitle else ""
    if len(panels) == 1 and not panels[0]["title"]:
        panels[0]["title"], title = title, ""
    return {"title": title, "panels": panels}


def _panel(axes: Any) -> Record:
    titles = (axes.get_title(place).strip() for place in ("left", "center", "right"))
    legend = _Legend(axes)
    lines = [line for line in axes.lines if _is_visible(line)]
    bars = [each for each in axes.containers if isinstance(each, mpl.container.BarContainer)]
    in_bars = {id(bar) for each in bars for bar in each}
    others = [each for each in axes.patches if id(each) not in in_bars and _is_visible(each)]
    series = _take_boxes(lines)
    if series:
        others = [each for each in others if not isinstance(each, mpl.patches.PathPatch)]
    series += [_line(line, legend) for line in lines]
    series += [_bars(each, legend) for each in bars if any(map(_is_visible, each))]
    series += [_patch(each, legend) for each in others]
    series += [_series("image", "", _pixels(image.get_array())) for image in axes.images]
    for each in axes.collections:
        series += _collection(each, legend) if _is_visible(each) else []
    return {
        "title": " ".join(filter(None, titles)),
        "x": _axis(axes.xaxis),
        "y": _axis(axes.yaxis),
        "series": [each for each in series if each["points"]],
    }


def _is_visible(artist: Any) -> bool:
    alpha = artist.get_alpha()
    return bool(artist.get_visible() and (alpha is None or np.any(alpha)))


def _axis(axis: Any) -> Record:
    """Its label and scale, and what its positions stand for: dates, periods or names."""
    record = {"label": axis.get_label_text().strip(), "scale": axis.get_scale()}
    formatter, locator = axis.get_major_formatter(), axis.get_major_locator()
    converter = axis.get_converter() if hasattr(axis, "get_converter") else axis.converter
    frequency = getattr(axis.axes, "freq", None) if axis.axis_name == "x" else None
    if frequency is not None:  # pandas plots a regular time series by the ordinals of its periods.
        period = sys.modules["pandas"].Period
        ordinals = {int(x) for line in axis.axes.lines for x in line.get_xydata()[:, 0] if x == x}
        periods = {each: period(ordinal=each, freq=frequency) for each in sorted(ordinals)}
        record["periods"] = [
            [ordinal, *(_days(end) for end in (each.start_time, each.end_time))]
            for ordinal, each in periods.items()
        ]
    elif hasattr(axis.units, "_mapping"):  # an axis of strings
        # Tick labels may have replaced the strings, and may name only some of the positions.
        ticks = _tick_labels(axis)
        texts = {name for _, name in ticks}
        record["names"] = ticks + [
            [position, name]
            for name, position in axis.units._mapping.items()
            if name not in texts and all(abs(position - tick) > 0.5 for tick, _ in ticks)
        ]
    elif isinstance(
        converter,
        mpl.dates.DateConverter
        | mpl.dates.ConciseDateConverter
        | mpl.dates._SwitchableDateConverter,
    ):
        record["is_dates"] = True
    elif isinstance(locator, mpl.ticker.FixedLocator) and isinstance(
        formatter, mpl.ticker.FixedFormatter | mpl.ticker.FuncFormatter
    ):
        record["names"] = _tick_labels(axis)
    return record


def _tick_labels(axis: Any) -> list[list[Any]]:
    """The position and the text of each tick that has a text."""
    positions = np.asarray(axis.get_majorticklocs()).tolist()
    names = zip(positions, axis.get_major_formatter().format_ticks(positions), strict=True)
    return [[position, str(name)] for position, name in names if name != ""]


def _days(timestamp: Any) -> float:
    return float(mpl.dates.date2num(timestamp.to_datetime64()))


class _Legend:
    """Finds an artist's text in the legend. seaborn links the two only by their colour."""

    def __init__(self, axes: Any) -> None:
        twins = axes._twinned_axes.get_siblings(axes)
        legends = [*(each.get_legend() for each in twins), *axes.figure.legends]
        self._entries = [
            (text.get_text().strip(), _colour(handle))
            for legend in legends
            if legend and legend.get_visible()
            for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=False)
        ]

    def label(self, own_label: object, colour: str) -> str:
        texts = [text for text, each in self._entries if each == colour]
        if len(texts) == 1 and colour:
            return str(texts[0])
        own = str(own_label).strip()
        return own if any(text == own for text, _ in self._entries) else ""


def _colour(artist: Any) -> str:
    if isinstance(artist, mpl.lines.Line2D):
        return str(mpl.colors.to_hex(artist.get_color()))
    colours = np.reshape(
        artist.get_facecolor() if hasattr(artist, "get_facecolor") else [], (-1, 4)
    )
    return str(mpl.colors.to_hex(colours[0])) if len(colours) else ""


def _series(kind: str, label: str, points: Any) -> Record:
    """A point with a missing coordinate is not drawn, so it is left out."""
    rows = np.ma.filled(np.ma.asarray(points, dtype=float), np.nan)
    drawn = rows[np.isfinite(rows).all(axis=1)].tolist() if rows.size else []
    return {"kind": kind, "label": label, "points": drawn}


def _line(line: Any, legend: _Legend) -> Record:
    label = legend.label(line.get_label(), _colour(line))
    is_3d = hasattr(line, "get_data_3d")
    points = np.column_stack(line.get_data_3d()) if is_3d else line.get_xydata()
    if line.get_transform() is line.axes.get_yaxis_transform():
        return _series("horizontal line", label, points[:1, 1:])
    if line.get_transform() is line.axes.get_xaxis_transform():
        return _series("vertical line", label, points[:1, :1])
    if line.get_linestyle() != "None":
        return _series("line" if line.get_drawstyle() == "default" else "steps", label, points)
    return _series("scatter", label, [] if line.get_marker() in ("None", "", " ") else points)


def _bars(bars: Any, legend: _Legend) -> Record:
    """Each bar's middle, length and base. Its width is style."""
    label = legend.label(bars.get_label(), _colour(bars[0]))
    boxes = [(bar.get_x(), bar.get_y(), bar.get_width(), bar.get_height()) for bar in bars]
    if bars.orientation == "horizontal":
        return _series("barh", label, [(y + h / 2, w, x if w else 0) for x, y, w, h in boxes])
    return _series("bar", label, [(x + w / 2, h, y if h else 0) for x, y, w, h in boxes])


def _take_boxes(lines: list[Any]) -> list[Record]:
    """Remove the lines of each box plot from `lines`, and return the box plots.

    matplotlib draws an outline (or a patch), two whiskers, two caps and the median, in that order.
    """
    boxes, start = [], 0
    while start + 5 <= len(lines):
        parts = [line.get_xydata() for line in lines[start : start + 5]]
        for kind, across, along in ("box", 0, 1), ("boxh", 1, 0):
            if _is_box(parts, across, along):
                (first, low), (third, high) = parts[0][:, along], parts[1][:, along]
                summary = [parts[0][0, across], low, first, parts[4][0, along], third, high]
                boxes.append(_series(kind, "", [summary]))
                has_outline = start > 0 and len(lines[start - 1].get_xydata()) in (5, 11)
                has_outline = has_outline and lines[start - 1].get_linestyle() != "None"
                del lines[start - has_outline : start + 5]
                start -= has_outline
                break
        else:
            start += 1
    return boxes


def _is_box(parts: list[Any], across: int, along: int) -> bool:
    if any(len(part) != 2 for part in parts):
        return False
    middle = parts[0][0, across]
    return all((part[:, across] == middle).all() for part in parts[:2]) and all(
        part[0, along] == part[1, along] and np.isclose(part[:, across].mean(), middle)
        for part in parts[2:]
    )


def _patch(patch: Any, legend: _Legend) -> Record:
    label = legend.label(patch.get_label(), _colour(patch))
    if isinstance(patch, mpl.patches.Shadow):
        return _series("shape", "", [])
    if isinstance(patch, mpl.patches.Wedge):
        share = round(float(patch.theta2 - patch.theta1) / 360, 5)  # `pie` works in float32.
        own = str(patch.get_label()).strip()
        return _series("pie", label or ("" if own.startswith("_") else own), [[share]])
    if isinstance(patch, mpl.patches.Rectangle) and not (patch.get_width() or patch.get_height()):
        return _series("shape", "", [])  # seaborn's placeholder for a legend entry
    return _series("shape", label, patch.get_patch_transform().transform(patch.get_path().vertices))


def _collection(collection: Any, legend: _Legend) -> list[Record]:
    if isinstance(collection, mpl.collections.PathCollection):
        return _scatter(collection, legend)
    if collection.axes.name == "3d":
        raise UnreadableError(type(collection).__name__)
    label = legend.label(collection.get_label(), _colour(collection))
    if isinstance(collection, mpl.collections.QuadMesh):
        rows, columns, _ = collection.get_coordinates().shape
        values = collection.get_array()
        values = values.reshape(-1, columns - 1) if values.ndim == 1 and rows else values
        return [_series("image", "", _pixels(values))]
    offsets = collection.get_offsets()
    if hasattr(collection, "U"):
        return [_series("arrows", label, np.column_stack([offsets, collection.U, collection.V]))]
    if len(offsets) > 1 and collection.get_array() is not None:  # as `hexbin` draws
        return [_series("shape", label, np.ma.column_stack([offsets, collection.get_array()]))]
    vertices = [vertex for path in collection.get_paths() for vertex in path.vertices.tolist()]
    return [_series("shape", label, vertices)]


def _scatter(collection: Any, legend: _Legend) -> list[Record]:
    """One series for each legend entry among its colours."""
    is_3d = hasattr(collection, "_offsets3d")
    points = np.ma.column_stack(collection._offsets3d) if is_3d else collection.get_offsets()
    shades = collection.get_array()
    if shades is not None and len(shades) == len(points):
        return [_series("coloured scatter", "", np.ma.column_stack([points, shades]))]
    colours = mpl.collections.Collection.get_facecolor(collection)
    if len(colours) != len(points) or len(points) < 2:
        return [
            _series("scatter", legend.label(collection.get_label(), _colour(collection)), points)
        ]
    distinct, groups = np.unique(colours, axis=0, return_inverse=True)
    labels = np.array(
        [legend.label(collection.get_label(), mpl.colors.to_hex(each)) for each in distinct]
    )
    by_point = labels[groups.ravel()]
    return [_series("scatter", str(each), points[by_point == each]) for each in np.unique(labels)]


def _pixels(image: Any) -> Any:
    """Each cell as its column, its row and its values."""
    rows, columns = np.indices(image.shape[:2])
    return np.ma.column_stack([columns.ravel(), rows.ravel(), image.reshape(rows.size, -1)])
