"""Remembers the figures that a submission draws, even those that it then closes or clears.

It never imports matplotlib.
"""

from __future__ import annotations

import sys

from .figures import UnreadableError, describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_KEPT = 100  # A loop may draw and close thousands of figures.
_kept: list[Any] = []  # figures, and a `Cleared` for each that was cleared, oldest first


class Cleared:
    """What a figure showed before it was cleared, as `figures.describe` gives it."""

    def __init__(self, description: object) -> None:
        self.description = description


def watch() -> None:
    """Remember figures from now on. It does nothing until matplotlib has been imported."""
    module = sys.modules.get("matplotlib.figure")
    if module is None or module.Figure.clear.__module__ == __name__:
        return
    original = module.Figure.clear

    def clear(figure: Any, *args: object, **kwargs: object) -> None:
        """`Figure.__init__` calls this too, so it sees every new figure."""
        if figure not in _kept:
            _kept.append(figure)
        elif _has_data(figure):
            try:
                _kept.insert(_kept.index(figure), Cleared(describe(figure)))
            except UnreadableError:
                _kept.insert(_kept.index(figure), object())
        del _kept[:-_MAX_KEPT]
        original(figure, *args, **kwargs)

    module.Figure.clear = clear


def restart(close: bool = False) -> None:
    """Forget the figures so far. With `close`, the next plot starts on an empty figure."""
    _kept.clear()
    watch()
    if close and "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")


def figures() -> list[object]:
    """The figures that have been drawn, oldest first. A `code` case may call this."""
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    managers = sorted(helpers.Gcf.figs.items()) if helpers else []
    unseen = [each.canvas.figure for _, each in managers if each.canvas.figure not in _kept]
    return [each for each in unseen + _kept if not hasattr(each, "axes") or _has_data(each)]


def _has_data(figure: Any) -> bool:
    return any(axes.has_data() for axes in figure.axes)
