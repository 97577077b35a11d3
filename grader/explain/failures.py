"""Converts crashes, timeouts and other failures in `sandbox/outcomes.py` to a `Judgement`."""

import re
import signal
from collections.abc import Sequence
from difflib import get_close_matches

from grader.common.language import _, listed
from grader.explain import crashes, loops
from grader.model.judgement import Cause, Judgement, Verdict
from grader.model.limits import Limits
from grader.model.listing import Listing, Place
from grader.sandbox import folders, outcomes
from grader.sandbox.outcomes import Frame, Stop
from grader.sandbox.supervisor import MAX_THREADS

_WINDOWS_STACK_OVERFLOW = 0xC00000FD
_PYTHON_2 = re.compile(
    r"""^\s*(print|exec)\s+[\w"'>]|^\s*except\s+[\w.]+\s*,\s*\w+\s*:|^\s*raise\s+\w+\s*,"""
    r"""|<>|\b\d+L\b|\bur["']|`\w+`"""
)


def explain(
    ending: outcomes.Ending, listing: Listing, limits: Limits, stack: Sequence[Frame] = ()
) -> Judgement:
    """The verdict on any failure but a rule violation. `stack` is the stack when it stopped."""
    match ending:
        case outcomes.Uncompilable():
            return _uncompilable(ending, listing)
        case outcomes.Missing():
            return _missing(ending, listing)
        case outcomes.Raised() if crashes.is_out_of_memory(ending):
            return _out_of_memory(ending.place, listing, limits)
        case outcomes.Raised():
            return crashes.explain(ending, listing)
        case outcomes.Unsendable(why):
            return Judgement(Verdict.WRONG, _unserializable(why), Cause.UNUSABLE_VALUE)
        case outcomes.Prompted():
            return _prompted(ending, listing)
        case outcomes.Died(status):
            return _died(status, _innermost(stack), listing)
        case Stop.TIME:
            return _timeout(stack, listing, limits)
        case Stop.MEMORY:
            return _out_of_memory(_innermost(stack), listing, limits)
        case Stop.THREADS:
            message = _("started over {count} threads").format(count=MAX_THREADS)
            return Judgement(Verdict.MEMORY, message, Cause.TOO_MANY_THREADS)
        case Stop.DISK:
            message = _("wrote too much: the limit is {files} files and {size} MB")
            message = message.format(files=folders.MAX_FILES, size=folders.MAX_TOTAL_BYTES >> 20)
            return Judgement(Verdict.CRASHED, message, Cause.DISK_LIMIT)
    message = _("wrote to a file descriptor that it didn't open, which belongs to the grader")
    return Judgement(Verdict.CRASHED, message, Cause.GARBLED_REPLY)


def running(stack: Sequence[Frame], listing: Listing) -> str:
    """Text to append to a message: the calls and loops that were running when it stopped."""
    return "".join(f"\n{line}" for line in loops.trail(stack, listing))


def _innermost(stack: Sequence[Frame]) -> Place:
    return stack[-1].place if stack else Place()


def _at(
    place: Place, listing: Listing, verdict: Verdict, message: str, cause: Cause, detail: str = ""
) -> Judgement:
    """A verdict whose message points at a line, if that line is known."""
    known = place if listing.quote(place) else Place()
    return Judgement(verdict, listing.point_at(place, message), cause, known, detail=detail)


def _timeout(stack: Sequence[Frame], listing: Listing, limits: Limits) -> Judgement:
    lines = [_("took more than {seconds:g} s.").format(seconds=limits.seconds)]
    lines += loops.trail(stack, listing)
    lines.append(loops.advice(stack, listing))
    return Judgement(
        Verdict.TIMEOUT, "\n".join(lines), Cause.TOO_SLOW, loops.blamed(stack, listing)
    )


