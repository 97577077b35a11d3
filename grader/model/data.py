"""Tables and figures as plain data. The guest's `frames.py` and `figures.py` produce them.

A teacher's checker gets these records, so their fields are public API.
"""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct


class Column(Struct, frozen=True):
    """A column, or a level of an index. A missing value is None, and a date is its text."""

    name: Any
    kind: Literal[
        "empty", "boolean", "integer", "float", "text", "datetime", "timedelta", "Period",
        "Interval", "dtype", "other",
    ]  # fmt: skip
    cells: list[Any]


class Table(Struct, frozen=True):
    """A pandas DataFrame, or a Series, which has one column."""

    type_name: Literal["DataFrame", "Series"]
    levels: list[Column]  # of the index
    data: list[Column]
    is_numbered: bool  # whether it has the default index, which only counts the rows

    def __post_init__(self) -> None:
        lengths = {len(column.cells) for column in self.levels + self.data}
        is_series = self.type_name == "Series"
        if not self.levels or len(lengths) != 1 or (is_series and len(self.data) != 1):
            raise ValueError("a malformed table")

    def __len__(self) -> int:
        return len(self.levels[0].cells)

    def __iter__(self) -> Iterator[Any]:
        """As in pandas: a Series' values, or a DataFrame's column names."""
        return iter(self.data[0].cells if self.type_name == "Series" else self.columns)

    def __getitem__(self, name: object) -> list[Any]:
        """The cells of the column with that name."""
        for column in self.data:
            if column.name == name:
                return column.cells
        raise KeyError(name)

    @property
    def columns(self) -> list[Any]:
        return [column.name for column in self.data]

    @property
    def index(self) -> list[Any]:
        """Each row's label, which is a tuple in a MultiIndex."""
        cells = [level.cells for level in self.levels]
        return cells[0] if len(cells) == 1 else list(zip(*cells, strict=True))

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self),) if self.type_name == "Series" else (len(self), len(self.data))


class Axis(Struct, frozen=True):
    """An axis, with what its positions stand for. Dates are counted in days from 1970."""

    label: str
    scale: str
    names: list[tuple[float, str]] = []  # the positions that have a category's name
    periods: list[tuple[float, float, float]] = []  # a position, and its first and last date
    is_dates: bool = False


class Series(Struct, frozen=True):
    """One line, set of bars or the like. `label` is its text in the legend.

    | kind                           | a point                                               |
    | ------------------------------ | ----------------------------------------------------- |
    | line, steps, scatter, shape    | x, y                                                  |
    | coloured scatter, image        | x, y, value                                           |
    | arrows                         | x, y, u, v                                            |
    | bar, barh                      | position, length, base                                |
    | box, boxh                      | position, whisker, quartile, median, quartile, whisker |
    | horizontal line, vertical line | position                                              |
    | pie                            | a wedge's share                                       |
    """

    kind: str
    label: str
    points: list[list[float]]

    def __post_init__(self) -> None:
        if len(set(map(len, self.points))) != 1 or not self.points[0]:
            raise ValueError("a malformed series")


class Panel(Struct, frozen=True):
    """One Axes."""

    title: str
    x: Axis
    y: Axis
    series: list[Series]


class Figure(Struct, frozen=True):
    """What a matplotlib Figure, or one of its Axes, shows."""

    title: str
    panels: list[Panel]

    def __hash__(self) -> int:
        """A live figure is hashable, so it may arrive in a set or as a key."""
        return hash((self.title, *(panel.title for panel in self.panels)))
