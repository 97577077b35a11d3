"""Selects each exercise's main file from one student's files.

`StudentFiles.candidates` lists the files that could answer an exercise, and `select` ranks them.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache

from msgspec import Struct

from grader.common import text
from grader.common.errors import UsageError
from grader.common.language import _, listed
from grader.intake import sources, statements
from grader.intake.entries import Entry
from grader.intake.wanted import Fit, WantedFile

MAX_CANDIDATES = 50


class AmbiguousError(Exception):
    """Several files are equally likely. The message is for the student."""


class Candidate(Struct, frozen=True):
    """A file that could be the one to grade."""

    entry: Entry
    source: sources.Source
    fit: Fit


class StudentFiles:
    """One student's files, and the exercises that they are for. A file is read at most once."""

    def __init__(self, files: list[Entry], exercises: list[WantedFile], *, loose: bool) -> None:
        self.files = files
        self.exercises = exercises
        self._loose = loose  # The file is named after the student, and not after an exercise.
        self._read = cache(sources.read)
        self._exercises_of = cache(self._find_exercises_of)
        self.picks: dict[WantedFile, str] = {}

    def pick(self, paths: Sequence[str], student: str) -> None:
        """Take the files that a TA has chosen, each for the exercise that it fits."""
        by_path = {entry.path: entry for entry in self.files}
        for position, path in enumerate(paths):
            start = f"the override for {student!r} picks {path}"
            if path not in by_path:
                raise UsageError(f"{start}. They have: {text.listing(list(by_path)) or 'none'}")
            fitting = self._exercises_of_pick(by_path[path])
            if len(fitting) != 1 and len(paths) == len(self.exercises):
                fitting = [self.exercises[position]]
            if len(fitting) != 1:
                raise UsageError(
                    f"{start}, but it is not clear for which exercise. "
                    "List one file for each exercise, in the homework's order"
                )
            if fitting[0] in self.picks:
                raise UsageError(f"{start} and {self.picks[fitting[0]]} for the same exercise")
            self.picks[fitting[0]] = path

    def candidates(self, wanted: WantedFile) -> list[Candidate]:
        """The files that could answer this exercise."""
        if wanted in self.picks:
            picked = [entry for entry in self.files if entry.path == self.picks[wanted]]
            return [Candidate(entry, self._read(entry), Fit.EXACT) for entry in picked]
        ranked = []
        for entry in wanted.allowed(self.files):
            fit = self._fit(entry, wanted)
            if fit is not None and entry.path not in self.picks.values():
                ranked.append((fit, entry))
        ranked.sort(key=lambda pair: (pair[0], len(pair[1].parts)))
        if len(ranked) > MAX_CANDIDATES and ranked[0][0] == ranked[MAX_CANDIDATES][0]:
            message = _("it is ambiguous which of {count} files to grade")
            raise AmbiguousError(message.format(count=f"{len(ranked):,}"))
        return [
            Candidate(entry, self._read(entry), fit)
            for fit, entry in ranked[:MAX_CANDIDATES]
            if self._could_answer(entry, wanted)
        ]

    def _fit(self, entry: Entry, wanted: WantedFile) -> Fit | None:
        fit = wanted.fit(entry.name)
        if not self._loose or entry.folder or len(self.exercises) > 1:
            return fit
        # A loose file is named after the student, so only its ending counts.
        if entry.name.lower().endswith(".ipynb"):
            return Fit.OTHER_FORMAT
        if entry.name.lower().endswith((".py", ".py.txt")):
            return Fit.EXACT
        return fit

    def _could_answer(self, entry: Entry, wanted: WantedFile) -> bool:
        if len(self.exercises) > 1 and wanted not in self._exercises_of(entry):
            return False
        if wanted.is_numbered_otherwise(entry.name) and self._fit(entry, wanted) is Fit.OTHER:
            return self._read(entry).defines(wanted.required_names)
        return True

    def _find_exercises_of(self, entry: Entry) -> list[WantedFile]:
        """The exercises that a file is for: by its name, else its folder, else what it defines."""
        ranks = {}
        for wanted in self.exercises:
            fit = wanted.fit(entry.name)
            if fit is not None:
                ranks[wanted] = (fit, not wanted.is_in_own_folder(entry))
        best_rank = min(ranks.values(), default=None)
        best = [wanted for wanted, rank in ranks.items() if rank == best_rank]
        if len(best) == 1:
            return best
        answered = self._defined_in(entry, best)
        # One file may answer several exercises, but only if they ask for different names.
        names = [name for wanted in answered for name in wanted.required_names]
        return answered if len(names) == len(set(names)) else []

    def _exercises_of_pick(self, entry: Entry) -> list[WantedFile]:
        """A TA may pick a file because it has the wrong name, so what it defines comes first."""
        if len(self.exercises) == 1:
            return self.exercises
        answered = self._defined_in(entry, self.exercises)
        return answered if len(answered) == 1 else self._exercises_of(entry)

    def _defined_in(self, entry: Entry, exercises: list[WantedFile]) -> list[WantedFile]:
        return [wanted for wanted in exercises if self._read(entry).defines(wanted.required_names)]


