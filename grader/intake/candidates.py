"""Sorts one student's files by the exercise that each could answer. `choosing` calls it."""

from collections.abc import Sequence
from functools import cache

from grader.common import text
from grader.common.errors import UsageError
from grader.common.language import _
from grader.intake import sources
from grader.intake.entries import Entry
from grader.intake.narrowing import Candidate, UndecidedError
from grader.intake.wanted import Fit, WantedFile

MAX_CANDIDATES = 50


class StudentFiles:
    """One student's files, and the exercises that they are for. A file is read at most once."""

    def __init__(self, files: list[Entry], exercises: list[WantedFile], *, loose: bool) -> None:
        self.files = files
        self.exercises = exercises
        self._loose = loose  # The file is named after the student, and not after an exercise.
        self._read = cache(sources.read)
        self._picks: dict[WantedFile, str] = {}

    def pick(self, paths: Sequence[str], student: str) -> None:
        """Take the files that a TA has chosen, each for the exercise that it fits."""
        by_path = {entry.path: entry for entry in self.files}
        for position, path in enumerate(paths):
            start = f"the override for {student!r} picks {path}"
            if path not in by_path:
                raise UsageError(f"{start}. They have: {text.listing(list(by_path)) or 'none'}")
            fitting = self._fitting_a_pick(by_path[path])
            if len(fitting) != 1 and len(paths) == len(self.exercises):
                fitting = [self.exercises[position]]
            if len(fitting) != 1:
                raise UsageError(
                    f"{start}, but it is not clear for which exercise. "
                    "List one file for each exercise, in the homework's order"
                )
            if fitting[0] in self._picks:
                raise UsageError(f"{start} and {self._picks[fitting[0]]} for the same exercise")
            self._picks[fitting[0]] = path

    def is_picked(self, wanted: WantedFile) -> bool:
        return wanted in self._picks

    def candidates(self, wanted: WantedFile) -> list[Candidate]:
        """The files that could answer this exercise."""
        if wanted in self._picks:
            picked = [entry for entry in self.files if entry.path == self._picks[wanted]]
            return [Candidate(self._read(entry), Fit.EXACT) for entry in picked]
        ranked = []
        for entry in wanted.allowed(self.files):
            fit = self._fit(entry, wanted)
            if fit is not None and entry.path not in self._picks.values():
                ranked.append((fit, entry))
        ranked.sort(key=lambda pair: (pair[0], len(pair[1].parts)))
        if len(ranked) > MAX_CANDIDATES and ranked[0][0] == ranked[MAX_CANDIDATES][0]:
            message = _("it is ambiguous which of {count} files to grade")
            raise UndecidedError(message.format(count=f"{len(ranked):,}"))
        return [
            Candidate(self._read(entry), fit)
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
        if len(self.exercises) > 1 and wanted not in self._owners(entry):
            return False
        if wanted.is_numbered_otherwise(entry.name) and self._fit(entry, wanted) is Fit.OTHER:
            return self._read(entry).defines(wanted.required_names)
        return True

    def _owners(self, entry: Entry) -> list[WantedFile]:
        """The exercises that a file is for: by its name, else its folder, else what it defines."""
        ranks = {}
        for wanted in self.exercises:
            fit = wanted.fit(entry.name)
            if fit is not None:
                ranks[wanted] = (fit, not wanted.is_in_own_folder(entry))
        best = [wanted for wanted, rank in ranks.items() if rank == min(ranks.values())]
        if len(best) == 1:
            return best
        answered = self._answered(entry, best)
        # One file may answer several exercises, but only if they ask for different names.
        names = [name for wanted in answered for name in wanted.required_names]
        return answered if len(names) == len(set(names)) else []

    def _fitting_a_pick(self, entry: Entry) -> list[WantedFile]:
        """A TA may pick a file because it has the wrong name, so what it defines comes first."""
        if len(self.exercises) == 1:
            return self.exercises
        answered = self._answered(entry, self.exercises)
        return answered if len(answered) == 1 else self._owners(entry)

    def _answered(self, entry: Entry, exercises: list[WantedFile]) -> list[WantedFile]:
        return [wanted for wanted in exercises if self._read(entry).defines(wanted.required_names)]
