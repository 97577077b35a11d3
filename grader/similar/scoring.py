"""Scores how alike two programs are, from 0 to 1, and finds the pairs that are worth scoring.

    score = shared / (shared + differences + doubt)

Each fingerprint weighs more the fewer submissions have it. The doubt is a fixed amount, so two
short or commonplace solutions score low even when they are the same.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from math import fsum

from msgspec import Struct

from grader.similar.fingerprints import fingerprints
from grader.similar.functions import Function

_DOUBT = 8.0
# What only the longer program has counts for little, since adding to a copy is easy.
_LONGER_SHARE = 0.1
_RARITY_POWER = 0.5
_CANDIDATES = 40  # Each program is scored against this many others.
_MOST_LOOKUPS = 4000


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
    most = _most_who_may_share(sum(1 for sizes, _ in found[:class_size] if sizes))

    result = []
    for sizes, used in found:
        keys = sorted((key for key in sizes if in_class[key] <= most), key=holders.__getitem__)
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
    return shared / (shared + differences + _DOUBT)


def candidates(everyone: Sequence[Profile], class_size: int) -> Iterator[tuple[int, int]]:
    """For each program of the class, those that have most of its rarest fingerprints, by index.

    Scoring every pair would take time that grows with the square of the class.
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
            if lookups > _MOST_LOOKUPS:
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


def _most_who_may_share(class_size: int) -> int:
    """Code that more students have is left out: half the class, but in a small class 2 or 3."""
    if class_size <= 3:
        return 2
    return max(3, class_size // 2)
