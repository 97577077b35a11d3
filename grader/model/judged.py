"""`JudgedCase`: one submission's result on one case, as workers return it and the store caches it.

`run/scoring.py` chooses a reading and gives the points later, so changing them reruns nothing.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Self

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from grader.common import pixels, text
from grader.common.language import _
from grader.model import answers
from grader.model.assignment import REFERENCE, Case
from grader.model.judgement import Cause, Crash, Diagnosis, Judgement, Verdict
from grader.model.observed import Observed
from grader.model.results import CaseResult

_MAX_TEXT = 4000
_MAX_DETAIL = 80
_MAX_INPUT_PICTURE = 100_000  # bytes; a larger one is shown as a thumbnail
_THUMBNAIL = 400, 400


class JudgedCase(Struct, frozen=True, omit_defaults=True):
    """An unscored `CaseResult` for the reference, and one for each accepted reading."""

    results: Mapping[str, CaseResult]  # by reading
    matches: tuple[str, ...] = ()  # the known mistakes that give exactly this result
    pictures: Mapping[str, bytes] = {}  # by name. The store keeps them in a table of their own.

    @classmethod
    def of(
        cls,
        case: Case,
        judgements: Mapping[str, Judgement],
        observed: Observed,
        transcript: str,
        matches: Sequence[str],
    ) -> Self:
        pictures: dict[str, bytes] = {}

        def add_picture(picture: bytes | None) -> str:
            if not picture:
                return ""
            name = f"{text.slug(case.name)}-{text.digest(picture)[:12]}.png"
            pictures[name] = picture
            return name

        failed = not judgements[REFERENCE].passed
        input_picture = add_picture(_input_picture(case)) if failed and observed.steps else ""
        answer = answers.digest(observed) if failed and not observed.judgement else ""
        results = {
            reading: replace(
                _sanitized_result(judgement),
                seconds=round(observed.seconds, 3),
                borderline=observed.borderline,
                output=text.printable(observed.printed),
                warnings=tuple(map(text.printable, observed.warnings)),
                failed_cells=observed.failed_cells,
                slow_cells=observed.slow_cells,
                input=sanitize(transcript),
                input_picture=input_picture,
                picture=add_picture(judgement.picture),
                answer="" if judgement.passed else answer,
            )
            for reading, judgement in judgements.items()
        }
        return cls(results, tuple(matches), pictures)

    @classmethod
    def without_running(cls, verdict: Verdict, message: str, cause: Cause) -> Self:
        return cls({REFERENCE: CaseResult("", verdict, message=sanitize(message), cause=cause)})

    @classmethod
    def error(cls, why: str) -> Self:
        message = _("the grader failed, through no fault of the submission: {why}")
        return cls.without_running(Verdict.ERROR, message.format(why=why), Cause.GRADER_FAILED)

    def result(self, reading: str = REFERENCE) -> CaseResult:
        """A reading that has no result of its own agrees with the reference."""
        return self.results.get(reading) or self.results[REFERENCE]

    @property
    def verdict(self) -> Verdict:
        return self.result().verdict

    def to_json(self) -> bytes:
        return msgspec.json.encode(replace(self, pictures={}))

    @classmethod
    def from_json(cls, stored: bytes) -> Self:
        return msgspec.json.decode(stored, type=cls)


def sanitize(untrusted: str) -> str:
    return untrusted and text.printable(text.shorten(untrusted, _MAX_TEXT))


def _sanitized_result(judgement: Judgement) -> CaseResult:
    """Truncates and escapes all the text that may have come from a submission."""
    shared: dict[str, Any] = {key: getattr(judgement, key) for key in Diagnosis.__struct_fields__}
    shared.update(
        detail=text.one_line(text.shorten(judgement.detail, _MAX_DETAIL)),
        parts={text.one_line(name): right for name, right in judgement.parts.items()},
        summary=sanitize(judgement.summary),
        expected=sanitize(judgement.expected),
        got=sanitize(judgement.got),
        crash=judgement.crash and Crash(*map(sanitize, astuple(judgement.crash))),
    )
    return CaseResult(
        name="",
        verdict=judgement.verdict,
        message=sanitize("\n".join(filter(None, [judgement.message, judgement.advice]))),
        cause=judgement.cause,
        line=judgement.place.line,
        file=text.one_line(judgement.place.file),
        **shared,
    )


def _input_picture(case: Case) -> bytes | None:
    for content in case.inputs.values():
        if content.startswith(pixels.SIGNATURE):
            return content if len(content) <= _MAX_INPUT_PICTURE else _thumbnail(content)
    return None


@lru_cache(maxsize=64)
def _thumbnail(content: bytes) -> bytes | None:
    try:
        image = pixels.decode(content)
    except pixels.NotPngError:
        return None
    image.thumbnail(_THUMBNAIL)
    return pixels.encode(image)
