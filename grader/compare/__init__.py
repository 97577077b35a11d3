"""Compares a submission's outputs with the reference solution's.

Each kind of output has one module here, with two functions:

    def handles(name: str, expected: Output, context: Context) -> bool
    def compare(expected: Output, got: Output, context: Context) -> Difference | None

To add one, write the module and list it in COMPARATORS. `judging.py` makes the verdict.
"""

from grader.common.language import _
from grader.compare import exact, image, json, text, value
from grader.compare.base import Comparator, Context, Difference
from grader.model.judgement import Cause
from grader.model.observed import Output

# The first one that handles an output compares it, so the more specific ones come first.
COMPARATORS: list[Comparator] = [image, json, value, text, exact]


def difference(
    name: str, expected: Output, got: Output | None, context: Context
) -> Difference | None:
    """How one output differs, or None if it counts as the same."""
    if got is None:
        return Difference(_("{name} is missing").format(name=name), Cause.MISSING_FILE)
    if expected.form == "absent" and got.form == "absent":
        return None
    if got.form == "absent":
        return Difference(got.content, Cause(got.remark))
    if got.form != expected.form:
        message = _("{name} is not a folder")
        if got.form == "folder":
            message = _("{name} is a folder, not an ordinary file")
        return Difference(message.format(name=name), Cause.UNREADABLE_FILE)
    for comparator in COMPARATORS:
        if comparator.handles(name, expected, context):
            return comparator.compare(expected, got, context)
    raise ValueError(f"no comparator handles {name}")
