"""Chooses a shape for the values that the cases have in one place."""

import ast
import math
import re
from collections.abc import Sequence
from typing import Any

from grader.probe.inference import shapes, strings, traits
from grader.probe.inference.shapes import Shape

_LONGEST_RECORD = 3  # Rows that are all this short, and equally long, are pairs or triples.


class Learner:
    """Makes shapes. With `shrinking`, they admit sequences that are shorter than any sample.

    The reference's source tells it which numbers matter, and which words have a meaning.
    """

    def __init__(self, reference: str, *, shrinking: bool) -> None:
        self._shrinking = shrinking
        self._numbers: list[float] = []
        self._keywords: set[str] = set()
        for constant in _constants(reference):
            if traits.is_number(constant):
                self._numbers.append(constant)
            elif isinstance(constant, str) and len(constant.strip()) > 1:
                self._keywords.add(constant.strip().lower())

    def shape_of(self, samples: Sequence[Any], *, is_item: bool = False) -> Shape:
        """`is_item` says that the samples are the items of sequences."""
        types = list(dict.fromkeys(map(type, samples)))
        if len(types) > 1:
            by_type = {
                kind: self.shape_of([each for each in samples if type(each) is kind])
                for kind in types
            }
            return shapes.Either(samples, by_type)
        if not any(samples):
            return Shape(samples)
        if traits.is_number(samples[0]):
            return self._of_numbers(samples)
        if types == [str]:
            return self._of_strings(samples)
        if types == [dict]:
            return self._of_dicts(samples)
        if types[0] in (list, tuple, set):
            return self._of_sequences(samples, is_item)
        return Shape(samples)

    def _of_numbers(self, samples: Sequence[Any]) -> Shape:
        different = set(samples)
        # A few numbers that come again and again, and that the reference names, are codes.
        are_codes = len(samples) >= 2 * len(different) and different <= set(self._numbers)
        if are_codes or any(type(n) is float and not math.isfinite(n) for n in samples):
            return Shape(samples)
        return shapes.Number(samples, self._numbers)

    def _of_strings(self, samples: Sequence[str]) -> Shape:
        """If the reference knows half of them, as it does commands, no others are safe."""
        different = {sample.lower() for sample in samples}
        known = [each for each in different if {each, *re.findall(r"\w+", each)} & self._keywords]
        if 2 * len(known) >= len(different) or len(different) == 1 or not strings.is_free(samples):
            return Shape(samples)
        return strings.Text(samples, shapes.Lengths(samples, self._shrinking))

    def _of_dicts(self, samples: Sequence[dict[Any, Any]]) -> Shape:
        if len({tuple(sample) for sample in samples}) == 1:
            fields = [tuple(sample.items()) for sample in samples]
            return shapes.Entries(samples, self._record(fields))
        return shapes.Entries(samples, self.shape_of([list(each.items()) for each in samples]))

    def _of_sequences(self, samples: Sequence[Any], is_item: bool) -> Shape:
        items = [item for sample in samples for item in sample]
        is_mixed = len({traits.is_number(item) or type(item) for item in items}) > 1
        length = len(samples[0])
        if type(samples[0]) is not set and all(len(sample) == length for sample in samples):
            is_row = is_item and length <= _LONGEST_RECORD
            if is_mixed or is_row or type(samples[0]) is tuple:
                return self._record(samples)
        if is_mixed and any(isinstance(item, str) for item in items):
            return Shape(samples)  # Such as the tokens of a formula, where order is grammar.
        lengths = shapes.Lengths(samples, self._shrinking)
        return shapes.Items(samples, self.shape_of(items, is_item=True), lengths)

    def _record(self, samples: Sequence[Any]) -> Shape:
        columns = zip(*samples, strict=True)
        return shapes.Record(samples, [self.shape_of(column) for column in columns])


def _constants(source: str) -> list[Any]:
    """The constants in the code. `"__main__"` and docstrings do no harm among them."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return []  # Running the reference will say what is wrong with it.
    return [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
