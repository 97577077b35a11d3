"""Picks, from one student's files, the one to grade."""

import ast
import re
import warnings
from dataclasses import dataclass, replace
from enum import IntEnum

from grader.assignment.model import Assignment
from grader.common import text
from grader.common.errors import UsageError
from grader.intake import entries
from grader.intake.entries import Entry, RefusedError
from grader.intake.layouts import Student
from grader.intake.submission import MAX_SOURCE_BYTES, Submission, Work, decode_source, disguise

_MOST_READ = 50
_LONGEST_STARTER = 30_000
_COPY_SUFFIX = re.compile(r"( ?\(\d+\)|-\d+|( -)? cop(y|ia)( \d+)?| \d+)+$")


class _Fit(IntEnum):
    """How well a file's name fits the one that was asked for."""

    EXACT = 0
    MANGLED = 1  # by a browser, an LMS or an editor
    SIMILAR = 2
    OTHER = 3


@dataclass(frozen=True)
class _Candidate:
    entry: Entry
    fit: _Fit
    source: str = ""
    notes: tuple[str, ...] = ()
    problem: str = ""


class _UndecidedError(Exception):
    pass


def choose(student: Student, assignment: Assignment, wanted: str = "") -> Submission:
    """`wanted` is the path of a file that a TA has picked."""
    blank = Submission(student.id, student.name, origin=student.origin, notes=tuple(student.notes))
    try:
        files, refusals = entries.unpacked(student.entries)
        candidates = _candidates(files, assignment, wanted, loose=student.loose)
        if wanted and not candidates:
            paths = text.listing([entry.path for entry in files]) or "none"
            raise UsageError(f"the override for {student.id!r} picks {wanted}. They have: {paths}")
        if not candidates:
            raise _UndecidedError(_nothing_to_grade(files, refusals, assignment.file))
        chosen, reasons = _pick(candidates, assignment)
    except _UndecidedError as undecided:
        return replace(blank, work=(Work(problem=str(undecided)),), doubts=(str(undecided),))
    except OSError as error:
        problem = f"the grader could not read {error.filename or 'the files'}: {error.strerror}"
        return replace(blank, work=(Work(problem=problem, unreadable=True),))

    path, notes, doubts = chosen.entry.path, [*student.notes, *chosen.notes], [*refusals]
    if chosen.entry.attempt < (last := max(entry.attempt for entry in student.entries)):
        reasons.append(f"the latest attempt, {last}, has nothing better to grade")
    if reasons:
        doubts.append(f"graded {path}: {'; '.join(reasons)}")
    elif chosen.fit is not _Fit.EXACT:
        doubts.append(f"graded {path} in place of {assignment.file}")
    elif len(chosen.entry.parts) > 1 or wanted:
        notes.append(f"graded {path}")
    if chosen.problem:
        doubts.append(chosen.problem)
    return replace(
        blank,
        work=(Work(path, chosen.source, problem=chosen.problem),),
        notes=(*notes, *doubts),
        doubts=tuple(doubts),
    )


def _candidates(
    files: list[Entry], assignment: Assignment, wanted: str, *, loose: bool
) -> list[_Candidate]:
    if wanted:
        return [_read(entry, _Fit.EXACT) for entry in files if entry.path == wanted]
    given = {f"{name}.py" for name in assignment.provides} | {"conftest.py", "png.py"}
    ranked = []
    for entry in files:
        fit = _fit(entry.name, assignment.file)
        if fit is not None and loose and len(entry.parts) == 1:
            fit = _Fit.EXACT  # It is named after the student.
        if fit is _Fit.EXACT or (fit is not None and entry.name not in given):
            ranked.append((fit, entry))
    ranked.sort(key=lambda pair: (pair[0], len(pair[1].parts)))
    if len(ranked) > _MOST_READ and ranked[0][0] == ranked[_MOST_READ][0]:
        raise _UndecidedError(f"it is ambiguous which of {len(ranked):,} files to grade")
    return [_read(entry, fit) for fit, entry in ranked[:_MOST_READ]]


