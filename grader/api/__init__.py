"""Load an assignment, check a submission and grade a class from Python. See docs/api.md.

Nothing here prints. The names in `__all__` are the public interface.
"""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from grader.api.common import Reporter, Silent, configure
from grader.common.errors import AssignmentError, GraderError, UsageError
from grader.common.language import _, listed
from grader.intake.reading import read_one
from grader.loading import load as loading
from grader.model.assignment import Assignment, Case
from grader.model.judgement import Verdict
from grader.model.results import CaseResult, SubmissionResult
from grader.model.submission import Submission
from grader.run.one_submission import grade_one
from grader.run.pool import LocalWorkers
from grader.sandbox import Isolation, self_test

if TYPE_CHECKING:  # Checking one file must not wait for the store and the reports to be imported.
    from grader.report.overview import Overview
    from grader.review.history import Move

__all__ = [
    "Assignment",
    "AssignmentError",
    "CaseResult",
    "Checked",
    "Graded",
    "GraderError",
    "Reporter",
    "Silent",
    "SubmissionResult",
    "UsageError",
    "Verdict",
    "check",
    "grade",
    "load",
    "read_results",
]


class Checked(Struct, frozen=True):
    """What `check` returns."""

    result: SubmissionResult
    cases: list[Case]  # those that were selected. With `stop_early`, the result may lack some.
    pictures: dict[str, bytes]  # PNG files, by the names in the cases' results
    isolation: Isolation

    @property
    def passed(self) -> bool:
        return all(case.passed for case in self.result.cases)

    def __repr__(self) -> str:
        passes = sum(case.passed for case in self.result.cases)
        return f"<Checked {self.result.id!r}: {passes} of {len(self.cases)} cases passed>"


class Graded(Struct, frozen=True):
    """What `grade` returns. Every verdict is in the results folder: see `read_results`."""

    overview: "Overview"
    moves: "list[Move]"  # the scores that differ from the folder's last grading
    cases_run: int
    warnings: list[str]

    @property
    def scores(self) -> dict[str, Decimal | None]:
        """By student. None, which is never a zero, if the grade is held or the grader failed."""
        return {row.id: row.score for row in self.overview.rows}

    @property
    def held(self) -> list[str]:
        """The students whose grades wait for a decision in overrides.toml."""
        return [row.id for row in self.overview.rows if row.is_held]

    @property
    def absent(self) -> list[str]:
        """The people on the roster who handed in nothing."""
        return self.overview.roster.absent if self.overview.roster else []

    def __repr__(self) -> str:
        return f"<Graded: {len(self.scores)} submissions, {len(self.held)} held>"


def load(assignment: str | Path) -> Assignment:
    """Read a folder that has an assignment.toml, or a bundled assignment by its name."""
    return loading.load(assignment)


def check(
    assignment: Assignment | str | Path,
    path: str | Path,
    *,
    content: bytes | None = None,
    cases: Sequence[str] | None = None,
    hidden: bool = False,
    stop_early: bool = False,
    missing_ok: bool = False,
    jobs: int | None = None,
    time_scale: float = 1,
    portable: bool = False,
    require_isolation: bool = True,
    unreadable: Iterable[str | Path] | Path = (),
) -> Checked:
    """Run one student's file, folder or archive on the public cases, and store nothing.

    `content` is checked in place of what is saved in the file.
    `cases` selects some by name, and `hidden` adds the hidden ones. With `stop_early`, an
    exercise ends at its third timeout. With `missing_ok`, a missing path fails every case instead
    of raising. Student code can't read the `unreadable` paths. The rest are as for `grade`.
    """
    assignment = _loaded(assignment)
    if isinstance(unreadable, str | Path):
        unreadable = [unreadable]
    config = configure(assignment, portable, time_scale, [path, *unreadable])
    submission, selected = select(assignment, Path(path), cases, hidden, missing_ok, content)
    if require_isolation and not portable:
        self_test.require(config.isolation, "pass require_isolation=False")
    with LocalWorkers(config, jobs) as workers:
        result, pictures = grade_one(submission, selected, workers, stop_early=stop_early)
    return Checked(result, selected, pictures, config.isolation)


def grade(
    assignment: Assignment | str | Path,
    source: str | Path,
    out: str | Path,
    *,
    jobs: int | None = None,
    time_scale: float | None = None,
    portable: bool = False,
    require_isolation: bool = True,
    fresh: bool = False,
    plain: bool | None = None,
    path: str | None = None,
    times: str | Path | None = None,
    roster: str | Path | None = None,
    at_deadline: bool | None = None,
    push_times: str | Path | None = None,
    scheduler: str | None = None,
    forget_options: bool = False,
    reporter: Reporter | None = None,
) -> Graded:
    """Grade the class in `source` on every case, and bring the results folder `out` up to date.

    The keywords are the options of `grader grade`. For those that the folder remembers, None means
    the same as last time. Unless isolation is waived, nothing runs before the sandbox has passed
    its self-test.
    """
    from grader.api.whole_class import ClassGrading

    scale = 1 if time_scale is None else time_scale
    sheets = {"times": times, "push_times": push_times, "roster": roster}
    grading = ClassGrading(
        config=configure(_loaded(assignment), portable, scale, [source, out]),
        source=Path(source),
        out=Path(out),
        given={
            "path": path,
            "plain": plain,
            "time_scale": time_scale and float(time_scale),
            "at_deadline": at_deadline,
        },
        sheets={option: Path(sheet) for option, sheet in sheets.items() if sheet},
        jobs=jobs,
        scheduler=scheduler,
        require_isolation=require_isolation and not portable,
        fresh=fresh,
        forget_options=forget_options,
        reporter=reporter or Silent(),
    )
    overview, moves, cases_run = grading.run()
    return Graded(overview, moves, cases_run, grading.warnings)


def read_results(out: str | Path) -> list[SubmissionResult]:
    """Every verdict in a results folder. Like an export, it refuses one that is out of date."""
    from grader.report import current

    return current.read(Path(out)).submissions


def select(
    assignment: Assignment,
    path: Path,
    names: Sequence[str] | None,
    hidden: bool,
    missing_ok: bool,
    content: bytes | None = None,
) -> tuple[Submission, list[Case]]:
    """Read the submission, and choose its cases. `grader check --debug` shares this step."""
    submission = read_one(path, assignment, required=not missing_ok, content=content)
    known = {case.name: case for case in assignment.cases if hidden or not case.hidden}
    if not known:
        raise UsageError(_("the assignment has no public case to check"))
    if isinstance(names, str) or (names is not None and not names):
        raise UsageError("`cases` must be a list of one or more names")
    for name in names or ():
        if name not in known:
            near = get_close_matches(name, known, n=3) or list(known)
            message = _("there is no public case {name}. There is {cases}")
            raise UsageError(message.format(name=repr(name), cases=listed(near, 50)))
    cases = [known[name] for name in dict.fromkeys(names or known)]
    if path.is_file() and not names and not hidden:
        # One file of a homework is checked on its own exercise only.
        pairs = zip(assignment.exercises, submission.work, strict=True)
        answered = {exercise.prefix for exercise, work in pairs if not work.problem}
        cases = [case for case in cases if case.exercise in answered] or cases
    return submission, cases


def _loaded(assignment: Assignment | str | Path) -> Assignment:
    return assignment if isinstance(assignment, Assignment) else load(assignment)
