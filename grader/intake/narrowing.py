"""Narrows the files that could answer one exercise down to one. `choosing` calls it."""

from collections.abc import Callable
from datetime import datetime

from msgspec import Struct

from grader.common.language import _, listed
from grader.intake.entries import Entry
from grader.intake.sources import Source
from grader.intake.starters import is_starter
from grader.intake.wanted import Fit, WantedFile


class UndecidedError(Exception):
    """There is no file to grade, or there are several. The message says which."""


class Candidate(Struct, frozen=True):
    """A file that could be the one to grade."""

    source: Source
    fit: Fit

    @property
    def entry(self) -> Entry:
        return self.source.entry


def narrow(candidates: list[Candidate], wanted: WantedFile) -> tuple[Candidate, list[str]]:
    """The file to grade, and a sentence for each guess that was needed to get there."""
    if len(candidates) == 1:
        return candidates[0], []
    field = _Field(candidates)

    def answers(candidate: Candidate) -> bool:
        return candidate.source.defines(wanted.required_names)

    field.keep(lambda c: c.fit < Fit.OTHER or answers(c), "")
    field.keep(
        lambda c: not is_starter(c.source, wanted),
        _("graded {file}, because {others} is an untouched starter"),
    )
    latest = max(c.entry.attempt or datetime.min for c in field.left)
    # Handing in the same file again is routine, so passing over the earlier one is no guess.
    handed_in_again = {c.entry.path for c in field.left if c.entry.attempt == latest}
    field.keep(lambda c: c.entry.attempt == latest or c.entry.path not in handed_in_again, "")
    field.keep(
        lambda c: c.entry.attempt == latest,
        _("graded {file} from the latest attempt, and not an earlier {others}"),
    )
    # Only a file of the same name replaces an earlier upload.
    newest = max((c.entry.upload for c in field.left if c.fit <= Fit.MANGLED), default=0)
    field.keep(
        lambda c: c.entry.upload == newest or c.fit > Fit.MANGLED,
        _("graded {file}, because it was uploaded after {others}"),
    )
    best = min(c.fit for c in field.left)
    field.keep(
        lambda c: c.fit == best, _("graded {file}, because its name fits better than {others}")
    )
    field.keep(
        lambda c: wanted.is_in_own_folder(c.entry),
        _("graded {file}, because its folder fits better than that of {others}"),
    )
    least_deep = min(len(c.entry.parts) for c in field.left)
    field.keep(
        lambda c: len(c.entry.parts) == least_deep,
        _("graded {file}, because it is less deep in the folders than {others}"),
    )
    field.keep(answers, _("graded {file}, because what was asked for is not in {others}"))
    field.keep(
        lambda c: c.entry.name.endswith(".ipynb") == wanted.name.endswith(".ipynb"),
        _("graded {file}, because its name fits better than {others}"),
    )
    return field.winner()


class _Field:
    """The candidates that are left, and why the others were dropped."""

    def __init__(self, candidates: list[Candidate]) -> None:
        self.left = candidates
        self._guesses: list[tuple[str, str]] = []  # a sentence, and the files that it is about

    def keep(self, test: Callable[[Candidate], bool], sentence: str) -> None:
        """Keep those that pass the test, unless none does. Dropping a mere copy is no guess."""
        kept = [candidate for candidate in self.left if test(candidate)]
        if not kept:
            return
        kept_code = {candidate.source.code for candidate in kept}
        rivals = [c.entry.path for c in self.left if c.source.code not in kept_code]
        if rivals and sentence:
            self._guesses.append((sentence, listed(list(dict.fromkeys(rivals)), 3)))
        self.left = kept

    def winner(self) -> tuple[Candidate, list[str]]:
        if len({(c.source.code, c.source.problem) for c in self.left}) > 1:
            paths = listed([candidate.entry.path for candidate in self.left], 5)
            message = _("it is ambiguous which file to grade: {files} differ")
            raise UndecidedError(message.format(files=paths))
        # Of equal copies, take the last: the modules beside it may have changed.
        chosen = max(self.left, key=lambda candidate: candidate.entry.upload)
        path = chosen.entry.path
        return chosen, [guess.format(file=path, others=others) for guess, others in self._guesses]
