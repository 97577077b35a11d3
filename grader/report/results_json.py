"""results.json. `grader grade` writes it a submission at a time, and the exports read it back.

docs/reference.md lists the keys. The parser ignores unknown keys, and uses defaults for those
that an earlier release didn't write.
"""

import json
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

import grader
from grader.common.errors import UsageError
from grader.model.judgement import Cause
from grader.model.results import CaseResult, RosterFindings, SubmissionResult
from grader.report.alerts import Alert
from grader.run.config import GradingConfig

FORMAT = 1
FILE = "results.json"
_PICTURES = "pictures/"
_PICTURE_KEYS = "picture", "input_picture"
_UNWRITTEN_CASE_FIELDS = (
    "other_causes",
    "detail",
    "summary",
    "share",
    "test_score",
    "replay",
    "slow_cells",
    "size",
    "required_names",
)
# The properties of `SubmissionResult` that are written beside its fields.
_JOINED_FROM_EXERCISES = "file", "reading", "mistake", "hint"
_COMPUTED = "score", "max_score", "score_before_penalty", *_JOINED_FROM_EXERCISES


class Results(Struct, frozen=True):
    """A parsed results.json, without the students' sources.

    A case's text is as it was shown: `message` includes the hint, and the cause is only a label.
    """

    assignment: str
    title: str
    submissions: list[SubmissionResult]
    language: str = "en"  # of what students read
    time_scale: float = 1
    decided_symptoms: list[str] | None = None  # None if an earlier release wrote the file


def exact(number: object) -> int | float:
    """Serializes a Decimal as a JSON number for `json.dumps`. msgspec would write a string.

    Scores have few enough digits that a float is written with exactly the same ones.
    """
    if not isinstance(number, Decimal):
        raise TypeError(f"{number!r} is not JSON")
    return whole if (whole := int(number)) == number else float(number)


def opening(config: GradingConfig) -> str:
    """Serialize the file's header, up to the first submission."""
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
    """Serialize one submission as one line of JSON."""
    fields = asdict(result)
    del fields["cases"]
    record = {"id": result.id} | {name: getattr(result, name) for name in _COMPUTED} | fields
    record["symptom"] = result.symptoms[0].id if result.symptoms else None
    record["cases"] = [_serialize_case(case) for case in result.cases]
    record = msgspec.to_builtins(record, builtin_types=[Decimal])
    if result.override:
        record["override"]["earned"] = result.earned
    for exercise in record["exercises"]:
        del exercise["source"], exercise["modules"], exercise["notebook"]
        if not exercise["cells"]:
            del exercise["cells"]
        if exercise["threshold"] is None:
            del exercise["threshold"]
    if not result.commit:
        del record["commit"]
    if result.origin.members is None:
        del record["origin"]["members"]
    if not result.origin.numbers:
        del record["origin"]["numbers"]
    return json.dumps(record, default=exact, check_circular=False)


def closing(
    alerts: Sequence[Alert],
    decided_symptoms: Sequence[str] = (),
    roster: RosterFindings | None = None,
) -> str:
    """Serialize the file's footer. Alerts go here because they need every submission."""
    records = [
        {"kind": alert.kind, "message": alert.message, "students": alert.students}
        for alert in alerts
    ]
    ending: dict[str, object] = {"decided_symptoms": decided_symptoms, "alerts": records}
    if roster:
        ending["roster"] = asdict(roster)
    return f"\n],\n{json.dumps(ending).removeprefix('{')}\n"


def read(folder: Path) -> Results:
    path = folder / FILE
    try:
        data = json.loads(path.read_bytes())
        if data["format"] != FORMAT:
            raise UsageError(f"{path} was written by a newer version of the grader")
        results = [_parse_submission(record) for record in data["submissions"]]
        settings = (
            data.get("language", "en"),
            data.get("time_scale", 1),
            data.get("decided_symptoms"),
        )
        return Results(data["assignment"], data["title"], results, *settings)
    except OSError:
        raise UsageError(f"there is no {path}. Run `grader grade` with --out {folder}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UsageError(f"{path} is damaged. Run `grader grade` again") from None


def _serialize_case(case: CaseResult) -> dict[str, Any]:
    record = asdict(case)
    for name in _UNWRITTEN_CASE_FIELDS:
        del record[name]
    if not case.failed_cells:
        del record["failed_cells"]
    record.update(message=case.message_with_hint, cause=case.cause_label)
    for key in _PICTURE_KEYS:
        record[key] = record[key] and _PICTURES + record[key]
    return record


def _parse_submission(record: dict[str, Any]) -> SubmissionResult:
    if not record.get("exercises"):  # The first release had only one exercise.
        record["exercises"] = [{key: record.get(key, "") for key in _JOINED_FROM_EXERCISES}]
    for case in record["cases"]:
        if missing := {"score", "max_score", "hidden"} - case.keys():
            raise KeyError(missing)
        label = case.get("cause", "")
        case.update(hint="", detail=label, cause=Cause.STORED if label else Cause.NONE)
        for key in _PICTURE_KEYS:
            case[key] = case.get(key, "").removeprefix(_PICTURES)
    return msgspec.convert(record, SubmissionResult, strict=False)
