"""results.json. `grader grade` writes it a submission at a time, and the exports read it back.

docs/reference.md lists the keys. The reader passes over keys that it doesn't know, and gives a
default to those that an earlier version didn't write.
"""

import json
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

import grader
from grader.common.errors import UsageError
from grader.model.results import (
    Adjustment,
    CaseResult,
    ExerciseResult,
    Origin,
    Override,
    Penalty,
    SubmissionResult,
    Symptom,
    Timing,
)
from grader.report.alerts import Alert
from grader.run.config import GradingConfig

FORMAT = 1
FILE = "results.json"
_PICTURES = "pictures/"


class Results(Struct, frozen=True):
    """A results.json that has been read back. It has no student's source."""

    assignment: str
    title: str
    submissions: list[SubmissionResult]
    language: str = "en"  # of what students read
    time_scale: float = 1
    decided_symptoms: list[str] | None = None  # None if an earlier release wrote the file


class _StoredOverride(Struct, frozen=True):
    """A fixed score as the file has it, beside what the cases gave."""

    score: Decimal
    reason: str
    earned: Decimal | None = None


class _Entry(Struct, frozen=True, kw_only=True):
    """One item of `submissions`. It also spells out what `SubmissionResult` works out."""

    id: str
    score: Decimal | None
    max_score: Decimal
    name: str = ""
    file: str = ""
    origin: Origin = field(default_factory=Origin)
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    reading: str = ""
    mistake: str = ""
    hint: str = ""
    override: _StoredOverride | None = None
    adjustments: tuple[Adjustment, ...] = ()
    score_before_penalty: Decimal | None = None
    penalty: Penalty | None = None
    timing: Timing | None = None
    symptom: str | None = None  # the id of the first of `symptoms`
    symptoms: tuple[Symptom, ...] = ()
    stale_override: str = ""
    overrides_hash: str = ""
    holds: tuple[str, ...] = ()
    exercises: tuple[ExerciseResult, ...] = ()
    cases: tuple[CaseResult, ...]


def exact(number: object) -> int | float:
    """The `default` of `json.dumps` for scores, which msgspec would write as strings.

    Scores have few enough digits that a float is written with exactly the same ones.
    """
    if not isinstance(number, Decimal):
        raise TypeError(f"{number!r} is not JSON")
    return int(number) if number == int(number) else float(number)


def opening(config: GradingConfig) -> str:
    """The start of the file, up to its first submission."""
    isolation = config.isolation
    header = {
        "format": FORMAT,
        "assignment": config.assignment.name,
        "title": config.assignment.title,
        "language": config.assignment.language,
        "grader": grader.__version__,
        "python": config.python,
        "isolation": {
            "level": isolation.level,
            "mechanisms": isolation.mechanisms,
            "gaps": isolation.gaps,
        },
        "time_scale": config.time_scale,
        "limits": {"seconds": config.limits.seconds, "memory_mb": config.limits.memory_mb},
        "accept": config.assignment.accept,
    }
    return json.dumps(header).removesuffix("}") + ',\n"submissions": [\n'


def entry(result: SubmissionResult) -> str:
    """One submission's line in the file."""
    override = None
    if result.override:
        override = _StoredOverride(result.override.score, result.override.reason, result.earned)
    stored = _Entry(
        id=result.id,
        score=result.score,
        max_score=result.max_score,
        name=result.name,
        file=result.file,
        origin=result.origin,
        notes=result.notes,
        doubts=result.doubts,
        reading=result.reading,
        mistake=result.mistake,
        hint=result.hint,
        override=override,
        adjustments=result.adjustments,
        score_before_penalty=result.score_before_penalty,
        penalty=result.penalty,
        timing=result.timing,
        symptom=result.symptoms[0].id if result.symptoms else None,
        symptoms=result.symptoms,
        stale_override=result.stale_override,
        overrides_hash=result.overrides_hash,
        holds=result.holds,
        exercises=result.exercises,
        cases=tuple(_case_to_store(case) for case in result.cases),
    )
    plain = msgspec.to_builtins(stored, builtin_types=[Decimal])
    for exercise in plain["exercises"]:
        del exercise["source"], exercise["modules"]
    if not result.origin.numbers:
        del plain["origin"]["numbers"]
    return json.dumps(plain, default=exact)


def closing(alerts: Sequence[Alert], decided_symptoms: Sequence[str] = ()) -> str:
    """The end of the file. The alerts come last because they are known last."""
    records = [
        {"kind": alert.kind, "message": alert.message, "students": alert.students}
        for alert in alerts
    ]
    ending = {"decided_symptoms": decided_symptoms, "alerts": records}
    return f"\n],\n{json.dumps(ending).removeprefix('{')}\n"


def read(folder: Path) -> Results:
    path = folder / FILE
    try:
        data = json.loads(path.read_bytes())
        if data["format"] != FORMAT:
            raise UsageError(f"{path} was written by a newer version of the grader")
        entries = [msgspec.convert(item, _Entry, strict=False) for item in data["submissions"]]
        results = [_result(item) for item in entries]
        settings = (
            data.get("language", "en"),
            data.get("time_scale", 1),
            data.get("decided_symptoms"),
        )
        return Results(data["assignment"], data["title"], results, *settings)
    except OSError:
        raise UsageError(f"there is no {path}. Run `grader grade` with --out {folder}") from None
    except (ValueError, LookupError, TypeError):
        raise UsageError(f"{path} is damaged. Run `grader grade` again") from None


def _result(stored: _Entry) -> SubmissionResult:
    only_exercise = ExerciseResult(
        file=stored.file, reading=stored.reading, mistake=stored.mistake, hint=stored.hint
    )
    override = None
    if stored.override:
        override = Override(stored.override.score, stored.override.reason)
    return SubmissionResult(
        id=stored.id,
        name=stored.name,
        exercises=stored.exercises or (only_exercise,),
        cases=tuple(_case_from_store(case) for case in stored.cases),
        origin=stored.origin,
        notes=stored.notes,
        doubts=stored.doubts,
        override=override,
        adjustments=stored.adjustments,
        penalty=stored.penalty,
        timing=stored.timing,
        symptoms=stored.symptoms,
        stale_override=stored.stale_override,
        overrides_hash=stored.overrides_hash,
        holds=stored.holds,
    )


def _case_to_store(case: CaseResult) -> CaseResult:
    """In the file, a message ends with its hint, and a picture is a path from the file's folder."""
    if not (case.hint or case.picture or case.input_picture):
        return case
    return replace(
        case,
        message=case.message_with_hint,
        picture=case.picture and _PICTURES + case.picture,
        input_picture=case.input_picture and _PICTURES + case.input_picture,
    )


def _case_from_store(case: CaseResult) -> CaseResult:
    return replace(
        case,
        message=case.message.removesuffix(f"\n{case.hint}") if case.hint else case.message,
        picture=case.picture.removeprefix(_PICTURES),
        input_picture=case.input_picture.removeprefix(_PICTURES),
    )
