"""Learns a shape from the values that the cases have in one slot, and mutates and shrinks them."""

import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from random import Random
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from grader.probe.inference import invariants
from grader.probe.inference.invariants import is_number, items_of

_MIN_NUMBERS = 4  # With fewer distinct numbers, that all are even or prime counts as chance.
_MIN_LENGTHS = 3  # The same, for lengths that are all even or all odd.
_SHRUNK_LENGTH = 2  # A failing input may be shrunk to this length, even if every case is longer.
_MAX_RECORD_LENGTH = 3  # Rows that are all this short, and equally long, are pairs or triples.
_MIN_WORD_SHARE = 0.7
# A word, with the punctuation that prose puts in and around it.
_WORD = re.compile(r"""["'(¿¡«]*[^\W\d_]+(['’-][^\W\d_]+)*["')»]*[.,;:!?]*["')»]*""")  # noqa: RUF001


class Shape:
    """A set of values. This one holds only the samples, and a subclass holds more like them.

    `mutate` and `shrink` may leave the set, so the caller filters their results with `admits`.
    """

    def __init__(self, samples: Sequence[Any]) -> None:
        self.samples = sorted({repr(each): each for each in samples}.values(), key=size)
        self.type = type(samples[0])

    def admits(self, value: Any) -> bool:
        return repr(value) in map(repr, self.samples)

    def mutate(self, value: Any, rng: Random) -> Any:
        """The value with one random change."""
        return rng.choice(self.samples)

    def shrink(self, value: Any) -> Iterator[Any]:
        """Candidates for a smaller value, with the biggest steps first."""
        return (sample for sample in self.samples if size(sample) < size(value))

    def draw(self, rng: Random) -> Any:
        """A random value of this shape."""
        sample = rng.choice(self.samples)
        mutated = self.mutate(sample, rng)
        return mutated if self.admits(mutated) else sample


class Learner:
    """Chooses shapes. With `shrinking`, they admit sequences that are shorter than any sample.

    The constants in the reference tell which numbers are boundaries and which words are keywords.
    """

    def __init__(self, constants: Sequence[Any], *, shrinking: bool) -> None:
        self._shrinking = shrinking
        self._numbers = list(filter(is_number, constants))
        words = [each.strip().lower() for each in constants if isinstance(each, str)]
        self._keywords = {word for word in words if len(word) > 1}

    def shape_of(self, samples: Sequence[Any], *, is_item: bool = False) -> Shape:
        """`is_item` says that the samples are the items of containers."""
        types = dict.fromkeys(map(type, samples))
        if len(types) > 1:
            return Union(
                samples, [self.shape_of([s for s in samples if type(s) is t]) for t in types]
            )
        if any(samples):
            if is_number(samples[0]) and not self._are_codes(samples):
                return Number(samples, self._numbers)
            if str in types and not self._are_keywords(samples) and is_free_text(samples):
                return Text(samples, self._lengths(samples))
            if type(samples[0]) in (list, tuple, set, dict):
                return self._container(samples, is_item)
        return Shape(samples)

    def _are_codes(self, numbers: Sequence[Any]) -> bool:
        """Whether they are a few that recur and that the reference names, or are not finite."""
        if any(type(number) is float and not math.isfinite(number) for number in numbers):
            return True
        return len(numbers) >= 2 * len(set(numbers)) and set(numbers) <= set(self._numbers)

    def _are_keywords(self, strings: Sequence[str]) -> bool:
        """Whether they are all the same, or the reference names half of them, like commands."""
        distinct = {string.lower() for string in strings}
        known = [each for each in distinct if {each, *re.findall(r"\w+", each)} & self._keywords]
        return len(distinct) == 1 or 2 * len(known) >= len(distinct)

    def _container(self, samples: Sequence[Any], is_item: bool) -> Shape:
        first, rows = samples[0], list(map(items_of, samples))
        items = [item for row in rows for item in row]
        is_mixed = len(set(map(invariants.type_of, items))) > 1
        if isinstance(first, dict):
            is_record = len(set(map(tuple, samples))) == 1  # They all have the same keys.
        elif isinstance(first, set) or len(set(map(len, rows))) > 1:
            is_record = False
        else:
            is_short_row = is_item and len(first) <= _MAX_RECORD_LENGTH
            is_record = is_mixed or is_short_row or isinstance(first, tuple)
        if is_record:
            return Record(samples, [self.shape_of(column) for column in zip(*rows, strict=True)])
        if is_mixed and any(isinstance(item, str) for item in items):
            return Shape(samples)  # Such as the tokens of a formula, whose order is a grammar.
        return Collection(samples, self.shape_of(items, is_item=True), self._lengths(samples))

    def _lengths(self, samples: Sequence[Any]) -> range:
        seen = set(map(len, samples))
        step = 2 if len(seen) >= _MIN_LENGTHS and len({n % 2 for n in seen}) == 1 else 1
        least = min(seen)
        if self._shrinking and len(seen) > 1:
            least = min(least, _SHRUNK_LENGTH + least % step)
        return range(least, max(seen) + 1, step)


