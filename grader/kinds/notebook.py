"""The kind of exercise whose cases are otter-grader's or nbgrader's tests of a notebook.

`grader.notebooks` does the work. It is imported lazily, to keep start-up fast for other kinds.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment.case_files import CaseFiles
from grader.common import text
from grader.common.errors import AssignmentError
from grader.kinds.base import (
    BatchContext,
    Built,
    CollectsCases,
    FromNotebook,
    Kind,
    Packed,
    RunsTogether,
    SelfJudging,
)
from grader.model.assignment import Case, Exercise, RubricItem, Rules
from grader.model.limits import Limits
from grader.model.observed import Observed
from grader.suites.keys import CaseKeys, Keys

if TYPE_CHECKING:
    from grader.notebooks.grading import NotebookGrader
    from grader.notebooks.model import Check, NotebookTests

PACKED_TESTS = "notebook-tests.json"  # what `tests` names in a kit or an autograder zip
_USABLE_KEYS = {"tests", "shared_files"}


class CheckDetails(Struct, frozen=True):
    """The checks of one case. All the exercise's cases share the rest."""

    checks: tuple["Check", ...]
    tests: "NotebookTests"
    solution: str  # the reference as .ipynb text, or ""
    digest: str  # of all that the case's run holds
    run_digest: str  # of the solution and the seed
    libraries: tuple[str, ...]  # what the teacher's notebook and checks import


def names_notebook_tests(folder: Path, keys: Keys) -> bool:
    from grader.notebooks import reading

    patterns = [each.replace("\\", "/") for each in [*keys.tests, *keys.hidden_tests]]
    paths = [folder / pattern for pattern in patterns]
    paths += [
        path
        for pattern in patterns
        if "*" in pattern and not Path(pattern).is_absolute()
        for path in folder.glob(pattern)
    ]
    return keys.tests == [PACKED_TESTS] or any(map(reading.is_notebook_tests, paths))


