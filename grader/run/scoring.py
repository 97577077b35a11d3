"""Scores one student's exercise, and picks the accepted reading (interpretation) and the hint."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from grader.assignment import mistakes
from grader.common import text
from grader.common.language import _
from grader.model.assignment import REFERENCE, Case, Exercise
from grader.model.judged import JudgedCase
from grader.model.judgement import Verdict
from grader.model.results import CaseResult, ExerciseResult
from grader.model.submission import Work

_MIN_MATCHING_CRASHES = 3
_COMMON_RESULTS = {"", "None", "True", "False", "0", "1", "-1", "0.0", "''", "[]", "()", "{}"}


class Row(NamedTuple):
    """A case, its result, and the key that the result is stored under."""

    case: Case
    judged: JudgedCase
    key: str


def score(
    exercise: Exercise, work: Work, rows: Sequence[Row]
) -> tuple[ExerciseResult, list[CaseResult]]:
    """All the cases are scored by the one reading that gives the most points."""

    def rank(reading: str) -> tuple[Decimal, int]:
        points = [_points(exercise, row.case, row.judged.result(reading)) for row in rows]
        total = sum((each for each in points if each), Decimal(0))
        return total, sum(row.judged.result(reading).passed for row in rows)

    reading = max([REFERENCE, *exercise.accept], key=rank) if exercise.accept else REFERENCE
    mistake = _known_mistake(exercise, rows)
    hint = exercise.hints.get(mistake, "")
    if exercise.starter and work.source.split() == text.decode(exercise.starter).split():
        mistake = ""
        hint = _("This is still the starter. Write your solution in {file}.")
        hint = hint.format(file=exercise.file)
    # A run of only some cases, such as the public ones, can't tell whether the threshold is met.
    threshold = exercise.threshold if len(rows) == len(exercise.cases) else None
    advice = [hint] if hint else []
    if threshold is not None:
        rule = _("Pass or fail: {share}% of the points earns full marks, and less earns 0.")
        advice.append(rule.format(share=text.number(threshold * 100)))
    whole = ExerciseResult(
        name=exercise.prefix,
        file=work.file,
        source=work.source,
        modules=work.modules,
        notebook=work.whole_notebook(),
        cells=work.cells,
        reading="" if reading == REFERENCE else exercise.qualified(reading),
        mistake=exercise.qualified(mistake) if mistake else "",
        hint="\n".join(advice),
        threshold=threshold,
    )
    return whole, [_scored(exercise, row, reading, hint) for row in rows]


def _points(exercise: Exercise, case: Case, result: CaseResult) -> Decimal | None:
    if result.verdict is Verdict.ERROR:
        return None
    if result.test_score:  # It may be above the weight, or below 0, as under gradescope-utils.
        given, weight = (Decimal(str(number)) for number in result.test_score)
        return round(given * case.points / weight if weight else given, 6).normalize() + 0
    if result.passed:
        return case.points
    if result.share:
        return case.points * Decimal(str(round(result.share, 4)))
    files = [right for part, right in result.parts.items() if _is_file(case, part)]
    others = [right for part, right in result.parts.items() if not _is_file(case, part)]
    if exercise.value_share is None or not files:
        return Decimal(0)
    share = Decimal(0)
    if all(others):
        share += exercise.value_share
    if all(files):
        share += 1 - exercise.value_share
    return case.points * share


def _is_file(case: Case, part: str) -> bool:
    """Whether a part of a result is an output file, an output folder, or a file in one."""
    if part.startswith("./"):
        return True
    return part != "value" and any(f"{part}/".startswith(f"{name}/") for name in case.outputs)


def _known_mistake(exercise: Exercise, rows: Sequence[Row]) -> str:
    """The one known mistake that gives exactly these results on every public case, if any."""
    public = [row.judged for row in rows if not row.case.hidden]
    if len(public) < len(exercise.public_cases):
        return ""
    # Many mistakes crash the same way. With no wrong result, require a pass and several failures.
    verdicts = [judged.verdict for judged in public]
    passes = verdicts.count(Verdict.PASSED)
    is_distinctive = passes > 0 and len(verdicts) - passes >= _MIN_MATCHING_CRASHES
    if Verdict.WRONG not in verdicts and not is_distinctive:
        return ""
    suspects = set(exercise.hints).intersection(*(judged.matches for judged in public))
    suspects = suspects or _partial_matches(public)
    if len(suspects) != 1 or not suspects.isdisjoint(exercise.accept):
        return ""
    return suspects.pop()


def _partial_matches(public: Sequence[JudgedCase]) -> set[str]:
    """The known mistakes that give every one of the wrong results, though they fail more cases.

    That is how a mistake shows if it was made in only one of its places. A crash, a lost game or
    a bare False has too many possible causes to identify one.
    """
    failed = [judged for judged in public if judged.verdict is not Verdict.PASSED]
    results = [judged.result() for judged in failed]
    if not all(each.verdict is Verdict.WRONG and each.parts for each in results):
        return set()
    if all(each.got in _COMMON_RESULTS and not each.picture for each in results):
        return set()
    names = set(failed[0].matches).intersection(*(judged.matches for judged in failed))
    return set(map(mistakes.whole_name, names))


def _scored(exercise: Exercise, row: Row, reading: str, hint: str) -> CaseResult:
    """Adds the fields that a teacher can change without rerunning the case."""
    case, result = row.case, row.judged.result(reading)
    is_hinted = not case.hidden and result.verdict not in (Verdict.PASSED, Verdict.ERROR)
    return replace(
        result,
        name=case.name,
        score=_points(exercise, case, result),
        max_score=case.points,
        hidden=case.hidden,
        group=case.group,
        exercise=case.exercise,
        about=case.about,
        hint=hint if is_hinted else "",
        size=case.size,
        required_names=tuple(case.required_names),
        hash=row.key,
    )
