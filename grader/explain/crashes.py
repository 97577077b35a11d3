"""Words an exception that a submission didn't catch: Python's own words, the calls, and advice."""

import builtins
import re
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import groupby

from grader.common.judgement import Judgement
from grader.common.language import _
from grader.common.listing import Listing
from grader.common.results import Crash, Verdict
from grader.sandbox.outcomes import Frame, Raised

_SHOWN_FRAMES = 6
_RUNAWAY_DEPTH = 20_000  # Memory that runs out this deep was used up by recursion.
_PYTHON_2_NAMES = {"xrange": "range", "raw_input": "input", "unicode": "str", "long": "int"}


def is_out_of_memory(error: Raised) -> bool:
    no_room = error.type == "MemoryError" or error.text == "can't start new thread"
    return no_room and error.depth < _RUNAWAY_DEPTH


def explain(error: Raised, listing: Listing) -> Judgement:
    kind = "RecursionError" if error.depth >= _RUNAWAY_DEPTH else error.type
    headline = f"{error.type}: {error.text}".removesuffix(": ")
    if kind == "SystemExit":
        headline = _("called exit() before it was done")
    lines = [headline, *calls(error.frames, error.depth, listing)]
    if kind == "NameError":
        lines += _near_name(error.missing, listing)
    lines += _runs_on_import(error, listing)
    lines += _advice(kind, error)
    crash = Crash(error.type, error.text, error.missing, error.inside)
    return Judgement(Verdict.CRASHED, "\n".join(lines), kind, error.place, crash=crash)


def calls(frames: Sequence[Frame], depth: int, listing: Listing) -> list[str]:
    """A line for each of the student's calls, outermost first. Repeats are shown once."""
    shown = []
    for (place, function), repeats in groupby(frames):
        if function == "<module>":
            line = _("{place}, at the top level: {code}")
        elif len(list(repeats)) > 2:
            line = _("{place}, in {function}, over and over: {code}")
        else:
            line = _("{place}, in {function}: {code}")
        fields = {"place": listing.name(place), "function": function, "code": listing.quote(place)}
        shown.append("  " + line.format_map(fields))
    if len(shown) > _SHOWN_FRAMES:
        shown[2 : 3 - _SHOWN_FRAMES] = [
            "  " + _("... {depth:,} calls deep ...").format(depth=depth)
        ]
    return shown


def stack_overflow() -> str:
    return _(
        "The stack overflowed: the recursion went too deep. "
        "Check that it has a case that ends it, or use a loop."
    )


def _advice(kind: str, error: Raised) -> list[str]:
    match kind:
        case "RecursionError":
            return [stack_overflow()]
        case "EOFError" if "reading a line" in error.text:
            return [_("It asked for more input than this case has: every line had been read.")]
        case "FileNotFoundError":
            return [_("Use the file names that you are given: your own files are not here.")]
        case "PermissionError":
            return [_("Your code gets its own folder: no other files, programs or network.")]
        case "ModuleNotFoundError":
            return [_("That module is not installed here, and you did not hand it in.")]
        case "IndexError":
            return [_("An index is past the end, or the list is empty. Check the edge cases.")]
        case "TypeError" if not error.frames and "argument" in error.text:
            return [_("Give it the parameters that the statement lists.")]
    return []


def _runs_on_import(error: Raised, listing: Listing) -> list[str]:
    if not (error.importing and error.frames):
        return []
    place = error.frames[0].place
    if listing.quote(place).startswith(("import ", "from ")):
        return []
    advice = _(
        "{place} runs as soon as your file is imported. If it is there "
        'to try your code, put it under `if __name__ == "__main__":`.'
    )
    return [advice.format(place=listing.name(place).capitalize())]


def _near_name(name: str, listing: Listing) -> list[str]:
    if name in _PYTHON_2_NAMES:
        advice = _("{old} is from Python 2. In Python 3 it is {new}.")
        return [advice.format(old=name, new=_PYTHON_2_NAMES[name])]
    words = re.findall(r"[^\W\d]\w{0,40}", listing.sources[""][:100_000])
    near = get_close_matches(name, sorted({*words, *dir(builtins)} - {name}), 1, 0.75)
    return [_("Did you mean {name}?").format(name=word) for word in near]
