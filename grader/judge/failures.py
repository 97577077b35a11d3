"""Verdicts for runs that gave no result, worded for a first-year student."""

import builtins
import re
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import groupby

from grader.assignment.model import Assignment
from grader.common import text
from grader.common.results import Verdict
from grader.judge import rules
from grader.judge.judgement import Judgement
from grader.sandbox import endings, folders
from grader.sandbox.endings import Stop
from grader.sandbox.supervisor import MAX_THREADS

_SHOWN_FRAMES = 6
_RUNAWAY_DEPTH = 20_000
_PYTHON_2 = re.compile(
    r"""^\s*(print|exec)\s+[\w"'>]|^\s*except\s+[\w.]+\s*,\s*\w+\s*:|^\s*raise\s+\w+\s*,"""
    r"""|<>|\b\d+L\b|\bur["']|`\w+`"""
)
_PYTHON_2_NAMES = {"xrange": "range", "raw_input": "input", "unicode": "str", "long": "int"}
_STACK_OVERFLOW = (
    "The stack overflowed: the recursion went too deep. Check that it has a case that ends it, "
    "or use a loop."
)
_ADVICE = {
    "RecursionError": _STACK_OVERFLOW,
    "EOFError": "Nobody types anything while your code is graded.",
    "FileNotFoundError": "Use the file names that you are given: your own files are not here.",
    "PermissionError": "Your code gets its own folder: no other files, programs or network.",
    "ModuleNotFoundError": "Only your one file is graded, with the modules that you were given.",
    "IndexError": "An index is past the end, or the list is empty. Check the edge cases.",
}


