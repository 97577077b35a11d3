"""Builds the message for a rule violation."""

from collections.abc import Sequence

from grader.common import text
from grader.common.language import _, listed
from grader.model.assignment import Rules
from grader.model.constructs import SYNTAX
from grader.model.judgement import Cause, Judgement, Verdict
from grader.model.listing import Listing
from grader.rules.scanning import STANDARD_LIBRARY
from grader.sandbox.guest.guard import ESCAPE_ATTRIBUTES
from grader.sandbox.outcomes import Violation

_MAX_LISTED = 5


def forbidden(violations: Sequence[Violation], rules: Rules, listing: Listing) -> Judgement:
    """The verdict on a submission that broke these rules."""
    described = [describe(violation, rules, listing) for violation in violations[:_MAX_LISTED]]
    first = violations[0]
    detail = f"uses {first.what}" if first.rule in ("imports", "banned") else first.rule
    if first.rule == "required":
        detail = f"does not use {first.what}"
    message = "\n".join(described)
    return Judgement(Verdict.FORBIDDEN, message, Cause.BROKEN_RULE, first.place, detail=detail)


def describe(violation: Violation, rules: Rules, listing: Listing) -> str:
    """One violation, with its line."""
    match violation.rule:
        case "imports" if violation.what in ESCAPE_ATTRIBUTES:
            reason = _("{what} is a way round the import rule, so it is not allowed. {offer}")
        case "imports":
            reason = _("{what} is not allowed, directly or through another module. {offer}")
        case "banned" if violation.function:
            reason = _("{what} is banned in {function}, and in any function that it calls.")
        case "banned":
            reason = _("{what} is banned in this assignment.")
        case "required" if violation.function and not violation.place.line:
            reason = _("You must define {function}, and it must use {what}.")
        case "required" if violation.function:
            reason = _("{function} must use {what}, in code that runs.")
        case "required":
            reason = _("This assignment asks you to use {what}, in code that runs.")
        case "tests' module":
            reason = _("{what} belongs to the tests, and your code may not import it.")
        case "no_global":
            reason = _("`global {what}` is not allowed. Pass values as arguments, and return them.")
        case "recursive":
            reason = _(
                "The result is right, but this exercise asks for recursion, "
                "and none of your functions called itself on this case."
            )
        case _:
            reason = _("{what}; the most allowed is {most}. Split the function up.")
    what = text.shorten(violation.what, 80)
    if violation.rule in ("banned", "required"):
        what = _construct(what)
    offer, most = _allowed_imports(rules), rules.max_complexity
    reason = reason.format(what=what, function=violation.function, offer=offer, most=most)
    return listing.point_at(violation.place, reason)


def _construct(name: str) -> str:
    """Such as "sorted()", "`.sort`" or "`while`"."""
    if name == "loop":
        return _("`for` or `while`")
    return f"`{name}`" if name in SYNTAX or "." in name else f"{name}()"


def _allowed_imports(rules: Rules) -> str:
    names = sorted((rules.imports or set()) - {"__future__", STANDARD_LIBRARY})
    if STANDARD_LIBRARY in (rules.imports or ()):
        names.insert(0, _("the standard library"))
    if not names:
        return _("You may import nothing.")
    return _("You may import only {modules}.").format(modules=listed(names, 30))
