"""Mutates an expected value for a decoy: a deliberately wrong test that detects cheating.

`suites/decoy_sites.py` chooses the values, and calls this on literals.
For any other expression, the decoy calls it at run time.
"""

import sys
from typing import Any

VARIANTS = 3  # A student has to pass them all. The first looks like a real value.
# The guest adds two builtins with these names, for decoys to call.
CHANGE = "_adjusted"
MARKER = "_checked"

_SUFFIXES = "s", "qz", "\u00a7x7"
_HUGE_FACTOR = 10**12  # outside any tolerance


def changed(value: Any, variant: int, is_approximate: bool = False) -> Any:
    """A value that is unequal to `value`. Raises TypeError if it can't make one.

    Variant 0 changes the last item of a container, and the other variants change every item.
    """
    kind = type(value)
    if kind is bool:
        return not value
    if value is None:
        return variant == 1
    if kind in (int, float, complex) or _is_numeric_array(value):
        return _changed_number(value, variant, is_approximate or kind is not int)
    if kind is str:
        text = value.rstrip()  # The tests may strip it.
        return text + _SUFFIXES[variant] + value[len(text) :]
    if kind is bytes:
        return value + _SUFFIXES[variant].encode()
    if kind is dict:
        items = changed(list(value.values()), variant, is_approximate)
        result = dict(zip(value or [variant], items, strict=True))
        if value and variant:  # The test may read only the keys.
            result[changed([*value][-1], variant)] = items[-1]
            if len(result) == len(value):
                raise TypeError("the keys stay the same")
        return result
    if kind not in (list, tuple, set, frozenset):
        if kind.__module__.partition(".")[0] in sys.stdlib_module_names:  # such as a date
            return changed("other", variant)
        raise TypeError(f"a {kind.__name__} can't be changed")
    items = list(value) if kind in (list, tuple) else sorted(value, key=repr)
    if not items and is_approximate:
        raise TypeError("NumPy takes an empty array to be close to anything")
    if not items:
        return kind([variant])
    unchanged = len(items) - 1 if variant == 0 else 0
    items[unchanged:] = [changed(item, variant, is_approximate) for item in items[unchanged:]]
    if kind in (set, frozenset) and set(items) == value:
        raise TypeError("the changed items make the same set")
    return kind(items)


def _changed_number(number: Any, variant: int, is_approximate: bool) -> Any:
    size, sign = abs(number), 1 if type(number) not in (int, float) or number >= 0 else -1
    if is_approximate:
        step = (size / 2 + 1, (size + 1.0) * _HUGE_FACTOR, 2 * size + 11)[variant]
    else:
        step = (1, size + 7, 2 * size + 11)[variant]
    result = number + sign * step
    is_same = result == number  # as with infinity
    is_unchanged = is_same | (result != result)
    if is_unchanged.all() if _is_numeric_array(number) else is_unchanged:
        raise TypeError("the number stays the same")
    return result


def _is_numeric_array(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    if numpy is None or not (type(value) is numpy.ndarray or isinstance(value, numpy.generic)):
        return False
    return bool(value.size) and value.dtype.kind in "iufc"