@dataclass(frozen=True)
class Failures:
    """Judges the failures of one submission."""

    assignment: Assignment
    lines: Sequence[str]
    seconds: float

    def judge(self, run: endings.Run) -> Judgement:
        match run.ending:
            case endings.Uncompilable() as ending:
                return self._uncompilable(ending)
            case endings.Missing(functions):
                return self._missing(functions)
            case endings.Raised() as ending:
                return self._raised(ending)
            case endings.Violation() as violation:
                return self.forbidden([violation])
            case endings.Unsendable(why):
                return Judgement(Verdict.WRONG, f"the result {why}", "unusable value")
            case endings.Prompted(builtin, line):
                advice = f"{builtin}() waits for a person, and nobody is there. Remove it."
                return self.at(line, Verdict.CRASHED, advice, f"{builtin}()")
            case endings.Died(status):
                return self._died(status, run.line)
            case Stop.TIME:
                return self._timeout(run.line)
            case Stop.MEMORY:
                return self._memory(0)
            case Stop.THREADS:
                return Judgement(Verdict.MEMORY, f"started over {MAX_THREADS} threads", "threads")
            case Stop.DISK:
                most = f"{folders.MAX_FILES} files and {folders.MAX_TOTAL_BYTES >> 20} MB"
                return Judgement(Verdict.CRASHED, f"wrote too much: the limit is {most}", "disk")
        message = "wrote to a file descriptor that it didn't open, which belongs to the grader"
        return Judgement(Verdict.CRASHED, message, "junk on a descriptor")

    def forbidden(self, violations: Sequence[endings.Violation]) -> Judgement:
        described = [rules.describe(v, self.assignment.rules, self.lines) for v in violations[:5]]
        first = violations[0]
        cause = f"uses {first.what}" if first.rule in ("imports", "banned") else first.rule
        return Judgement(Verdict.FORBIDDEN, "\n".join(described), cause, first.line)

    def at(self, line: int, verdict: Verdict, message: str, cause: str) -> Judgement:
        if quoted := self.quote(line):
            return Judgement(verdict, f"line {line}: {message}\n    {quoted}", cause, line)
        return Judgement(verdict, message, cause)

    def quote(self, line: int) -> str:
        known = 0 < line <= len(self.lines)
        return text.shorten(self.lines[line - 1].strip(), 120) if known else ""

    def running(self, line: int) -> str:
        return f"\nIt was running line {line}:\n    {self.quote(line)}" if self.quote(line) else ""

    def _timeout(self, line: int) -> Judgement:
        message = (
            f"took more than {self.seconds:g} s. Look for a loop that never ends, "
            f"or for work that is done again and again.{self.running(line)}"
        )
        return Judgement(Verdict.TIMEOUT, message, "too slow", line)

    def _memory(self, line: int) -> Judgement:
        message = (
            f"needed more than {self.assignment.memory_mb} MB of memory. "
            "Look for a list that keeps growing, or for very many threads."
        )
        return self.at(line, Verdict.MEMORY, message, "too much memory")

    def _uncompilable(self, error: endings.Uncompilable) -> Judgement:
        if error.kind in ("RecursionError", "MemoryError"):
            message = "the file is too long or too deeply nested for Python to compile"
            return Judgement(Verdict.INVALID, message, "does not compile")
        message, cause = f"{error.kind}: {error.text}", "does not compile"
        if "Missing parentheses" in error.text or _PYTHON_2.search(self.quote(error.line)):
            message += "\nThis looks like Python 2, and your code is run with Python 3."
            cause = "Python 2"
        return self.at(error.line, Verdict.INVALID, message, cause)

    def _missing(self, functions: Sequence[str]) -> Judgement:
        wanted = self.assignment.function or ""
        message = f"the file has no function named {wanted}."
        for line, words in enumerate(self.lines, 1):
            if re.match(rf"{wanted}\s*=(?!=)", words):
                reused = f"{message} This line gives that name to something else."
                return self.at(line, Verdict.INVALID, reused, "no function")
        by_lower_case = {name.lower(): name for name in functions}
        if closest := get_close_matches(wanted.lower(), by_lower_case, n=1, cutoff=0):
            message += f" The closest that it has is {by_lower_case[closest[0]]}."
        if any(re.match(rf"\s+def\s+{wanted}\b", line) for line in self.lines):
            message += f" Your `def {wanted}` is indented: it must start at the left margin."
        return Judgement(Verdict.INVALID, message, "no function")

    def _raised(self, error: endings.Raised) -> Judgement:
        line = error.frames[-1][0] if error.frames else 0
        no_room = error.kind == "MemoryError" or error.text == "can't start new thread"
        if no_room and error.depth < _RUNAWAY_DEPTH:
            return self._memory(line)
        kind = "RecursionError" if error.depth >= _RUNAWAY_DEPTH else error.kind
        parts = [f"{error.kind}: {error.text}".removesuffix(": "), *self._traceback(error)]
        if kind == "SystemExit":
            parts[0] = "called exit() before it was done"
        elif kind == "NameError":
            parts += self._near_name(error.text)
        elif kind == "TypeError" and not error.frames and self.assignment.function:
            parts.append(
                f"Give {self.assignment.function} the parameters that the statement lists."
            )
        first = self.quote(error.frames[0][0]) if error.frames else ""
        if error.importing and first and not first.startswith(("import ", "from ")):
            parts.append(
                f"Line {error.frames[0][0]} runs as soon as your file is imported. If it is there "
                'to try your code, put it under `if __name__ == "__main__":`.'
            )
        if kind in _ADVICE:
            parts.append(_ADVICE[kind])
        return Judgement(Verdict.CRASHED, "\n".join(parts), kind, line)

    def _near_name(self, complaint: str) -> list[str]:
        name = "".join(re.findall(r"name '(\w+)'", complaint)[:1])
        if name in _PYTHON_2_NAMES:
            return [f"{name} is from Python 2. In Python 3 it is {_PYTHON_2_NAMES[name]}."]
        words = re.findall(r"[^\W\d]\w{0,40}", "\n".join(self.lines)[:100_000])
        near = get_close_matches(name, sorted({*words, *dir(builtins)} - {name}), 1, 0.75)
        return [f"Did you mean {word}?" for word in near]

    def _traceback(self, error: endings.Raised) -> list[str]:
        shown = []
        for (line, function), repeats in groupby(error.frames):
            place = "at the top level" if function == "<module>" else f"in {function}"
            again = ", over and over" if len(list(repeats)) > 2 else ""
            shown.append(f"  line {line}, {place}{again}: {self.quote(line)}")
        if len(shown) > _SHOWN_FRAMES:
            shown[2 : 3 - _SHOWN_FRAMES] = [f"  ... {error.depth:,} calls deep ..."]
        return shown

    def _died(self, status: int, line: int) -> Judgement:
        windows_stack_overflow = 0xC00000FD
        if status in (-signal.SIGSEGV, windows_stack_overflow):
            message = f"Python crashed (SIGSEGV). The usual reason: {_STACK_OVERFLOW}"
            return self.at(line, Verdict.CRASHED, message, "SIGSEGV")
        if status >= 0:
            message = f"ended Python, with exit status {status}, before it was done"
            return Judgement(Verdict.CRASHED, message, "exited")
        name = next((s.name for s in signal.Signals if s == -status), f"signal {-status}")
        return self.at(line, Verdict.CRASHED, f"was killed by {name}", name)
