"""Adds to a notebook's failed case the failed cells that it depends on."""

import builtins
import keyword
import re
from collections.abc import Sequence

from msgspec.structs import replace

from grader.common.language import _
from grader.explain.failures import explain
from grader.model.judgement import Cause, Judgement, Verdict
from grader.model.listing import CodeCell, Listing, Place
from grader.sandbox.cells import NotebookRun

_MAX_NAMED = 3
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_NOT_VARIABLES = {*keyword.kwlist, *vars(builtins)}
# A cell with a syntax error has no AST, so the names that a cell sets are found in its text.
_SETS_NAMES = re.compile(
    r"""^[ \t]*+(?:async[ ]+)?(?:def|class)[ ]+(\w+)
      | ^[ \t]*+(?:from[ ]+\S+[ ]+)?import[ ]+(.+)
      | ^[ \t]*+(?:%time[ ]+)?(\w[\w, ]*+)(?:[-+*/]?=(?!=)|[.\[:])
      | \b(?:as|for)[ ]+(\w+)""",
    re.MULTILINE | re.VERBOSE,
)
# Such a cell may set any name, or write a file that another reads.
_SETS_ANYTHING = re.compile(r"import +\*|^[ \t]*%(?:run|%writefile|pylab)\b", re.MULTILINE)


def with_failed_cells(
    failure: Judgement, what_ran: str, notebook: NotebookRun, listing: Listing
) -> Judgement:
    """The verdict stays, unless the case only misses a name that a failed cell would have set."""
    if not notebook.failed or failure.verdict in (Verdict.PASSED, Verdict.FORBIDDEN, Verdict.ERROR):
        return failure
    indexes = sorted(notebook.failed)
    if notebook.cell_seconds is not None:  # Otherwise all the cells together are the case.
        needed = _dependencies(f"{what_ran}\n{failure.message}", notebook.cells)
        indexes = [index for index in indexes if index in needed]
    causes = [explain_cell(index, notebook, listing) for index in indexes[:_MAX_NAMED]]
    if not causes:
        return failure
    messages = "\n".join(cause.message for cause in causes)
    if failure.cause is Cause.NO_FUNCTION:
        return replace(causes[0], message=messages)
    for cause in causes:
        if cause.crash and cause.crash.is_refused_multiprocessing:  # This holds the grade.
            failure = replace(failure, crash=cause.crash)
    note = _("This may be because a cell failed before it was done:")
    # Link to a line that the message names.
    is_named = failure.place.line and listing.name(failure.place) in failure.message
    place = failure.place if is_named else causes[0].place
    return replace(failure, message=f"{failure.message}\n{note}\n{messages}", place=place)


def explain_cell(index: int, notebook: NotebookRun, listing: Listing) -> Judgement:
    """Why a cell failed, in a message that starts with its name."""
    failed = notebook.failed[index]
    judgement = explain(failed.ending, listing, failed.limits, failed.stack)
    cell = notebook.cells[index]
    place = judgement.place
    is_in_cell = not place.file and 0 <= place.line - cell.first_line < cell.source.count("\n")
    if is_in_cell and judgement.message.startswith(listing.name(place)):
        return judgement
    message = f"{listing.name_cell(cell)}: {judgement.message}"
    return replace(
        judgement, message=message, place=place if place.line else Place(cell.first_line)
    )


def _dependencies(code: str, cells: Sequence[CodeCell]) -> set[int]:
    """The indexes of the cells that set a name which the code uses, directly or through others."""
    setters: dict[str, list[int]] = {}
    for index, cell in enumerate(cells):
        targets = " ".join(" ".join(groups) for groups in _SETS_NAMES.findall(cell.source))
        for name in _variables(targets):
            setters.setdefault(name, []).append(index)
    found = {index for index, cell in enumerate(cells) if _SETS_ANYTHING.search(cell.source)}
    pending = _variables(code.replace(".", " "))  # A test may say `lab.total`.
    while pending:
        for index in setters.pop(pending.pop(), ()):
            if index not in found:
                found.add(index)
                pending |= _variables(cells[index].source)
    return found


def _variables(code: str) -> set[str]:
    return set(_NAME.findall(code)) - _NOT_VARIABLES