def _out_of_memory(place: Place, listing: Listing, limits: Limits) -> Judgement:
    message = _(
        "needed more than {size} MB of memory. "
        "Look for a list that keeps growing, or for very many threads."
    ).format(size=limits.memory_mb)
    return _at(place, listing, Verdict.MEMORY, message, Cause.TOO_MUCH_MEMORY)


def _unserializable(why: str) -> str:
    if why == "circular":
        return _("the result contains itself")
    if why == "too deep":
        return _("the result is nested far too deeply")
    return _("the result is far too large")


def _prompted(prompted: outcomes.Prompted, listing: Listing) -> Judgement:
    message = _("{function}() waits for a person, and nobody is there. Remove it.")
    message, detail = message.format(function=prompted.what), f"{prompted.what}()"
    if prompted.what == "more input":
        message = _("it keeps asking for input, after it has read all that there is.")
        detail = "EOFError"
    return _at(prompted.place, listing, Verdict.CRASHED, message, Cause.WAITS_FOR_INPUT, detail)


def _uncompilable(error: outcomes.Uncompilable, listing: Listing) -> Judgement:
    if error.type in ("RecursionError", "MemoryError"):
        message = _("the file is too long or too deeply nested for Python to compile")
        return Judgement(Verdict.INVALID, message, Cause.DOES_NOT_COMPILE)
    place = Place(error.line)
    message, cause = f"{error.type}: {error.text}", Cause.DOES_NOT_COMPILE
    if "Missing parentheses" in error.text or _PYTHON_2.search(listing.quote(place)):
        message += "\n" + _("This looks like Python 2, and your code is run with Python 3.")
        cause = Cause.PYTHON_2
    return _at(place, listing, Verdict.INVALID, message, cause)


def _missing(missing: outcomes.Missing, listing: Listing) -> Judgement:
    name = missing.name
    if listing.is_notebook:  # The name may be a variable's.
        sentences = [_("the notebook doesn't define {name}.").format(name=name)]
    elif name[:1].isupper():
        sentences = [_("the file has no class named {name}.").format(name=name)]
    else:
        sentences = [_("the file has no function named {name}.").format(name=name)]
    place = Place()
    for number, line in enumerate(listing.lines(), 1):
        if re.match(rf"{re.escape(name)}\s*=(?!=)", line):
            sentences.append(_("This line gives that name to something else."))
            return _at(
                Place(number), listing, Verdict.INVALID, " ".join(sentences), Cause.NO_FUNCTION
            )
        if re.match(rf"\s+def\s+{re.escape(name)}\b", line):
            place = Place(number)
    by_lower_case = {found.lower(): found for found in missing.found}
    if place.line:
        advice = _("Your `def {name}` is indented: it must start at the left margin.")
        sentences.append(advice.format(name=name))
    else:
        for closest in get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7):
            advice = _("The closest that it has is {name}.")
            sentences.append(advice.format(name=by_lower_case[closest]))
        if len(sentences) == 1 and missing.found and not listing.is_notebook:
            sentences.append(_("It has {names}.").format(names=listed(missing.found)))
    return _at(place, listing, Verdict.INVALID, " ".join(sentences), Cause.NO_FUNCTION)


def _died(status: int, place: Place, listing: Listing) -> Judgement:
    if status in (-signal.SIGSEGV, _WINDOWS_STACK_OVERFLOW):
        message = _("Python crashed (SIGSEGV). The usual reason: {reason}")
        message = message.format(reason=crashes.stack_overflow())
        return _at(place, listing, Verdict.CRASHED, message, Cause.SIGNAL, "SIGSEGV")
    if status >= 0:
        message = _("ended Python, with exit status {status}, before it was done")
        return Judgement(Verdict.CRASHED, message.format(status=status), Cause.EXITED)
    names = {number.value: number.name for number in signal.Signals}
    name = names.get(-status, f"signal {-status}")
    message = _("was killed by {name}").format(name=name)
    return _at(place, listing, Verdict.CRASHED, message, Cause.SIGNAL, name)
