"""Compares which files an output folder holds. Each file in it is an output of its own."""

from grader.common.language import _, listed
from grader.compare.base import Context, Difference
from grader.model.judgement import Cause
from grader.model.observed import Output


def handles(name: str, expected: Output, context: Context) -> bool:
    return expected.form == "folder"


def compare(expected: Output, got: Output, context: Context) -> Difference | None:
    sentences = []
    lacking = sorted(set(expected.content) - set(got.content))
    if lacking:
        message = _("the folder {folder} lacks {paths}")
        sentences.append(message.format(folder=got.subject, paths=listed(lacking, 5)))
    extra = sorted(set(got.content) - set(expected.content))
    if extra:
        message = _("the folder {folder} should not have {paths}")
        sentences.append(message.format(folder=got.subject, paths=listed(extra, 5)))
    return Difference("\n".join(sentences), Cause.WRONG_FOLDER) if sentences else None
