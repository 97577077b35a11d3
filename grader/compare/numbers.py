"""Says when two floating-point numbers count as the same, in a value or in text."""

import cmath

from grader.assignment.model import Comparison

_USUAL = 1e-9  # relative from 1 upwards, and absolute below that
_SIX_DIGITS = 1e-6  # However small a number is, this much of it has to be right.
_LAST_DIGIT = 1e-15  # As floats, 1.01 and 1.0 are a little more than 0.01 apart.
# Rounding leaves a number of about this size where the exact result is 0, as in sin(pi).
_LEAST_RESIDUE, _MOST_RESIDUE = 1e-17, 1e-12


def has_tolerance(options: Comparison) -> bool:
    """Whether the teacher has set one."""
    return options.tolerance is not None or options.relative_tolerance is not None


def allowance(size: float, options: Comparison, *, lenient: bool = False) -> float:
    """How far a number may be from an expected one whose absolute value is `size`.

    With `lenient`, a difference that may or may not be due to rounding is allowed too.
    """
    if size == 0 and options.tolerance is None:
        return _USUAL
    if has_tolerance(options):
        allowed = max(options.tolerance or 0, (options.relative_tolerance or 0) * size)
        return allowed + _LAST_DIGIT * size if allowed else 0
    allowed = min(_USUAL * max(size, 1), _SIX_DIGITS * size)
    return max(allowed, _MOST_RESIDUE) if lenient and size >= _LEAST_RESIDUE else allowed


def are_near(
    expected: complex, got: complex, options: Comparison, *, lenient: bool = False
) -> bool:
    try:
        if not (cmath.isfinite(expected) and cmath.isfinite(got)):
            return expected == got or (cmath.isnan(expected) and cmath.isnan(got))
        return abs(got - expected) <= allowance(abs(expected), options, lenient=lenient)
    except OverflowError:
        return False