class NotebookChecks(Kind, SelfJudging, RunsTogether, CollectsCases, FromNotebook):
    """A case is one check, or all those of a question that is all or nothing."""

    name = "notebook"
    Keys = Keys
    CaseKeys = CaseKeys

    # Loading an assignment

    def collect_tables(self) -> Iterable[dict[str, Any]]:
        folder = self.exercise.folder
        if not (self.keys.tests or self.keys.hidden_tests):
            return []
        if not names_notebook_tests(folder, self.keys):
            return []
        from grader.notebooks import copying, libraries, reading, tables

        for key in sorted(set(Keys.key_names()) - _USABLE_KEYS):
            if getattr(self.keys, key):
                raise AssignmentError(
                    f"`{key}` can't be used with otter's or nbgrader's tests. Name them in "
                    "`tests`: they say themselves what is hidden, and what it is worth"
                )
        reference = self.exercise.reference
        if self.keys.tests == [PACKED_TESTS]:
            tests = copying.load(folder / PACKED_TESTS)
        else:
            private = [reference, *self.exercise.reference_modules.values()] if reference else []
            tests = reading.read(folder, self.keys.tests, self.keys.shared_files, private)
        solution = self._solution(tests)
        run_digest = text.digest(solution, tests.seed)
        limits = self.exercise.limits
        # A check gets as long as a cell does, unless the teacher has set `seconds`.
        seconds = limits.cell_seconds if limits.seconds == Limits().seconds else limits.seconds
        written = tables.for_questions(tests.questions, seconds)
        for hidden in False, True:
            digest = copying.digest(tests, for_students=not hidden)
            imported = libraries.of_assignment(folder, tests, with_hidden=hidden)
            for table in (table for table in written if table["hidden"] is hidden):
                checks = table["collected"]
                table["collected"] = CheckDetails(
                    checks, tests, solution, digest, run_digest, imported
                )
        return written

    def _solution(self, tests: "NotebookTests") -> str:
        folder, reference = self.exercise.folder, self.exercise.reference
        is_master = not reference or reference.resolve() == (folder / tests.notebook).resolve()
        if is_master and tests.has_solutions:
            return tests.solution
        if not reference or not reference.is_file():
            return ""
        if reference.suffix != ".ipynb":
            raise AssignmentError("reference: the tests are a notebook's, so name a solved .ipynb")
        return text.decode(reference.read_bytes())

    def claims(self, table: Mapping[str, Any]) -> bool:
        return isinstance(table.get("collected"), CheckDetails)

    def build(self, table: Any, files: CaseFiles) -> Built:
        details: CheckDetails = table.collected
        return Built(
            details,
            digest=text.digest(details.digest, table.name),
            run_digest=details.run_digest,
            libraries=details.libraries,
        )

    def validate_cases(self, cases: list[Case]) -> Iterable[str]:
        if self.exercise.accept:
            raise AssignmentError("`accept` can't be used with `tests`: they decide what passes")
        if self.exercise.rules.recursive:
            raise AssignmentError("`recursive` can't be used with otter's or nbgrader's tests")
        tests: NotebookTests = cases[0].details.tests
        return tests.warnings

    def names_used(self, case: Case) -> set[str]:
        return {word for check in case.details.checks for word in re.findall(r"\w+", check.code)}

    # The teacher's notebook

    def notebook_tests(self) -> "NotebookTests":
        details: CheckDetails = self._cases[0].details
        return details.tests

    def solution(self) -> str:
        details: CheckDetails = self._cases[0].details
        return details.solution

    def students_notebook(self) -> bytes | None:
        from grader.notebooks import student_copy

        tests = self.notebook_tests()
        return student_copy.make(self.exercise.folder, tests).content if tests.notebook else None

    def with_notebook_settings(self) -> Exercise:
        exercise, tests = self.exercise, self.notebook_tests()
        master = exercise.folder / tests.notebook if self.solution() else None
        return replace(
            exercise,
            reference=exercise.reference or master,
            rubric=tuple(self._manual_items(tests)) if tests.manual else (),
            threshold=None if tests.threshold is None else Decimal(str(tests.threshold)),
        )

    def _manual_items(self, tests: "NotebookTests") -> Iterable[RubricItem]:
        from grader.notebooks import answers, cells, data_files, tables

        exercise, questions = self.exercise, {}
        if tests.notebook:  # A kit and an autograder have only the names and the points.
            content = data_files.read(exercise.folder, tests.notebook)
            questions = answers.written_questions(cells.parse(content, tests.notebook), tests.tool)
        for each in tests.manual:
            name, points = exercise.qualified(each.name), tables.rounded(each.points)
            yield RubricItem(name, points, "", exercise.prefix, questions.get(each.name))

    # Packaging for kits and autograders

    def pack(self, cases: list[Case], for_students: bool) -> Packed:
        if not cases:
            return Packed(cases)
        from grader.notebooks import copying

        files = {PACKED_TESTS: copying.dump(cases[0].details.tests, for_students)}
        return Packed(cases, files, {"tests": [PACKED_TESTS]})

    def secrets(self) -> Mapping[str, str]:
        if not self._cases:
            return {}
        from grader.notebooks import copying

        return copying.secrets(self.notebook_tests())

    # Running cases

    def given_modules(self) -> Iterable[str]:
        from grader.suites.sources import top_modules

        return {"otter", "client", *top_modules(self.notebook_tests().files)}

    def observe_together(self, cases: Sequence[Case], run: BatchContext) -> dict[str, Observed]:
        from grader.notebooks.grading import Graded

        graded = [
            Graded(tuple(check.name for check in case.details.checks), has_points=case.points > 0)
            for case in cases
        ]
        is_graded = run.is_graded and run.launcher is None
        found = self._grader(cases[0].hidden, run).observe(
            run.program, run.rules, graded, is_graded
        )
        return {case.name: observed for case, observed in zip(cases, found, strict=True)}

    def _grader(self, hidden: bool, run: BatchContext) -> "NotebookGrader":
        from grader.notebooks.check_runs import CheckRunner, program_of
        from grader.notebooks.grading import NotebookGrader
        from grader.suites.decoys import Control

        if hidden not in self._graders:
            details: CheckDetails = self._cases[-1].details  # A hidden one, if there are any.
            limits = self.exercise.limits.scaled(run.time_scale)
            program = program_of(self.exercise.file, details.solution, limits)
            runner = CheckRunner(
                details.tests,
                hidden,
                limits=limits,
                check_limits=self._cases[0].limits.scaled(run.time_scale),
                sandbox=run.sandbox,
                launcher=run.launcher,
                has_rules=self.exercise.rules != Rules(),
                solution=program.listing,
            )
            control = Control(program, is_reference=bool(details.solution))
            secret = text.digest(details.digest, details.solution)
            self._graders[hidden] = NotebookGrader(runner, control, secret, details.libraries)
        return self._graders[hidden]

    @cached_property
    def _graders(self) -> dict[bool, "NotebookGrader"]:
        """The public batch under False, and the hidden batch under True."""
        return {}

    @cached_property
    def _cases(self) -> list[Case]:
        return [case for case in self.exercise.cases if case.kind == self.name]
