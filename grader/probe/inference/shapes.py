"""The shapes of numbers and containers, each made from the values that cases have in one place."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from random import Random
from typing import Any

from grader.probe.inference import traits

_EVIDENT = 4  # With fewer different numbers, that all are even or prime is taken for chance.
_SHORT = 2  # A failing input may be shrunk to this length, even if every case is longer.


class Shape:
    """A set of values. This one holds just the samples, and each subclass more like them.

    `vary` and `simpler` may overstep, so the caller asks `admits` about what they give.
    """

    def __init__(self, samples: Sequence[Any]) -> None:
        self.samples = sorted({repr(each): each for each in samples}.values(), key=size)

    def admits(self, value: Any) -> bool:
        return any(repr(value) == repr(sample) for sample in self.samples)

    def vary(self, value: Any, rng: Random) -> Any:
        """The value with one random change."""
        return rng.choice(self.samples)

    def simpler(self, value: Any) -> Iterator[Any]:
        """Values of a smaller `size`, with the boldest steps first."""
        return (sample for sample in self.samples if size(sample) < size(value))

    def make(self, rng: Random) -> Any:
        """Some value of this shape."""
        sample = rng.choice(self.samples)
        varied = self.vary(sample, rng)
        return varied if self.admits(varied) else sample


class Number(Shape):
    """Integers, or floats, from the least sample to the greatest, with no more decimals than they.

    `landmarks` are the numbers in the reference's source, near which slips are likeliest.
    """

    def __init__(self, samples: Sequence[Any], landmarks: Sequence[float]) -> None:
        super().__init__(samples)
        self._type = type(samples[0])
        self._least, self._most = min(samples), max(samples)
        self._landmarks = [n for n in [0, 1, *landmarks] if self._least <= n <= self._most]
        self._step = 1
        self._decimals = max(map(_decimals, samples))
        self._traits: set[str] = set()
        if self._type is int and len(self.samples) >= _EVIDENT:
            self._step = math.gcd(*samples)
            self._traits = traits.common(traits.of_integer, self.samples)

    def admits(self, value: Any) -> bool:
        if type(value) is not self._type or not self._least <= value <= self._most:
            return False
        if value == 0:
            return 0 in self.samples
        if self._type is float:
            return _decimals(value) <= self._decimals
        if value % self._step:
            return False
        return not self._traits or self._traits <= traits.of_integer(value)

    def vary(self, value: Any, rng: Random) -> Any:
        unit = self._step if self._type is int else 10**-self._decimals
        near = rng.choice([value, *rng.choices(self.samples + self._landmarks, k=2)])
        choices = [
            near,
            near + unit * rng.choice([-2, -1, 1, 2]),
            self._at_share(rng.random()),
            self._at_share(rng.random() ** 8),  # A wide range has few small numbers.
            _with_a_digit_changed(int(near), rng),
        ]
        return self._rounded(rng.choice(choices))

    def simpler(self, value: Any) -> Iterator[Any]:
        goal = min(max(0, self._least), self._most)
        whole = str(int(abs(value)))
        sign = -1 if value < 0 else 1
        candidates = [goal, *self.samples, *(goal + n * self._step for n in range(1, 10)), -value]
        for index in range(len(whole)):
            for digit in "", "0", "1":
                candidates.append(sign * int(f"0{whole[:index]}{digit}{whole[index + 1 :]}"))
        candidates += [(value + goal) // 2, value - sign * self._step]
        return (each for each in map(self._rounded, candidates) if size(each) < size(value))

    def _at_share(self, share: float) -> Any:
        distance = (Decimal(self._most) - Decimal(self._least)) * Decimal(share)
        return Decimal(self._least) + distance

    def _rounded(self, number: Any) -> Any:
        if self._type is int:
            return int(number) // self._step * self._step
        return round(float(number), self._decimals)


class Lengths:
    """How long a sequence may be. When `shrinking`, a length that is not fixed may be shorter."""

    def __init__(self, samples: Sequence[Any], shrinking: bool) -> None:
        seen = set(map(len, samples))
        self._least, self._most = min(seen), max(seen)
        self._parities = {0, 1}
        if len(seen) >= _EVIDENT - 1:
            self._parities = {length % 2 for length in seen}
        if shrinking and len(seen) > 1:
            self._least = min(self._least, _SHORT)

    def admit(self, value: Any) -> bool:
        return self._least <= len(value) <= self._most and len(value) % 2 in self._parities


class Items(Shape):
    """Lists, tuples or sets whose items all have the shape `item`."""

    def __init__(self, samples: Sequence[Any], item: Shape, lengths: Lengths) -> None:
        super().__init__(samples)
        self._type = type(samples[0])
        self._item = item
        self._lengths = lengths
        self._traits = traits.common(traits.of_sequence, map(self._listed, samples))

    def admits(self, value: Any) -> bool:
        if type(value) is not self._type or not self._lengths.admit(value):
            return False
        items = self._listed(value)
        return all(map(self._item.admits, items)) and self._traits <= traits.of_sequence(items)

    def vary(self, value: Any, rng: Random) -> Any:
        items = self._listed(value)
        place = rng.randrange(len(items)) if items else 0
        change = rng.choice(["vary", "vary", "add", "repeat", "drop", "shuffle", "renew"])
        if not items or change == "add":
            items.insert(rng.randint(0, len(items)), self._item.make(rng))
        elif change == "vary":
            items[place] = self._item.vary(items[place], rng)
        elif change == "repeat":
            items[rng.randrange(len(items))] = items[place]
        elif change == "drop":
            del items[place]
        elif change == "shuffle":
            rng.shuffle(items)
        else:
            items = [self._item.make(rng) for _ in items]
        if self._traits & {"ascending", "descending"} and all(map(traits.is_number, items)):
            items.sort(reverse="ascending" not in self._traits)
        return self._type(items)

    def simpler(self, value: Any) -> Iterator[Any]:
        items = self._listed(value)
        yield from map(self._type, shorter(items))
        if items and all(isinstance(row, list | tuple | str) for row in items):
            for column in range(len(items[0])):
                narrower = [without(row, column) for row in items]
                yield self._type(narrower)
                yield self._type(without(narrower, column))  # A square stays square.
        for place, item in enumerate(items):
            for simpler in self._item.simpler(item):
                yield self._type([*items[:place], simpler, *items[place + 1 :]])
                if items.count(item) > 1:  # The failure may need them to stay equal.
                    yield self._type([simpler if each == item else each for each in items])

    def _listed(self, value: Any) -> list[Any]:
        return sorted(value, key=size) if self._type is set else list(value)


class Record(Shape):
    """Tuples or lists of one length, in which each place has a shape of its own."""

    def __init__(self, samples: Sequence[Any], fields: Sequence[Shape]) -> None:
        super().__init__(samples)
        self._type = type(samples[0])
        self._fields = fields
        self._traits = traits.common(traits.between, samples)

    def admits(self, value: Any) -> bool:
        if type(value) is not self._type or len(value) != len(self._fields):
            return False
        fits = all(field.admits(item) for field, item in zip(self._fields, value, strict=True))
        return fits and self._traits <= traits.between(value)

    def vary(self, value: Any, rng: Random) -> Any:
        if len(value) != len(self._fields) or not value:
            return value
        place = rng.randrange(len(value))
        return self._with(value, place, self._fields[place].vary(value[place], rng))

    def simpler(self, value: Any) -> Iterator[Any]:
        sequences = [item for item in value if isinstance(item, list | str)]
        if len(sequences) > 1:  # They may have to stay equally long.
            for index in range(max(map(len, sequences))):
                yield self._type(
                    without(item, index) if isinstance(item, list | str) else item for item in value
                )
        for place, field in enumerate(self._fields):
            for simpler in field.simpler(value[place]):
                yield self._with(value, place, simpler)

    def _with(self, value: Any, place: int, new: Any) -> Any:
        """The record with one field changed, and with the fields that must equal or count it."""
        items = list(value)
        for other in range(len(items)):
            counts = {f"number {other} <= length {place}", f"length {place} <= number {other}"}
            if other == place or f"{place} == {other}" in self._traits:
                items[other] = new
            elif counts <= self._traits and hasattr(new, "__len__"):
                items[other] = len(new)
        return self._type(items)


class Entries(Shape):
    """Dicts. `pairs` is the shape of the items: a list or, if the keys are fixed, a tuple."""

    def __init__(self, samples: Sequence[Any], pairs: Shape) -> None:
        super().__init__(samples)
        self._pairs = pairs
        self._traits = traits.common(traits.of_mapping, samples)

    def admits(self, value: Any) -> bool:
        if type(value) is not dict or not self._pairs.admits(self._as_pairs(value)):
            return False
        return self._traits <= traits.of_mapping(value)

    def vary(self, value: Any, rng: Random) -> Any:
        return dict(self._pairs.vary(self._as_pairs(value), rng))

    def simpler(self, value: Any) -> Iterator[Any]:
        for pairs in self._pairs.simpler(self._as_pairs(value)):
            if all(len(pair) == 2 for pair in pairs):
                yield dict(pairs)

    def _as_pairs(self, value: Any) -> Any:
        return type(self._pairs.samples[0])(value.items())


class Either(Shape):
    """Values of several types, each type with its own shape."""

    def __init__(self, samples: Sequence[Any], by_type: dict[type, Shape]) -> None:
        super().__init__(samples)
        self._by_type = by_type

    def admits(self, value: Any) -> bool:
        return type(value) in self._by_type and self._by_type[type(value)].admits(value)

    def vary(self, value: Any, rng: Random) -> Any:
        return self._by_type[type(value)].vary(value, rng)

    def simpler(self, value: Any) -> Iterator[Any]:
        return self._by_type[type(value)].simpler(value)


def size(value: object) -> tuple[int, str]:
    """Of two values, the simpler is the one that is shorter to write, or else first in order."""
    written = repr(value)
    return len(written), written


def without(sequence: Any, index: int) -> Any:
    return sequence[:index] + sequence[index + 1 :]


def shorter(sequence: Any) -> Iterator[Any]:
    """The sequence with a stretch left out: first all of it, then each half, down to each item."""
    length = len(sequence)
    while length:
        for start in range(0, len(sequence), length):
            yield sequence[:start] + sequence[start + length :]
        length //= 2


def _decimals(number: float) -> int:
    return max(0, -int(Decimal(repr(number)).as_tuple().exponent))


def _with_a_digit_changed(number: int, rng: Random) -> int:
    digits = list(str(abs(number)))
    digits[rng.randrange(len(digits))] = rng.choice("0123456789")
    changed = int("".join(digits))
    return -changed if number < 0 else changed
