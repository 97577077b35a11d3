"""The kind of exercise in which students hand in tests. See docs/students-tests.md.

One case, of no points, runs their tests on the teacher's module. Each known mistake or mutant is a
further case. `suites/students_tests.py` does the running.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment import mistakes, schema
from grader.assignment.case_files import CaseFiles
from grader.common import text
from grader.common.errors import AssignmentError
from grader.common.language import _
from grader.kinds import base
from grader.model.assignment import Case, Exercise
from grader.model.judgement import Cause, Judgement, Verdict
from grader.model.observed import Observed
from grader.model.tables import Table

_CORRECT = "passes"  # the name of the case that runs the tests on the correct module
_PACKED_MISTAKES = "mistakes.toml"


class Keys(Table):
    """The top-level keys."""

    tests_of: str = ""
    mutants: bool | None = None  # None: only if no mistake is listed
    mistake_points: dict[str, schema.Points] = {}
    own_module: bool = False  # A kit sets it: the tests run on the student's own module.


class CaseKeys(schema.Case, kw_only=True):
    """A [[case]] table that this kind generates."""

    tested_version: Any


class Version(Struct, frozen=True):
    """The source of the teacher's module, correct or with one mistake."""

    name: str
    source: str
    hint: str = ""
    change: str = ""  # a mutant's changed line, for the teacher alone


