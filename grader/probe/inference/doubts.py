"""The reasons to drop a disagreement on an inferred input, which show only once it has been run."""

import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from grader.model import values
from grader.model.observed import Observed, Output
from grader.model.results import Verdict
from grader.probe.inference import traits
from grader.probe.inference.domain import Domain, Variant
from grader.probe.trials import Catch, Trials

_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]\d{1,3})?)")
_MINUS_ONE = "minus one"
_FLOAT_ERROR = Decimal("1e-6")
# On an input that is shorter to write than this, with no greater number, only a bug is slow.
_SMALL_LENGTH = 100
_SMALL_NUMBER = 500


class Doubts:
    """Tells whether an input may be unlawful, by what the reference makes of it."""

    def __init__(self, domain: Domain, trials: Trials) -> None:
        self._domain = domain
        self._trials = trials

    def may_be_unlawful(self, variant: Variant, catch: Catch) -> bool:
        cases = [case for case in self._domain.cases if case.form.layout == variant.form.layout]
        return (
            self._has_unheard_of_result(variant, catch.expected, cases)
            or self._has_a_tie(variant, cases)
            or not self._trials.is_repeatable(catch)
        )

    def _has_unheard_of_result(
        self, variant: Variant, expected: Observed, cases: list[Variant]
    ) -> bool:
        """A None, a -1 or an empty list, where no case has one, is how a reference gives up."""
        known = set()
        for case in cases:
            reference = self._trials.reference(case.table)
            if reference:
                known |= _sorts_of_result(reference)
        new = {sort for _, sort in _sorts_of_result(expected) - known}
        if re.search(r"-\d", repr(variant.values)):
            new.discard(_MINUS_ONE)  # Among negative numbers it is a result like any other.
        return bool(new)

    def _has_a_tie(self, variant: Variant, cases: list[Variant]) -> bool:
        """Whether the order of an input matters here, though it does in no case.

        The reference has then broken a tie, as between two commonest words, in a way of its own.
        """
        for place in range(len(variant.values)):
            for reverse in _reverse_items, _reverse_words:
                if not self._order_matters(variant, place, reverse):
                    continue
                if not any(self._order_matters(case, place, reverse) for case in cases):
                    return True
        return False

    def _order_matters(self, variant: Variant, place: int, reverse: Callable[[Any], Any]) -> bool:
        turned = list(variant.values)
        turned[place] = reverse(turned[place])
        other = replace(variant, values=tuple(turned))
        return other.key != variant.key and not self._trials.give_alike(variant.table, other.table)


def may_be_right(variant: Variant, catch: Catch) -> bool:
    """Whether right work could differ like this on a lawful input: in rounding, or in speed."""
    failure = catch.got.judgement
    if not failure:
        return _differ_only_in_rounding(catch.expected, catch.got)
    ran_out = failure.verdict in (Verdict.TIMEOUT, Verdict.MEMORY) or "Recursion" in failure.cause
    written = repr(variant.values)
    is_small = len(written) <= _SMALL_LENGTH and all(
        abs(Decimal(number)) <= _SMALL_NUMBER for number in _NUMBER.findall(written)
    )
    return ran_out and not is_small


def _sorts_of_result(observed: Observed) -> set[tuple[str, object]]:
    return {(name, sort) for name, output in observed.outputs.items() for sort in _sorts(output)}


def _sorts(output: Output) -> Iterator[object]:
    value = values.decode(output.content) if output.form == "value" else output.content
    if traits.is_number(value):
        yield "a number"
        if value == -1:
            yield _MINUS_ONE
        return
    yield type(value)
    if isinstance(value, str | bytes | list | tuple | dict | set) and not value:
        yield "empty"


def _reverse_items(value: Any) -> Any:
    if isinstance(value, dict):
        return dict(reversed(value.items()))
    return value[::-1] if isinstance(value, list | str) else value


def _reverse_words(value: Any) -> Any:
    if isinstance(value, list):
        return [_reverse_words(item) for item in reversed(value)]
    return " ".join(reversed(value.split(" "))) if isinstance(value, str) else value


def _differ_only_in_rounding(expected: Observed, got: Observed) -> bool:
    # Splitting on a group leaves the numbers at the odd places.
    ours, theirs = (_NUMBER.split(_as_text(each)) for each in (expected, got))
    if ours == theirs or ours[::2] != theirs[::2]:
        return False
    return all(map(_is_close, ours[1::2], theirs[1::2]))


def _as_text(observed: Observed) -> str:
    contents = [output.content for output in observed.outputs.values()]
    return json.dumps(contents, default=lambda content: content.decode("latin-1"))


def _is_close(one: str, other: str) -> bool:
    """Equal but for a float's error, or one apart in a last decimal, as when a half is rounded."""
    first, second = Decimal(one), Decimal(other)
    decimals = max(-int(number.as_tuple().exponent) for number in (first, second))
    if decimals <= 0:
        return first == second
    allowed = max(Decimal(1).scaleb(-decimals), _FLOAT_ERROR * (1 + abs(first)))
    return abs(first - second) <= allowed
