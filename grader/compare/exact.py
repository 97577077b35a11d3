"""Compares by equality what no other comparator handles: exceptions, folders and binary files."""

from grader.common.language import _, listed
from grader.common.text import first_difference
from grader.compare.base import Context, Difference
from grader.model.judgement import Cause
from grader.model.observed import Output


def handles(name: str, expected: Output, context: Context) -> bool:
    return expected.form in ("exception", "folder", "file")


def compare(expected: Output, got: Output, context: Context) -> Difference | None:
    if got.content == expected.content:
        return None
    if expected.form == "exception":
        return _wrong_exception(expected, got)
    if expected.form == "folder":
        return _wrong_folder(expected, got)
    first = first_difference(expected.content, got.content)
    message = _("{name} differs, first at byte {number:,}").format(name=got.subject, number=first)
    return Difference(message, Cause.WRONG_FILE)


def _wrong_exception(expected: Output, got: Output) -> Difference:
    """The sandbox reports a subclass of the expected exception under the expected name."""
    fields = {"subject": got.subject, "expected": expected.content, "got": got.remark}
    if got.content is None:
        message = _("{subject}: expected it to raise {expected}, but it returned {got}")
        return Difference(message.format_map(fields), Cause.NO_EXCEPTION)
    message = _("{subject}: expected it to raise {expected}, but it raised {got}")
    return Difference(message.format_map(fields), Cause.WRONG_EXCEPTION)


def _wrong_folder(expected: Output, got: Output) -> Difference | None:
    """Compares only the paths. Each file in the folder is an output of its own."""
    lines = []
    if missing := sorted(set(expected.content) - set(got.content)):
        message = _("the folder {folder} lacks {paths}")
        lines.append(message.format(folder=got.subject, paths=listed(missing, 5)))
    if extra := sorted(set(got.content) - set(expected.content)):
        message = _("the folder {folder} should not have {paths}")
        lines.append(message.format(folder=got.subject, paths=listed(extra, 5)))
    return Difference("\n".join(lines), Cause.WRONG_FOLDER) if lines else None
