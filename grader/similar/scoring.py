"""Fingerprints each program, picks the pairs worth comparing, and scores them from 0 to 1.

    score = shared / (shared + differences + smoothing)

A fingerprint's weight falls with the number of submissions that have it. The smoothing term is a
constant, so two short or commonplace solutions score low even if they are identical.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from math import fsum
from typing import NamedTuple

from msgspec import Struct

from grader.similar.functions import Function
from grader.similar.statements import Statement

_TYPICAL_TOKENS = 6
_MAX_TOKENS = 30  # A long table of data is no stronger evidence than a long line of code.
_MAX_NAMES = 12
_PAIR_SIZE = 0.5  # of a fingerprint that covers two statements
_SMOOTHING = 8.0
# What only the longer program has counts for little, since adding to a copy is easy.
_LONGER_SHARE = 0.1
_RARITY_POWER = 0.5
_CANDIDATES = 40  # Each program is scored against this many others.
_MAX_LOOKUPS = 4000


class Fingerprint(NamedTuple):
    """One feature of the code, and its statement. Keys are comparable only within a process."""

    key: int
    size: float  # how much code it stands for; 1 is a typical statement
    statement: Statement


def fingerprints(function: Function, given_shapes: Set[str]) -> Iterator[Fingerprint]:
    """Yield the features of a function that survive in a disguised copy.

    There are three kinds: a statement's shape, two consecutive statements, and two consecutive
    uses of a variable. The last kind survives inserted lines. A feature that involves only
    `given_shapes`, which come from the teacher's code, is skipped.
    """
    # Used and unused statements form separate chains, so dead code can't break up a pair.
    previous: dict[bool, str] = {}
    last_mention: dict[tuple[bool, str], tuple[str, int]] = {}
    for statement in function.statements:
        shape = statement.shape
        is_own = shape not in given_shapes
        if is_own:
            tokens = min(shape.count(" ") + 1, _MAX_TOKENS)
            yield Fingerprint(hash(shape), tokens / _TYPICAL_TOKENS, statement)

        before = previous.get(statement.unused)
        if before is not None and (is_own or before not in given_shapes):
            yield Fingerprint(hash((before, shape)), _PAIR_SIZE, statement)
        previous[statement.unused] = shape

        for number, name in enumerate(statement.names[:_MAX_NAMES]):
            mention = last_mention.get((statement.unused, name))
            if mention and (is_own or mention[0] not in given_shapes):
                yield Fingerprint(hash((mention, shape, number)), _PAIR_SIZE, statement)
            last_mention[statement.unused, name] = shape, number


class Profile(Struct, frozen=True):
    """One program's fingerprints by key, without those that most of the class has."""

    weights: dict[int, float]  # the rarest first
    used: Set[int]  # the keys that come from code with an effect
    used_weight: float


def profiles(
    programs: Sequence[Sequence[Function]], class_size: int, given_shapes: Set[str]
) -> list[Profile]:
    """The first `class_size` programs are this class's, and any others are from earlier years."""
    found = [_sizes(functions, given_shapes) for functions in programs]
    in_class = Counter(key for sizes, _ in found[:class_size] for key in sizes)
    holders = Counter(key for sizes, _ in found for key in sizes)
    max_frequency = _max_frequency(sum(1 for sizes, _ in found[:class_size] if sizes))

    result = []
    for sizes, used in found:
        keys = sorted(
            (key for key in sizes if in_class[key] <= max_frequency), key=holders.__getitem__
        )
        weights = {key: sizes[key] / max(holders[key] - 1, 1) ** _RARITY_POWER for key in keys}
        used.intersection_update(weights)
        result.append(Profile(weights, used, fsum(weights[key] for key in used)))
    return result


def score(one: Profile, other: Profile) -> float:
    keys = one.weights.keys() & other.weights.keys()
    weight = one.weights.__getitem__
    shared = fsum(map(weight, keys))
    less, more = sorted(
        profile.used_weight - fsum(map(weight, keys & profile.used)) for profile in (one, other)
    )
    differences = (1 - _LONGER_SHARE) * less + _LONGER_SHARE * more
    return shared / (shared + differences + _SMOOTHING)


def candidates(everyone: Sequence[Profile], class_size: int) -> Iterator[tuple[int, int]]:
    """Index pairs: each program in the class, with those that share its rarest fingerprints.

    This avoids scoring every pair, which would take quadratic time.
    """
    holders = defaultdict(list)
    for index, profile in enumerate(everyone):
        for key in profile.weights:
            holders[key].append(index)
    for index, profile in enumerate(everyone[:class_size]):
        in_common: Counter[int] = Counter()
        lookups = 0
        for key in profile.weights:
            in_common.update(holders[key])
            lookups += len(holders[key])
            if lookups > _MAX_LOOKUPS:
                break
        del in_common[index]
        for other, _ in in_common.most_common(_CANDIDATES):
            yield min(index, other), max(index, other)


def _sizes(
    functions: Sequence[Function], given_shapes: Set[str]
) -> tuple[dict[int, float], set[int]]:
    """The size of each fingerprint, and the keys of those in used code."""
    sizes = {}
    used = set()
    for function in functions:
        for key, size, statement in fingerprints(function, given_shapes):
            sizes[key] = size
            if not (function.unused or statement.unused):
                used.add(key)
    return sizes, used


def _max_frequency(class_size: int) -> int:
    """A fingerprint is ignored if more students than this have it."""
    if class_size <= 3:
        return 2
    return max(3, class_size // 2)
