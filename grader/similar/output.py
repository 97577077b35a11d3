"""Makes the two files that `grader similar` writes: similar.json, and a page for the TA."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from markupsafe import escape
from msgspec import Struct

from grader.common import text
from grader.report import html
from grader.similar.comparison import GROUP_SCORE, Comparison, Group, Pair
from grader.similar.passages import Layout, lay_out

FORMAT = 1
JSON_FILE = "similar.json"
PAGE_FILE = "similar.html"
_MAX_PAIRS = 20_000  # in similar.json
# The page's limits. The exercises share them equally.
_PAGE_PAIRS = 300
_PAGE_CODE_BYTES = 8 << 20
_MARKUP_BYTES = 80  # around one row of code
_LOWER_PAIRS = 15  # of each exercise: the pairs that score too low for a group


class _Section(Struct, frozen=True):
    """What the page shows of one exercise."""

    comparison: Comparison
    groups: list[Group]
    lower_pairs: list[Pair]
    layouts: dict[tuple[str, str], Layout]  # by the pair's two ids


def ranked_pairs(comparisons: Sequence[Comparison]) -> list[dict[str, Any]]:
    """One entry for each two students, whose score is that of their most alike exercise."""
    entries: dict[tuple[str, str], dict[str, Any]] = {}
    for comparison in comparisons:
        for pair in comparison.pairs:
            blank = {"students": pair.ids, "score": 0, "exercises": {}}
            entry = entries.setdefault(pair.ids, blank)
            entry["score"] = max(entry["score"], pair.score)
            if comparison.exercise:
                entry["exercises"][comparison.exercise] = pair.score
    ranked = sorted(entries.values(), key=lambda entry: (-entry["score"], entry["students"]))
    return ranked[:_MAX_PAIRS]


def as_json(comparisons: Sequence[Comparison]) -> bytes:
    groups = []
    notes = []
    for comparison in comparisons:
        exercise = comparison.exercise
        for group in comparison.groups:
            students = [member.student for member in group.members]
            same = [[member.student for member in members] for members in group.same_structure]
            groups.append(
                {
                    "exercise": exercise,
                    "students": students,
                    "score": group.pairs[0].score,
                    "same_structure": same,
                }
            )
        for student, note in comparison.notes:
            notes.append({"exercise": exercise, "student": student, "message": note})
    pairs = ranked_pairs(comparisons)
    document = {"format": FORMAT, "pairs": pairs, "groups": groups, "notes": notes}
    return json.dumps(document, indent=1).encode() + b"\n"


def as_page(title: str, comparisons: Sequence[Comparison]) -> bytes:
    """The template is with the other pages', in report/templates/."""
    return html.render(
        PAGE_FILE,
        title=title,
        sections=[_section(comparison, len(comparisons)) for comparison in comparisons],
        repeated=_alike_in_several(comparisons),
        group_score=GROUP_SCORE,
    )


def _alike_in_several(comparisons: Sequence[Comparison]) -> list[list[tuple[str, Pair]]]:
    """For two students who score high in several exercises: each exercise's name and their pair."""
    by_students = defaultdict(list)
    for comparison in comparisons:
        for pair in comparison.pairs:
            if pair.score >= GROUP_SCORE:
                by_students[pair.ids].append((comparison.exercise, pair))
    repeated = [found for found in by_students.values() if len(found) > 1]
    return sorted(repeated, key=lambda found: -sum(pair.score for _, pair in found))


def _section(comparison: Comparison, exercises: int) -> _Section:
    """Select pairs round-robin from the groups, until the page's limits are reached."""
    max_pairs = max(_PAGE_PAIRS // exercises, 1)
    groups = comparison.groups[:max_pairs]
    lower_pairs = [pair for pair in comparison.pairs if pair.score < GROUP_SCORE][:_LOWER_PAIRS]
    by_turn = [(turn, pair) for group in groups for turn, pair in enumerate(group.pairs)]
    by_turn.sort(key=lambda item: item[0])
    wanted = [pair for _, pair in by_turn] + lower_pairs

    shown = {}
    bytes_left = _PAGE_CODE_BYTES // exercises
    for pair in wanted[:max_pairs]:
        layout = shown[pair.ids] = lay_out(pair, comparison.given_shapes)
        bytes_left -= _size(layout)
        if bytes_left < 0:
            break
    return _Section(comparison, groups, lower_pairs, shown)


def _size(layout: Layout) -> int:
    """About how many bytes of the page it takes."""
    rows = [row for passage in (*layout.passages, layout.whole) for row in passage.rows]
    code = "".join(line.text for row in rows for line in (row.left, row.right) if line)
    return len(escape(text.printable(code)).encode()) + len(rows) * _MARKUP_BYTES
