"""`JudgedCase`: one submission's result on one case, as workers return it and the store keeps it.

Choosing a reading and giving points come later, in `scoring.py`, so changing them reruns nothing.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from grader.common import pixels, text
from grader.common.language import _
from grader.model.assignment import REFERENCE, Case
from grader.model.judgement import Judgement
from grader.model.observed import Observed
from grader.model.results import Crash, Verdict
from grader.run import answers

_MAX_TEXT = 4000
_MAX_INPUT_PICTURE = 100_000  # bytes; a larger one is shown smaller
_THUMBNAIL = 400, 400
_PLAIN_PASS = Judgement(Verdict.PASSED)


class JudgedCase(Struct, frozen=True, omit_defaults=True):
    """All its text is safe to show, and its pictures are kept apart, by name."""

    judgements: Mapping[
        str, Judgement
    ]  # by reading: the reference's, and accepted ones that differ
    matches: tuple[str, ...] = ()  # the known mistakes that give this very result
    seconds: float = 0
    borderline: bool = False
    printed: str = ""
    warnings: tuple[str, ...] = ()
    input: str = ""  # what was run
    input_picture: str = ""
    answer: str = ""  # a hash of a wrong result
    pictures: Mapping[str, bytes] = {}  # until they are stored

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

        def keep(picture: bytes | None) -> str:
            if not picture:
                return ""
            name = f"{text.slug(case.name)}-{text.digest(picture)[:12]}.png"
            pictures[name] = picture
            return name

        safe = {
            reading: replace(_safe(judgement), picture=None, picture_name=keep(judgement.picture))
            for reading, judgement in judgements.items()
        }
        failed = not judgements[REFERENCE].passed
        return cls(
            judgements=safe,
            matches=tuple(matches),
            seconds=round(observed.seconds, 3),
            borderline=observed.borderline,
            printed=text.printable(observed.printed),
            warnings=tuple(map(text.printable, observed.warnings)),
            input=_showable(transcript),
            input_picture=keep(_input_picture(case)) if failed and observed.steps else "",
            answer=answers.digest(observed) if failed and not observed.judgement else "",
            pictures=pictures,
        )

    @classmethod
    def without_running(cls, verdict: Verdict, message: str, cause: str) -> Self:
        return cls({REFERENCE: _safe(Judgement(verdict, message, cause))})

    @classmethod
    def error(cls, why: str) -> Self:
        message = _("the grader failed, through no fault of the submission: {why}")
        return cls.without_running(Verdict.ERROR, message.format(why=why), "the grader failed")

    @property
    def verdict(self) -> Verdict:
        return self.judgements[REFERENCE].verdict

    def to_json(self) -> bytes:
        return msgspec.json.encode(replace(self, pictures={}))

    @classmethod
    def from_json(cls, stored: bytes) -> Self:
        return msgspec.json.decode(stored, type=cls)


def _showable(words: str) -> str:
    return text.printable(text.shorten(words, _MAX_TEXT))


def _safe(judgement: Judgement) -> Judgement:
    """The judgement, with all that came from a submission cut to size and made harmless."""
    if judgement == _PLAIN_PASS:
        return judgement
    crash = judgement.crash
    return replace(
        judgement,
        message=_showable(judgement.message),
        cause=text.one_line(text.shorten(judgement.cause, 80)),
        parts={text.one_line(name): right for name, right in judgement.parts.items()},
        place=judgement.place._replace(file=text.one_line(judgement.place.file)),
        expected=_showable(judgement.expected),
        got=_showable(judgement.got),
        crash=Crash(*map(_showable, astuple(crash))) if crash else None,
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
