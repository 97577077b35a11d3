"""The shape of free text, and how to tell free text from a code with a grammar of its own."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from random import Random
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from grader.probe.inference import traits
from grader.probe.inference.shapes import Lengths, Shape, shorter

_ROMAN_DIGITS = set("IVXLCDM")
_ORDINARY_SHARE = 0.7
# A word, with the punctuation that ordinary writing puts in and round it.
_WORD = re.compile(r"""["'(¿¡«]*[^\W\d_]+(['’-][^\W\d_]+)*["')»]*[.,;:!?]*["')»]*""")  # noqa: RUF001


def is_free(samples: Sequence[str]) -> bool:
    """Whether the texts are ordinary writing, or a few characters in evidently any order.

    A date, a formula or a Roman numeral is neither: most changes to one would make it unlawful.
    """
    characters = set("".join(samples))
    neighbours = {pair for sample in samples for pair in pairwise(sample)}
    if len(neighbours) == len(characters) ** 2 or max(map(len, samples)) <= 1:
        return True
    words = " ".join(samples).split()
    ordinary = [word for word in words if _WORD.fullmatch(word)]
    is_roman = {character.upper() for character in characters} <= _ROMAN_DIGITS
    return len(ordinary) > _ORDINARY_SHARE * len(words) and not is_roman


class Text(Shape):
    """Strings of the samples' characters, in which only such kinds of character meet as do there.

    So there is no capital inside a word, double space or leading space, unless a case has one.
    """

    def __init__(self, samples: Sequence[str], lengths: Lengths) -> None:
        super().__init__(samples)
        self._lengths = lengths
        self._alphabet = set("".join(samples))
        for letters in ascii_lowercase, ascii_uppercase:
            if len(self._alphabet & set(letters)) >= len(letters) / 2:
                self._alphabet |= set(letters)
        self._characters = sorted(self._alphabet)
        self._words = sorted({word for sample in samples for word in sample.split()}) or [""]
        self._neighbours = set().union(*map(_neighbours, samples))
        self._traits = traits.common(traits.of_text, samples)
        counts = [Counter(map(_kind, sample)) for sample in samples]
        # For each kind of character, the fewest and the most that a sample has.
        self._counts = {
            kind: (min(count[kind] for count in counts), max(count[kind] for count in counts))
            for kind in set().union(*counts)
        }

    def admits(self, value: Any) -> bool:
        if type(value) is not str or not self._lengths.admit(value):
            return False
        if not (set(value) <= self._alphabet and _neighbours(value) <= self._neighbours):
            return False
        counts = Counter(map(_kind, value))
        for kind, (fewest, most) in self._counts.items():
            if fewest and not counts[kind]:
                return False
            if fewest == most != counts[kind]:  # Such as the one space in a full name.
                return False
        return self._traits <= traits.of_text(value)

    def vary(self, value: Any, rng: Random) -> Any:
        if " " in self._alphabet and rng.random() < 0.4:
            words = value.split(" ")
            return " ".join(_spliced(words, [rng.choice(rng.choice([words, self._words]))], rng))
        character = rng.choice(rng.choice([value or self._characters, self._characters]))
        return _spliced(value, rng.choice([character, character, character.swapcase()]), rng)

    def simpler(self, value: Any) -> Iterator[Any]:
        yield from super().simpler(value)
        yield from map(" ".join, shorter(value.split(" ")))
        yield from shorter(value)
        for index in range(len(value) - 1):
            yield value[:index] + value[index + 2 :]  # Brackets go in pairs.


def _spliced(sequence: Any, new: Any, rng: Random) -> Any:
    """The sequence with `new` put in or put in an item's place, or with an item left out."""
    place = rng.randint(0, len(sequence))
    before, after = sequence[:place], sequence[place:]
    return rng.choice([before + new + after, before + new + after[1:], before + after[1:]])


def _kind(character: str) -> str:
    if character.islower():
        return "a"
    if character.isupper():
        return "A"
    return "0" if character.isdigit() else character


def _neighbours(text: str) -> set[tuple[str, ...]]:
    """The kinds that stand side by side, and for a punctuation mark those on both its sides."""
    kinds = ["start", *map(_kind, text), "end"]
    found: set[tuple[str, ...]] = set(pairwise(kinds))
    for index, character in enumerate(text):
        if not character.isalnum() and not character.isspace():
            found.add(tuple(kinds[index : index + 3]))
    return found
