"""Builds the message for an uncaught exception: its text, the traceback, variables and advice."""

import re
from collections.abc import Sequence
from itertools import groupby

from grader.common.language import _, ngettext
from grader.explain import names
from grader.model.judgement import Cause, Crash, Judgement, Verdict
from grader.model.listing import Listing
from grader.sandbox.outcomes import Frame, Raised, Variable

_INFINITE_RECURSION_DEPTH = 20_000  # Memory that runs out this deep was used up by recursion.
_SHOWN_VARIABLES = 6
_DENIED = "[Errno 1] ", "[Errno 13] "  # Libraries quote these inside errors of their own.
_NO_DNS = "[Errno -3] "
_TWO_INDEXES = re.compile(r"\]\s*\[")
_TOKENS = re.compile(r"""'[^']*'|"[^"]*"|#.*|\.\w+|\w+""")  # Only a bare name matches alone.


def is_out_of_memory(error: Raised) -> bool:
    is_exhausted = error.type == "MemoryError" or error.text == "can't start new thread"
    return is_exhausted and error.depth < _INFINITE_RECURSION_DEPTH


def explain(error: Raised, listing: Listing) -> Judgement:
    kind = "RecursionError" if error.depth >= _INFINITE_RECURSION_DEPTH else error.type
    headline = f"{error.type}: {error.text}".removesuffix(": ")
    if kind == "SystemExit":
        headline = _("called exit() before it was done")
    lines = [headline, *calls(error.frames, error.depth, listing)]
    lines += _values(error, listing) + names.advice(error, listing)
    on_import = _runs_on_import(error, listing)
    lines += on_import
    # Blame a call that was left at the top level. A None is traced from the line that used it.
    place = error.frames[0].place if on_import else error.place
    cause, advice = Cause.RECURSION if kind == "RecursionError" else Cause.EXCEPTION, ""
    if kind in ("TypeError", "AttributeError") and "NoneType" in error.text:
        cause, place = Cause.USED_NONE, error.place
        advice = _(
            "None is what a function gives if it reaches no `return`, "
            "and what methods such as sort() and append() give."
        )
    else:
        lines += _advice(kind, error)
    crash = Crash(error.type, error.text, error.missing, error.inside)
    message = "\n".join(lines)
    return Judgement(Verdict.CRASHED, message, cause, place, advice, detail=kind, crash=crash)


def calls(frames: Sequence[Frame], depth: int, listing: Listing, most: int = 6) -> list[str]:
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
    if len(shown) > most:
        shown[2 : 3 - most] = ["  " + _("... {depth:,} calls deep ...").format(depth=depth)]
    return shown


def stack_overflow() -> str:
    return _(
        "The stack overflowed: the recursion went too deep. "
        "Check that it has a case that ends it, and that every call gets nearer to that case."
    )


def _values(error: Raised, listing: Listing) -> list[str]:
    """The values of the variables in the line that crashed."""
    if error.type in ("NameError", "SystemExit") or not listing.quote(error.place):
        return []
    line = listing.lines(error.place.file)[error.place.line - 1][:500]
    known = {variable.name: variable for variable in error.variables if variable.value}
    shown = []
    for token in dict.fromkeys(_TOKENS.findall(line)):
        if token not in known:
            continue
        shown.append(f"    {token} = {known[token].value}")
        if error.type == "IndexError" and f"{token}[" in line:
            shown[-1] += _last_index(known[token], is_table=bool(_TWO_INDEXES.search(line)))
    if not shown:
        return []
    return [_("At that moment:"), *shown[:_SHOWN_VARIABLES]]


def _last_index(variable: Variable, is_table: bool) -> str:
    """States the last valid index. For a table, either index may have been out of range."""
    length, row_length = variable.length, variable.row_length
    if is_table and row_length:
        size = _("{rows:,} by {columns:,}, so the last item is [{row}][{column}]")
        size = size.format(rows=length, columns=row_length, row=length - 1, column=row_length - 1)
        return f"  ({size})"
    if not length:
        return ""
    size = ngettext(
        "{length:,} item, so the last index is {last:,}",
        "{length:,} items, so the last index is {last:,}",
        length,
    )
    return f"  ({size.format(length=length, last=length - 1)})"


def _advice(kind: str, error: Raised) -> list[str]:
    match kind:
        case "RecursionError":
            return [stack_overflow()]
        case "EOFError" if "reading a line" in error.text:
            return [_("It asked for more input than this case has: every line had been read.")]
        case "FileNotFoundError":
            return [_("Only the files that you are given, and those that you hand in, are here.")]
        case "ModuleNotFoundError":
            return [_("That module is not installed here, and you did not hand it in.")]
        case "TypeError" if not error.frames and "argument" in error.text:
            return [_("Give it the parameters that the statement lists.")]
        case "TclError" if "init.tcl" in error.text or "display" in error.text:
            return [_("The grader has no screen, so turtle and tkinter can't open a window.")]
    return _sandbox_advice(error)


def _sandbox_advice(error: Raised) -> list[str]:
    """Explains an error that came from a call that the sandbox denies. See docs/isolation.md."""
    is_denied = error.type == "PermissionError" or any(code in error.text for code in _DENIED)
    is_eperm = error.text.endswith("permitted")
    if _NO_DNS in error.text or (is_denied and error.inside in ("socket", "urllib")):
        advice = _("The grader lets your code use no network.")
    elif not is_denied:
        return []
    elif error.inside in ("multiprocessing", "concurrent"):
        advice = _(
            "The grader doesn't allow multiprocessing. Use a plain loop, "
            "or threads from threading or concurrent.futures."
        )
    elif error.inside == "subprocess" or (error.inside == "os" and is_eperm):
        advice = _("The grader lets your code start no programs.")
    else:
        advice = _(
            "The grader lets your code use ordinary files in its own folder, "
            "but no other files, links, programs or network."
        )
    return [advice]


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