class Union(Shape):
    """Values of several types, with a shape for each type."""

    def __init__(self, samples: Sequence[Any], members: Sequence[Shape]) -> None:
        super().__init__(samples)
        self._by_type = {member.type: member for member in members}

    def admits(self, value: Any) -> bool:
        return type(value) in self._by_type and self._by_type[type(value)].admits(value)

    def mutate(self, value: Any, rng: Random) -> Any:
        return self._by_type[type(value)].mutate(value, rng)

    def shrink(self, value: Any) -> Iterator[Any]:
        return self._by_type[type(value)].shrink(value)


class Number(Shape):
    """Integers or floats in the samples' range, with no more decimals than the samples have.

    `boundaries` are the numbers in the reference, near which a bug is likeliest.
    """

    def __init__(self, samples: Sequence[Any], boundaries: Sequence[float]) -> None:
        super().__init__(samples)
        self._min, self._max = min(samples), max(samples)
        self._boundaries = [n for n in [0, 1, *boundaries] if self._min <= n <= self._max]
        self._decimals = max(0, *(-int(Decimal(repr(n)).as_tuple().exponent) for n in samples))
        self._step = 1
        self._invariants: set[str] = set()
        if self.type is int and len(self.samples) >= _MIN_NUMBERS:
            self._step = math.gcd(*samples)
            self._invariants = invariants.common(invariants.of_integer, self.samples)

    def admits(self, value: Any) -> bool:
        if type(value) is not self.type or not self._min <= value <= self._max:
            return False
        if value != self._rounded(value) or (value == 0 and 0 not in self.samples):
            return False
        return not self._invariants or self._invariants <= invariants.of_integer(value)

    def mutate(self, value: Any, rng: Random) -> Any:
        unit = self._step if self.type is int else 10**-self._decimals
        near = rng.choice([value, *rng.choices(self.samples + self._boundaries, k=2)])
        least, span = Decimal(self._min), Decimal(self._max) - Decimal(self._min)
        choices = [
            near,
            near + unit * rng.choice([-2, -1, 1, 2]),
            least + span * Decimal(rng.random()),
            least + span * Decimal(rng.random() ** 8),  # A wide range has few small numbers.
            _with_a_digit_changed(int(near), rng),
        ]
        return self._rounded(rng.choice(choices))

    def shrink(self, value: Any) -> Iterator[Any]:
        goal = min(max(0, self._min), self._max)
        digits = str(int(abs(value)))
        sign = -1 if value < 0 else 1
        candidates = [goal, *self.samples, *(goal + n * self._step for n in range(1, 10)), -value]
        for index in range(len(digits)):
            for digit in "", "0", "1":
                candidates.append(sign * int(f"0{digits[:index]}{digit}{digits[index + 1 :]}"))
        candidates += [(value + goal) // 2, value - sign * self._step]
        return (each for each in map(self._rounded, candidates) if size(each) < size(value))

    def _rounded(self, number: Any) -> Any:
        if self.type is int:
            return int(number) // self._step * self._step
        return round(float(number), self._decimals)


class Text(Shape):
    """Strings in the samples' alphabet, whose character classes meet only as they do there.

    So there is no capital inside a word, double space or leading space, unless a case has one.
    """

    def __init__(self, samples: Sequence[str], lengths: range) -> None:
        super().__init__(samples)
        self._lengths = lengths
        alphabet = set("".join(samples))
        for letters in ascii_lowercase, ascii_uppercase:
            if len(alphabet & set(letters)) >= len(letters) / 2:
                alphabet |= set(letters)
        self._alphabet = sorted(alphabet)
        self._words = sorted({word for sample in samples for word in sample.split()}) or [""]
        self._ngrams = set().union(*map(invariants.class_ngrams, samples))
        self._invariants = invariants.common(invariants.of_text, samples)

    def admits(self, value: Any) -> bool:
        return (
            type(value) is str
            and len(value) in self._lengths
            and set(value).issubset(self._alphabet)
            and invariants.class_ngrams(value) <= self._ngrams
            and self._invariants <= invariants.of_text(value)
        )

    def mutate(self, value: Any, rng: Random) -> Any:
        if " " in self._alphabet and rng.random() < 0.4:
            words = value.split(" ")
            return " ".join(_spliced(words, [rng.choice(rng.choice([words, self._words]))], rng))
        character = rng.choice(rng.choice([value or self._alphabet, self._alphabet]))
        return _spliced(value, rng.choice([character, character, character.swapcase()]), rng)

    def shrink(self, value: Any) -> Iterator[Any]:
        yield from super().shrink(value)
        yield from map(" ".join, shorter(value.split(" ")))
        yield from shorter(value)
        for index in range(len(value) - 1):
            yield _without(value, index, 2)  # Brackets go in pairs.


class Collection(Shape):
    """Lists, tuples, sets or dicts whose items all have the shape `item`."""

    def __init__(self, samples: Sequence[Any], item: Shape, lengths: range) -> None:
        super().__init__(samples)
        self._item = item
        self._lengths = lengths
        self._invariants = invariants.common(invariants.of_collection, samples)

    def admits(self, value: Any) -> bool:
        return (
            type(value) is self.type
            and len(value) in self._lengths
            and all(map(self._item.admits, items_of(value)))
            and self._invariants <= invariants.of_collection(value)
        )

    def mutate(self, value: Any, rng: Random) -> Any:
        items = items_of(value)
        index = rng.randrange(len(items)) if items else 0
        change = rng.choice(["mutate", "mutate", "add", "repeat", "drop", "shuffle", "redraw"])
        if not items or change == "add":
            items.insert(rng.randint(0, len(items)), self._item.draw(rng))
        elif change == "mutate":
            items[index] = self._item.mutate(items[index], rng)
        elif change == "repeat":
            items[rng.randrange(len(items))] = items[index]
        elif change == "drop":
            del items[index]
        elif change == "shuffle":
            rng.shuffle(items)
        else:
            items = [self._item.draw(rng) for _ in items]
        if self._invariants & {"ascending", "descending"} and all(map(is_number, items)):
            items.sort(reverse="ascending" not in self._invariants)
        return self.type(items)

    def shrink(self, value: Any) -> Iterator[Any]:
        items = items_of(value)
        yield from map(self.type, shorter(items))
        if (
            items
            and self.type is not dict
            and all(isinstance(r, list | tuple | str) for r in items)
        ):
            for column in range(len(items[0])):
                narrower = [_without(row, column) for row in items]
                yield self.type(narrower)
                yield self.type(_without(narrower, column))  # A square stays square.
        for index, item in enumerate(items):
            for smaller in self._item.shrink(item):
                yield self.type([*items[:index], smaller, *items[index + 1 :]])
                if items.count(item) > 1:  # The failure may need them to stay equal.
                    yield self.type([smaller if each == item else each for each in items])


class Record(Shape):
    """Tuples or lists of one length, or dicts with the same keys. Each field has its own shape."""

    def __init__(self, samples: Sequence[Any], fields: Sequence[Shape]) -> None:
        super().__init__(samples)
        self._fields = fields
        self._invariants = invariants.common(invariants.of_record, samples)

    def admits(self, value: Any) -> bool:
        return (
            type(value) is self.type
            and len(value) == len(self._fields)
            and all(f.admits(item) for f, item in zip(self._fields, items_of(value), strict=True))
            and self._invariants <= invariants.of_record(value)
        )

    def mutate(self, value: Any, rng: Random) -> Any:
        items = items_of(value)
        if len(items) != len(self._fields) or not items:
            return value
        index = rng.randrange(len(items))
        return self._replaced(items, index, self._fields[index].mutate(items[index], rng))

    def shrink(self, value: Any) -> Iterator[Any]:
        items = items_of(value)
        sequences = [item for item in items if isinstance(item, list | str)]
        if len(sequences) > 1:  # They may have to stay equally long.
            for index in range(max(map(len, sequences))):
                yield self.type(
                    _without(x, index) if isinstance(x, list | str) else x for x in items
                )
        for index, field in enumerate(self._fields):
            for smaller in field.shrink(items[index]):
                yield self._replaced(items, index, smaller)

    def _replaced(self, items: list[Any], index: int, new: Any) -> Any:
        """The record with one field replaced, and the fields that equal or count it updated."""
        items = list(items)
        for other in range(len(items)):
            counts = {f"number {other} <= length {index}", f"length {index} <= number {other}"}
            if other == index or f"{index} == {other}" in self._invariants:
                items[other] = new
            elif counts <= self._invariants and hasattr(new, "__len__"):
                items[other] = len(new)
        return self.type(items)


def size(value: object) -> tuple[int, str]:
    """The order for shrinking: by the length of the repr, and then alphabetically."""
    written = repr(value)
    return len(written), written


def is_free_text(samples: Sequence[str]) -> bool:
    """Whether the strings are prose, or use a few characters in every possible order.

    A date, a formula or a Roman numeral is neither, and most changes would make it invalid.
    """
    characters = set("".join(samples))
    bigrams = {pair for sample in samples for pair in pairwise(sample)}
    if len(bigrams) == len(characters) ** 2 or max(map(len, samples)) <= 1:
        return True
    tokens = " ".join(samples).split()
    words = list(filter(_WORD.fullmatch, tokens))
    is_roman = {character.upper() for character in characters} <= set("IVXLCDM")
    return len(words) > _MIN_WORD_SHARE * len(tokens) and not is_roman


def _with_a_digit_changed(number: int, rng: Random) -> int:
    digits = list(str(abs(number)))
    digits[rng.randrange(len(digits))] = rng.choice("0123456789")
    return int("".join(digits)) * (-1 if number < 0 else 1)


def _spliced(sequence: Any, new: Any, rng: Random) -> Any:
    """The sequence after one random insertion of `new`, replacement by `new`, or deletion."""
    index = rng.randint(0, len(sequence))
    before, after = sequence[:index], sequence[index:]
    return rng.choice([before + new + after, before + new + after[1:], before + after[1:]])


def _without(sequence: Any, start: int, length: int = 1) -> Any:
    return sequence[:start] + sequence[start + length :]


def shorter(sequence: Any) -> Iterator[Any]:
    """The sequence with a slice deleted: first all of it, then each half, down to each item."""
    length = len(sequence)
    while length:
        yield from (_without(sequence, start, length) for start in range(0, len(sequence), length))
        length //= 2
