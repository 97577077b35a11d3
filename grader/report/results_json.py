"""results.json: written a submission at a time, and read back for exports."""

import json
from dataclasses import asdict, dataclass, fields
from decimal import Decimal
from pathlib import Path
from typing import Any

import grader
from grader.common.errors import UsageError
from grader.common.results import (
    CaseResult,
    ExerciseResult,
    Origin,
    Override,
    SubmissionResult,
    Verdict,
)
from grader.engine.config import GradingConfig

FORMAT = 1
FILE = "results.json"
CLOSING = "\n]}\n"


@dataclass(frozen=True)
class Results:
    assignment: str
    title: str
    submissions: list[SubmissionResult]


def exact(number: object) -> int | float:
    """Scores have few enough digits that a float is written with exactly the same ones."""
    if not isinstance(number, Decimal):
        raise TypeError(f"{number!r} is not JSON")
    return int(number) if number == int(number) else float(number)


def opening(config: GradingConfig) -> str:
    isolation = config.isolation
    header = {
        "format": FORMAT,
        "assignment": config.assignment.name,
        "title": config.assignment.title,
        "grader": grader.__version__,
        "python": config.python,
        "isolation": {
            "level": isolation.level,
            "mechanisms": isolation.mechanisms,
            "gaps": isolation.gaps,
        },
        "time_scale": config.time_scale,
        "limits": {"seconds": config.budget.seconds, "memory_mb": config.budget.memory_mb},
        "accept": config.assignment.accept,
    }
    return json.dumps(header).removesuffix("}") + ',\n"submissions": [\n'


def entry(result: SubmissionResult) -> str:
    record = {
        "id": result.id,
        "score": result.score,
        "max_score": result.max_score,
        "name": result.name,
        "file": result.file,
        "origin": vars(result.origin),
        "notes": result.notes,
        "doubts": result.doubts,
        "reading": result.reading,
        "mistake": result.mistake,
        "hint": result.hint,
        "override": result.override and {**vars(result.override), "earned": result.earned},
        "cases": [
            asdict(case)
            | {
                "picture": case.picture and f"pictures/{case.picture}",
                "message": case.message_with_hint,
                "hint": "",
            }
            for case in result.cases
        ],
    }
    return json.dumps(record, default=exact)


def read(folder: Path) -> Results:
    path = folder / FILE
    try:
        data = json.loads(path.read_bytes(), parse_float=Decimal)
        if data["format"] != FORMAT:
            raise UsageError(f"{path} was written by a newer version of the grader")
        return Results(
            data["assignment"], data["title"], list(map(_submission, data["submissions"]))
        )
    except OSError:
        raise UsageError(f"there is no {path}. Run `grader grade` with --out {folder}") from None
    except (ValueError, LookupError, TypeError):
        raise UsageError(f"{path} is damaged. Run `grader grade` again") from None


def _submission(record: dict[str, Any]) -> SubmissionResult:
    override = record["override"]
    return SubmissionResult(
        id=record["id"],
        name=record["name"],
        exercises=(
            ExerciseResult(**{k: record[k] for k in ("file", "reading", "mistake", "hint")}),
        ),
        cases=tuple(map(_case, record["cases"])),
        origin=Origin(**record["origin"]),
        notes=tuple(record["notes"]),
        doubts=tuple(record["doubts"]),
        override=override and Override(Decimal(override["score"]), override["reason"]),
    )


def _case(record: dict[str, Any]) -> CaseResult:
    converted = {
        "verdict": Verdict(record["verdict"]),
        "score": None if record["score"] is None else Decimal(record["score"]),
        "max_score": Decimal(record["max_score"]),
        "seconds": float(record["seconds"]),
        "warnings": tuple(record["warnings"]),
        "picture": record["picture"].removeprefix("pictures/"),
    }
    return CaseResult(
        **{field.name: record[field.name] for field in fields(CaseResult) if field.name in record}
        | converted
    )