class TestsOf(base.Kind, base.SelfJudging, base.RunsTogether, base.CollectsCases, base.Adjusts):
    """The student's tests decide the verdict, so no recording is needed."""

    name = "tests_of"
    Keys = Keys
    CaseKeys = CaseKeys

    @property
    def module(self) -> str:
        """The name of the file that the tests import."""
        return PurePosixPath(self.keys.tests_of.replace("\\", "/")).name

    @property
    def _import_name(self) -> str:
        return self.module.removesuffix(".py")

    # Loading an assignment

    def collect_tables(self) -> Iterable[dict[str, Any]]:
        if not self.keys.tests_of:
            if stray_keys := self.exercise.kind_keys.keys() & Keys.key_names():
                raise AssignmentError(f"`{min(stray_keys)}` has no meaning without `tests_of`")
            return []
        if not self.module.endswith(".py") or not self._import_name.isidentifier():
            raise AssignmentError(f'tests_of: name a module, as in "bank.py", not {self.module!r}')
        file = PurePosixPath(self.exercise.file)
        if file.name == self.module or file.suffix != ".py":
            raise AssignmentError(f'`file` is the students\' tests, such as "test_{self.module}"')
        if self.keys.own_module:
            return [{"name": _CORRECT, "points": 0, "tested_version": Version(_CORRECT, "")}]
        correct = Version(_CORRECT, text.decode(self.module_path.read_bytes()))
        _require_compiles(correct.source, self.keys.tests_of)
        wrong = list(self._listed(correct.source))
        if self.keys.mutants or (self.keys.mutants is None and not wrong):
            wrong += self._mutants(correct.source)
        if not wrong:
            raise AssignmentError("tests_of: there is no mistake to catch. List some in `mistakes`")
        points = {each.name: 1 for each in wrong}
        for name in self.keys.mistake_points.keys() - points.keys():
            raise AssignmentError(f"mistake_points: {name!r} is not a known mistake")
        points |= {**self.keys.mistake_points, _CORRECT: 0}
        return [
            {"name": each.name, "points": points[each.name], "tested_version": each}
            for each in (correct, *wrong)
        ]

    @cached_property
    def module_path(self) -> Path:
        """The teacher's module: the file that `tests_of` names, or else the reference."""
        for path in self.exercise.folder / self.keys.tests_of.replace("\\", "/"), self._reference:
            if path and path.is_file():
                return path
        raise AssignmentError(f"tests_of: no such file: {self.keys.tests_of}")

    @cached_property
    def _written(self) -> dict[str, Any]:
        return schema.read_toml(self.exercise.folder / "assignment.toml")

    @property
    def _reference(self) -> Path | None:
        name = self._written.get("reference")
        return self.exercise.folder / name if name else None

    @property
    def _mistakes_path(self) -> Path | None:
        name = self._written.get("mistakes")
        if name and not (self.exercise.folder / name).is_file():
            raise AssignmentError(f"mistakes: no such file: {name}")
        return self.exercise.folder / name if name else None

    def _listed(self, correct: str) -> Iterator[Version]:
        for mistake in mistakes.read(self._mistakes_path) if self._mistakes_path else ():
            source = mistakes.apply(mistake, correct)
            _require_compiles(source, f"the mistake {mistake.name!r}")
            if source == correct:
                raise AssignmentError(f"the mistake {mistake.name!r} changes nothing")
            yield Version(mistake.name, source, mistake.hint)

    def _mutants(self, correct: str) -> Iterator[Version]:
        """The mutants of the module's functions, but for those that are marked as equivalent."""
        from grader.assignment.mutations import is_marked, mutants_of

        marks = mistakes.read_equivalents(self._mistakes_path) if self._mistakes_path else []
        numbers: Counter[str] = Counter()
        for mutant in mutants_of(correct, runs_as_main=False):
            numbers[mutant.inside] += 1
            if mutant.inside not in ("", "main") and not any(is_marked(mutant, m) for m in marks):
                hint = _("It has one small bug in `{function}`.").format(function=mutant.inside)
                name = f"{mutant.inside}-{numbers[mutant.inside]}"
                yield Version(name, mutant.source, hint, f"- {mutant.line}\n+ {mutant.becomes}")

    def claims(self, table: Mapping[str, Any]) -> bool:
        return isinstance(table.get("tested_version"), Version)

    def build(self, table: Any, files: CaseFiles) -> base.Built:
        version: Version = table.tested_version
        correct = "" if self.keys.own_module else text.decode(self.module_path.read_bytes())
        given = self.module, correct, version.source, version.hint
        return base.Built(version, given=given, libraries=("pytest",))

    def validate_cases(self, cases: list[Case]) -> Iterable[str]:
        if self.exercise.accept:
            raise AssignmentError("`accept` can't be used with `tests_of`")
        if any(case.details.change for case in cases) and not self.adjusted().reference:
            yield (
                "some mutants may behave like your module, so that nobody can catch them. Name "
                "your own tests as `reference`, and run `grader verify`"
            )

    def adjusted(self) -> Exercise:
        """The mistakes have become cases, and `reference` is left only if it is a test file."""
        reference = self.exercise.reference
        if reference and not self.keys.own_module and reference.is_file():
            is_module = reference.read_bytes() == self.module_path.read_bytes()
            reference = None if is_module else reference
        modules = {n: p for n, p in self.exercise.reference_modules.items() if n != self.module}
        return replace(self.exercise, mistakes=None, reference=reference, reference_modules=modules)

    @property
    def _versions(self) -> list[Version]:
        """The correct one is first."""
        return [case.details for case in self.exercise.cases if case.kind == self.name]

    # Packaging for kits and autograders

    def pack(self, cases: list[Case], for_students: bool) -> base.Packed:
        if not cases:
            return base.Packed(cases)
        keys: dict[str, Any] = {"tests_of": self.module}
        if for_students or self.keys.own_module:
            return base.Packed(cases[:1], keys=keys | {"own_module": True})
        keys = {k: v for k, v in self.exercise.kind_keys.items() if k in Keys.key_names()} | keys
        files = {self.module: self._versions[0].source.encode()}
        if self._mistakes_path:
            keys["mistakes"] = _PACKED_MISTAKES
            files[_PACKED_MISTAKES] = self._mistakes_path.read_bytes()
        return base.Packed(cases, files, keys)

    def secrets(self) -> Mapping[str, str]:
        return {each.source: f"your {self.module}" for each in self._versions}

    # Running cases

    def ignored_modules(self) -> Iterable[str]:
        return ["conftest"] if self.keys.own_module else ["conftest", self._import_name]

    def given_modules(self) -> Iterable[str]:
        return ["pytest", "unittest", self._import_name]

    def observe_together(
        self, cases: Sequence[Case], run: base.BatchContext
    ) -> dict[str, Observed]:
        from grader.suites.students_tests import StudentsTests
        from grader.suites.suite import provided_files

        provided = provided_files(self.exercise)
        limits = self.exercise.limits.scaled(run.time_scale)
        tests = StudentsTests(
            run.program, self.module, provided, run.rules, limits, run.sandbox, run.launcher
        )
        if self.keys.own_module:
            return {cases[0].name: tests.on_own_module()}
        wrong = {case.name: case.details.source for case in cases if case.short_name != _CORRECT}
        on_correct, caught = tests.on_versions(self._versions[0].source, wrong)
        return {
            case.name: Observed(judgement=self._judge(case, caught, run.is_graded))
            if case.name in wrong
            else on_correct
            for case in cases
        }

    def _judge(self, case: Case, caught: Mapping[str, bool] | None, is_graded: bool) -> Judgement:
        if caught is None:
            message = _("your tests must first pass on a correct {module}. See the case `{case}`.")
            message = message.format(module=self.module, case=self.exercise.qualified(_CORRECT))
            return Judgement(Verdict.WRONG, message, Cause.SKIPPED)
        if caught[case.name]:
            return Judgement(Verdict.PASSED)
        message = _("your tests all pass on a {module} that has a mistake.")
        message = f"{message.format(module=self.module)}\n{case.details.hint}"
        if case.details.change and not is_graded:  # These tests are the teacher's own.
            message += f"\n{case.details.change}"
        return Judgement(Verdict.WRONG, message, Cause.TEST_FAILED, detail="mistake not caught")


def _require_compiles(source: str, what: str) -> None:
    try:
        compile(source, "module", "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise AssignmentError(f"{what} does not compile: {error}") from None