def _fit(name: str, asked: str) -> _Fit | None:
    if name == asked:
        return _Fit.EXACT
    stem, wanted = name.lower().strip(), asked.lower().removesuffix(".py")
    base = re.sub(r"(\.txt|\.py|\.pyw)+$", "", stem)
    if _COPY_SUFFIX.sub("", base).removesuffix(".py") == wanted or base == wanted:
        return _Fit.MANGLED if ".py" in stem else _Fit.OTHER  # answer.txt may be prose.
    if not stem.endswith((".py", ".py.txt")):
        return None
    return _Fit.SIMILAR if wanted in base and not base.startswith("test") else _Fit.OTHER


def _read(entry: Entry, fit: _Fit) -> _Candidate:
    try:
        content = entry.read(MAX_SOURCE_BYTES)
    except RefusedError as refusal:
        return _Candidate(entry, fit, problem=f"{entry.path} {refusal}")
    if kind := disguise(content):
        return _Candidate(entry, fit, problem=f"{entry.path} is {kind}, not Python source")
    source, notes = decode_source(content)
    return _Candidate(entry, fit, source, tuple(notes))


def _pick(candidates: list[_Candidate], assignment: Assignment) -> tuple[_Candidate, list[str]]:
    """Narrow the candidates step by step. Each step that drops a rival gives its reason."""
    if len(candidates) == 1:
        return candidates[0], []
    reasons = []

    def keep(kept: list[_Candidate], reason: str) -> None:
        nonlocal candidates
        dropped = [c for c in candidates if c not in kept]
        if kept and dropped:
            sources = {c.source for c in kept}
            if rivals := [c.entry.path for c in dropped if c.source not in sources and reason]:
                reasons.append(reason.format(text.listing(list(dict.fromkeys(rivals)), 3)))
            candidates = kept

    keep([c for c in candidates if c.fit < _Fit.OTHER or _solves(c.source, assignment)], "")
    keep([c for c in candidates if not _is_starter(c, assignment)], "{} is an untouched starter")
    latest = max(c.entry.attempt for c in candidates)
    keep(
        [c for c in candidates if c.entry.attempt == latest], f"it is the latest attempt, {latest}"
    )
    if newest := max((c.entry.upload for c in candidates if c.fit <= _Fit.MANGLED), default=0):
        current = [c for c in candidates if c.entry.upload == newest or c.fit > _Fit.MANGLED]
        keep(current, "it was uploaded after {}")
    best = min(c.fit for c in candidates)
    keep([c for c in candidates if c.fit == best], "its name fits better than {}")
    top = min(len(c.entry.parts) for c in candidates)
    keep([c for c in candidates if len(c.entry.parts) == top], "{} is deeper in the folders")
    if len({(c.source, c.problem) for c in candidates}) > 1:
        paths = text.listing([c.entry.path for c in candidates], 5)
        raise _UndecidedError(f"it is ambiguous which file to grade: {paths} differ")
    return candidates[0], reasons


def _solves(source: str, assignment: Assignment) -> bool:
    """Whether a file with an unrelated name looks like an answer to this assignment."""
    return bool(assignment.function and re.search(rf"^def +{assignment.function}\b", source, re.M))


def _is_starter(candidate: _Candidate, assignment: Assignment) -> bool:
    """The starter itself, or a translation of it: a function that does nothing yet."""
    source = candidate.source
    if candidate.problem or len(source) > _LONGEST_STARTER:
        return False
    if source.split() in ([], text.decode(assignment.starter or b"").split()):
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            definitions = [
                node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)
            ]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    bodies = [node.body for node in definitions if node.name == assignment.function]
    own = {node.name for node in definitions}
    return bool(bodies) and all(_does_nothing(statement, own) for statement in bodies[-1])


def _does_nothing(statement: ast.stmt, own_functions: set[str]) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name(name))):
            return name not in own_functions
        case ast.Expr(ast.Call(ast.Attribute(attr=method))):
            return method == "seed"
        case ast.Pass() | ast.Raise() | ast.Expr(ast.Constant()) | ast.Return(None):
            return True
    return False


def _nothing_to_grade(files: list[Entry], refusals: list[str], asked: str) -> str:
    names = [text.shorten(entry.path, 60) for entry in files]
    found = f"Found only {text.listing(names, 5)}." if names else "Nothing was handed in."
    details = [f"{refusal}." for refusal in refusals] + ([found] if names or not refusals else [])
    return " ".join([f"there is no {asked}.", *details])
