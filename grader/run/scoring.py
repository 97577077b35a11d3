"""For one student's work on one exercise: chooses its reading and hint, and gives the points."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from grader.assignment import mistakes
from grader.common import text
from grader.common.language import _
from grader.model.assignment import REFERENCE, Case, Exercise
from grader.model.judgement import Judgement
from grader.model.results import CaseResult, ExerciseResult, Verdict
from grader.model.submission import Work
from grader.run.judged import JudgedCase

_TELLING_FAILURES = 3
_COMMON_RESULTS = {"", "None", "True", "False", "0", "1", "-1", "0.0", "''", "[]", "()", "{}"}


class Row(NamedTuple):
    """A case, its result, and the key that the result is stored under."""

    case: Case
    judged: JudgedCase
    key: str

    def judgement(self, reading: str) -> Judgement:
        """Where a reading has no judgement of its own, it agrees with the reference."""
        return self.judged.judgements.get(reading) or self.judged.judgements[REFERENCE]


def score(
    exercise: Exercise, work: Work, rows: Sequence[Row]
) -> tuple[ExerciseResult, list[CaseResult]]:
    """All the cases are scored by the one reading that gives the most points."""

    def merit(reading: str) -> tuple[Decimal, int]:
        points = [_points(exercise, row.case, row.judgement(reading)) for row in rows]
        total = sum((each for each in points if each), Decimal(0))
        return total, sum(row.judgement(reading).passed for row in rows)

    reading = max([REFERENCE, *exercise.accept], key=merit) if exercise.accept else REFERENCE
    mistake = _known_mistake(exercise, rows)
    hint = exercise.hints.get(mistake, "")
    if exercise.starter and work.source.split() == text.decode(exercise.starter).split():
        mistake = ""
        hint = _("This is still the starter. Write your solution in {file}.")
        hint = hint.format(file=exercise.file)
    whole = ExerciseResult(
        name=exercise.prefix,
        file=work.file,
        source=work.source,
        modules=work.modules,
        reading="" if reading == REFERENCE else exercise.qualified(reading),
        mistake=exercise.qualified(mistake) if mistake else "",
        hint=hint,
    )
    return whole, [_case_result(exercise, row, reading, hint) for row in rows]


def _points(exercise: Exercise, case: Case, judgement: Judgement) -> Decimal | None:
    if judgement.verdict is Verdict.ERROR:
        return None
    if judgement.score:  # It may be above the weight, or below 0, as under gradescope-utils.
        given, weight = (Decimal(str(number)) for number in judgement.score)
        return round(given * case.points / weight if weight else given, 6).normalize() + 0
    if judgement.passed:
        return case.points
    if judgement.share:
        return case.points * Decimal(str(round(judgement.share, 4)))
    files = [right for part, right in judgement.parts.items() if _is_file(case, part)]
    others = [right for part, right in judgement.parts.items() if not _is_file(case, part)]
    if exercise.value_share is None or not files:
        return Decimal(0)
    share = Decimal(0)
    if all(others):
        share += exercise.value_share
    if all(files):
        share += 1 - exercise.value_share
    return case.points * share


def _is_file(case: Case, part: str) -> bool:
    """Whether a part of a judgement is an output file, an output folder, or a file in one."""
    if part.startswith("./"):
        return True
    return part != "value" and any(f"{part}/".startswith(f"{name}/") for name in case.outputs)


def _known_mistake(exercise: Exercise, rows: Sequence[Row]) -> str:
    """The one known mistake that gives these very results on every public case, if there is one."""
    public = [row.judged for row in rows if not row.case.hidden]
    if len(public) < len(exercise.public_cases):
        return ""
    # Many a mistake crashes alike, so without a wrong result it takes a telling pattern of them.
    verdicts = [judged.verdict for judged in public]
    passes = verdicts.count(Verdict.PASSED)
    is_telling_pattern = passes > 0 and len(verdicts) - passes >= _TELLING_FAILURES
    if Verdict.WRONG not in verdicts and not is_telling_pattern:
        return ""
    suspects = set(exercise.hints).intersection(*(judged.matches for judged in public))
    suspects = suspects or _partly_made(public)
    if len(suspects) != 1 or not suspects.isdisjoint(exercise.accept):
        return ""
    return suspects.pop()


def _partly_made(public: Sequence[JudgedCase]) -> set[str]:
    """The known mistakes that give every one of the wrong results, though they fail more cases.

    That is how a mistake shows if it was made in only one of its places. A crash, a lost game or
    a bare False comes about in too many ways to count.
    """
    failed = [judged for judged in public if judged.verdict is not Verdict.PASSED]
    judgements = [judged.judgements[REFERENCE] for judged in failed]
    if not all(each.verdict is Verdict.WRONG and each.parts for each in judgements):
        return set()
    if all(each.got in _COMMON_RESULTS and not each.picture_name for each in judgements):
        return set()
    names = set(failed[0].matches).intersection(*(judged.matches for judged in failed))
    return set(map(mistakes.whole_name, names))


def _case_result(exercise: Exercise, row: Row, reading: str, hint: str) -> CaseResult:
    case, judged, judgement = row.case, row.judged, row.judgement(reading)
    is_hinted = not case.hidden and judgement.verdict not in (Verdict.PASSED, Verdict.ERROR)
    return CaseResult(
        name=case.name,
        verdict=judgement.verdict,
        score=_points(exercise, case, judgement),
        max_score=case.points,
        hidden=case.hidden,
        seconds=judged.seconds,
        message=judgement.message,
        group=case.group,
        cause=judgement.cause,
        line=judgement.place.line,
        file=judgement.place.file,
        parts=judgement.parts,
        picture=judgement.picture_name,
        output=judged.printed,
        warnings=judged.warnings,
        borderline=judged.borderline,
        hash=row.key,
        exercise=case.exercise,
        hint=hint if is_hinted else "",
        about=case.about,
        input=judged.input,
        input_picture=judged.input_picture,
        expected=judgement.expected,
        got=judgement.got,
        answer="" if judgement.passed else judged.answer,
        crash=judgement.crash,
    )