def select(candidates: list[Candidate], wanted: WantedFile) -> tuple[Candidate, list[str]]:
    """The file to grade, and a message for each guess that was needed to choose it."""
    left = candidates
    guesses = []

    def prefer(score: Callable[[Candidate], int], message: str = "") -> None:
        """Keep the candidates with the highest score. Dropping an identical copy is no guess."""
        nonlocal left
        if len(left) == 1:
            return
        scored = [(score(candidate), candidate) for candidate in left]
        best = max(points for points, _candidate in scored)
        left = [candidate for points, candidate in scored if points == best]
        kept_code = {candidate.source.code for candidate in left}
        dropped = {c.entry.path: None for _points, c in scored if c.source.code not in kept_code}
        if dropped and message:
            guesses.append((message, listed(list(dropped), 3)))

    def answers(candidate: Candidate) -> bool:
        return candidate.source.defines(wanted.required_names)

    def is_edited(candidate: Candidate) -> bool:
        code, problem = candidate.source.code, candidate.source.problem
        return bool(problem) or not statements.is_starter(
            code, wanted.starter, wanted.required_names
        )

    better_name = _("graded {file}, because its name fits better than {others}")
    prefer(lambda c: c.fit < Fit.OTHER or answers(c))
    prefer(is_edited, _("graded {file}, because {others} is an untouched starter"))
    # Submitting the same file again is routine, so dropping the earlier one is no guess.
    latest = max(c.entry.attempt or datetime.min for c in left)
    resubmitted = {c.entry.path for c in left if c.entry.attempt == latest}
    prefer(lambda c: c.entry.attempt == latest or c.entry.path not in resubmitted)
    prefer(
        lambda c: c.entry.attempt == latest,
        _("graded {file} from the latest attempt, and not an earlier {others}"),
    )
    # Only a file of the same name replaces an earlier upload.
    newest = max((c.entry.upload for c in left if c.fit <= Fit.MANGLED), default=0)
    prefer(
        lambda c: c.entry.upload == newest or c.fit > Fit.MANGLED,
        _("graded {file}, because it was uploaded after {others}"),
    )
    prefer(lambda c: -c.fit, better_name)
    prefer(
        lambda c: wanted.is_in_own_folder(c.entry),
        _("graded {file}, because its folder fits better than that of {others}"),
    )
    prefer(
        lambda c: -len(c.entry.parts),
        _("graded {file}, because it is less deep in the folders than {others}"),
    )
    prefer(answers, _("graded {file}, because what was asked for is not in {others}"))
    prefer(lambda c: c.entry.name.endswith(".ipynb") == wanted.name.endswith(".ipynb"), better_name)

    if len({(c.source.code, c.source.problem) for c in left}) > 1:
        message = _("it is ambiguous which file to grade: {files} differ")
        raise AmbiguousError(message.format(files=listed([c.entry.path for c in left], 5)))
    # Of identical copies, take the last upload: the modules beside it may have changed.
    chosen = max(left, key=lambda c: c.entry.upload)
    return chosen, [guess.format(file=chosen.entry.path, others=rest) for guess, rest in guesses]
