"""Floating-point tolerance, for numbers in values and in text."""

import cmath
import math

from grader.model.assignment import Comparison

_DEFAULT = 1e-9  # relative from 1 upwards, and absolute below that
_SIX_DIGITS = 1e-6  # Relative: even a tiny number needs six correct significant digits.
_LAST_DIGIT = 1e-15  # As floats, 1.01 and 1.0 are a little more than 0.01 apart.
# Where the exact result is 0, as in r * sin(pi), rounding leaves a residue of up to _DEFAULT.
_RESIDUES_APART = 1e5  # the largest allowed ratio between two such residues
_RESIDUE = 1e-12  # the absolute error that a residue may add to a larger number
_FLOAT32_BITS, _ROUND_BITS = 24, 16
_LARGEST_SURE_FLOAT32 = 1024  # Above it, a number as simple as 70000.25 needs many bits too.


def has_tolerance(options: Comparison) -> bool:
    """Whether the teacher has set a tolerance."""
    return options.tolerance is not None or options.relative_tolerance is not None


def allowance(size: float, options: Comparison, *, lenient: bool = False) -> float:
    """The absolute tolerance for an expected number whose absolute value is `size`.

    With `lenient`, a difference that may or may not be due to rounding is allowed too.
    """
    if size == 0 and options.tolerance is None:
        return _DEFAULT
    if has_tolerance(options):
        allowed = max(options.tolerance or 0, (options.relative_tolerance or 0) * size)
        return allowed + _LAST_DIGIT * size if allowed else 0
    allowed = min(_DEFAULT * max(size, 1), _SIX_DIGITS * size)
    if _fits(size, _FLOAT32_BITS):
        is_sure = size < _LARGEST_SURE_FLOAT32 and not _fits(size, _ROUND_BITS)
        allowed = _SIX_DIGITS * size if is_sure or lenient else allowed
    if lenient:
        return max(allowed, min(_DEFAULT, _RESIDUES_APART * size) if size < _DEFAULT else _RESIDUE)
    return allowed


def _fits(size: float, bits: int) -> bool:
    """Whether the number has at most that many significant bits."""
    return math.ldexp(math.frexp(size)[0], bits).is_integer()


def _rules_out_float32(expected: float, got: float) -> bool:
    """A round number fits a float32 by chance, so the other number has to show it."""
    if expected < 2**_FLOAT32_BITS and expected % 1 == got % 1 == 0:
        return True
    return _fits(expected, _ROUND_BITS) and not _fits(got, _FLOAT32_BITS)


def are_near(
    expected: complex, got: complex, options: Comparison, *, lenient: bool = False
) -> bool:
    try:
        if not (cmath.isfinite(expected) and cmath.isfinite(got)):
            return expected == got or (cmath.isnan(expected) and cmath.isnan(got))
        size = abs(expected)
        lenient = lenient and (size < _DEFAULT or not _rules_out_float32(size, abs(got)))
        return abs(got - expected) <= allowance(size, options, lenient=lenient)
    except OverflowError:
        return False
