"""Verdicts and scores, as every report receives them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum


class Verdict(StrEnum):
    PASSED = "passed"
    WRONG = "wrong"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    FORBIDDEN = "forbidden"
    CRASHED = "crashed"
    INVALID = "invalid"
    ERROR = "error"


@dataclass(frozen=True)
class CaseResult:
    name: str
    verdict: Verdict
    score: Decimal | None  # None under `error`, which must never pass for a zero
    max_score: Decimal
    hidden: bool
    seconds: float
    message: str
    group: str = ""
    cause: str = ""  # a few words that are the same for failures of one kind
    line: int = 0
    parts: Mapping[str, bool] = field(default_factory=dict)  # "value", and each output file
    picture: str = ""  # a file name in the folder of pictures
    output: str = ""
    warnings: tuple[str, ...] = ()
    borderline: bool = False
    hash: str = ""  # of everything that could change this result

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASSED


@dataclass(frozen=True)
class Origin:
    """How an LMS knows a submission, so that its grade can find the way back."""

    platform: str = ""
    id: str = ""
    folder: str = ""  # where Moodle looks for feedback


@dataclass(frozen=True)
class Override:
    score: Decimal
    reason: str


@dataclass(frozen=True)
class SubmissionResult:
    id: str
    cases: tuple[CaseResult, ...]
    name: str = ""
    file: str = ""
    source: str = ""
    origin: Origin = field(default_factory=Origin)
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # what was guessed at intake, or could not be
    reading: str = ""  # the accepted reading that it was scored by
    mistake: str = ""
    hint: str = ""
    override: Override | None = None

    @property
    def earned(self) -> Decimal | None:
        return total(self.cases)

    @property
    def score(self) -> Decimal | None:
        return self.override.score if self.override else self.earned

    @property
    def max_score(self) -> Decimal:
        return sum((case.max_score for case in self.cases), Decimal(0))

    @property
    def public(self) -> list[CaseResult]:
        return [case for case in self.cases if not case.hidden]

    @property
    def hidden(self) -> list[CaseResult]:
        return [case for case in self.cases if case.hidden]

    @property
    def has_error(self) -> bool:
        return self.earned is None

    @property
    def public_warnings(self) -> list[str]:
        return list(dict.fromkeys(warning for case in self.public for warning in case.warnings))


def total(cases: Iterable[CaseResult]) -> Decimal | None:
    result = Decimal(0)
    for case in cases:
        if case.score is None:
            return None
        result += case.score
    return result
