"""One submission's result on one case, before readings are chosen and points are given."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Self

from grader.common import text
from grader.common.results import Verdict
from grader.judge.judgement import Judgement

REFERENCE = ""  # the name of the statement's own reading
_MAX_MESSAGE = 4000


@dataclass(frozen=True)
class Mark:
    """A judgement that is safe to show, and that names its picture instead of holding it."""

    verdict: Verdict
    message: str = ""
    cause: str = ""
    line: int = 0
    parts: Mapping[str, bool] = field(default_factory=dict)
    picture: str = ""


@dataclass(frozen=True)
class Graded:
    marks: Mapping[str, Mark]  # by reading: the reference's, and each accepted one that differs
    matches: tuple[str, ...] = ()  # the known mistakes that give this very result
    seconds: float = 0
    borderline: bool = False
    printed: str = ""
    warnings: tuple[str, ...] = ()
    pictures: Mapping[str, bytes] = field(default_factory=dict)  # until they are stored

    @classmethod
    def of(cls, judgements: Mapping[str, Judgement], case: str = "") -> Self:
        marks, pictures = {}, {}
        for reading, j in judgements.items():
            name = f"{text.slug(case)}-{text.digest(j.picture)[:12]}.png" if j.picture else ""
            if j.picture:
                pictures[name] = j.picture
            message = text.printable(text.shorten(j.message, _MAX_MESSAGE))
            cause = text.one_line(text.shorten(j.cause, 80))
            marks[reading] = Mark(j.verdict, message, cause, j.line, j.parts, name)
        return cls(marks, pictures=pictures)

    @classmethod
    def error(cls, why: str) -> Self:
        message = f"the grader failed, through no fault of the submission: {why}"
        return cls.of({REFERENCE: Judgement(Verdict.ERROR, message, "the grader failed")})

    @property
    def verdict(self) -> Verdict:
        return self.marks[REFERENCE].verdict

    def to_json(self) -> str:
        marks = {reading: asdict(mark) for reading, mark in self.marks.items()}
        return json.dumps(
            [marks, self.matches, self.seconds, self.borderline, self.printed, self.warnings]
        )

    @classmethod
    def from_json(cls, stored: str) -> Self:
        marks, matches, seconds, borderline, printed, warnings = json.loads(stored)
        marks = {
            r: Mark(**mark | {"verdict": Verdict(mark["verdict"])}) for r, mark in marks.items()
        }
        return cls(marks, tuple(matches), seconds, borderline, printed, tuple(warnings))
