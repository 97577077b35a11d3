"""Recognizes a failure on an inferred input that correct work could have too."""

import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from grader.model import values
from grader.model.judgement import Cause, Verdict
from grader.model.observed import Observed
from grader.probe.inference.domain import Variant
from grader.probe.inference.invariants import is_number, type_of
from grader.probe.trials import Counterexample, Trials

_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]\d{1,3})?)")
_LIMIT_VERDICTS = Verdict.TIMEOUT, Verdict.MEMORY
_FLOAT_ERROR = Decimal("1e-6")
# Only a bug is slow on an input whose repr is this short, and whose numbers are this small.
_SMALL_LENGTH = 100
_SMALL_NUMBER = 500


def input_may_be_invalid(
    variant: Variant, found: Counterexample, cases: list[Variant], trials: Trials
) -> bool:
    """Whether the reference treats this input unlike the cases: it gives up, or makes a choice."""
    cases = [case for case in cases if case.layout == variant.layout]
    runs = filter(None, (trials.reference(case.table) for case in cases))
    known = {category for run in runs for category in _result_categories(run)}
    # A None, a -1 or an empty list, where no case has one, is how a reference gives up.
    new = {category for _, category in set(_result_categories(found.expected)) - known}
    if re.search(r"-\d", repr(variant.values)):
        new.discard(-1)  # Among negative numbers it is an ordinary result.
    return bool(new) or _breaks_a_tie(variant, cases, trials) or not trials.is_repeatable(found)


def difference_may_be_harmless(variant: Variant, found: Counterexample) -> bool:
    """Whether it is only in rounding, or in the time, memory or stack that a big input needs."""
    failure = found.got.judgement
    if not failure:
        return _differ_only_in_rounding(found.expected, found.got)
    hit_a_limit = failure.verdict in _LIMIT_VERDICTS or failure.cause is Cause.RECURSION
    written = repr(variant.values)
    is_small = len(written) <= _SMALL_LENGTH and all(
        abs(Decimal(number)) <= _SMALL_NUMBER for number in _NUMBER.findall(written)
    )
    return hit_a_limit and not is_small


def _result_categories(observed: Observed) -> Iterator[tuple[str, object]]:
    """Each output's name with its type, and also with -1 or "empty" if it is that."""
    for name, output in observed.outputs.items():
        value = values.decode(output.content) if output.form == "value" else output.content
        yield name, type_of(value)
        if is_number(value) and value == -1:
            yield name, -1
        if isinstance(value, str | bytes | list | tuple | dict | set) and not value:
            yield name, "empty"


def _breaks_a_tie(variant: Variant, cases: list[Variant], trials: Trials) -> bool:
    """Whether the result depends on the order within a value here, but in none of the cases."""

    def order_matters(each: Variant, index: int, reverse: Callable[[Any], Any]) -> bool:
        old = each.values
        other = replace(each, values=(*old[:index], reverse(old[index]), *old[index + 1 :]))
        return other.key != each.key and not trials.have_same_result(each.table, other.table)

    return any(
        order_matters(variant, index, reverse)
        and not any(order_matters(case, index, reverse) for case in cases)
        for index in range(len(variant.values))
        for reverse in (_reverse_items, _reverse_words)
    )


def _reverse_items(value: Any) -> Any:
    if isinstance(value, dict):
        return dict(reversed(value.items()))
    return value[::-1] if isinstance(value, list | str) else value


def _reverse_words(value: Any) -> Any:
    if isinstance(value, list):
        return [_reverse_words(item) for item in reversed(value)]
    return " ".join(reversed(value.split(" "))) if isinstance(value, str) else value


def _differ_only_in_rounding(expected: Observed, got: Observed) -> bool:
    # Splitting on a group leaves the numbers at the odd indexes.
    ours, theirs = (_NUMBER.split(_serialized(each)) for each in (expected, got))
    if ours == theirs or ours[::2] != theirs[::2]:
        return False
    return all(map(_is_close, ours[1::2], theirs[1::2]))


def _serialized(observed: Observed) -> str:
    contents = [output.content for output in observed.outputs.values()]
    return json.dumps(contents, default=lambda content: content.decode("latin-1"))


def _is_close(one: str, other: str) -> bool:
    """Equal but for floating-point error, or one apart in the last decimal."""
    first, second = Decimal(one), Decimal(other)
    decimals = max(-int(number.as_tuple().exponent) for number in (first, second))
    if decimals <= 0:
        return first == second
    allowed = max(Decimal(1).scaleb(-decimals), _FLOAT_ERROR * (1 + abs(first)))
    return abs(first - second) <= allowed
