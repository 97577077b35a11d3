"""Moved to `common/pixels.py`."""

from grader.common.pixels import rgb_rows

__all__ = ["rgb_rows"]
