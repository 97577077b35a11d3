"""The registry of test case types (kinds). Code outside this package never branches on kind.

To add one, write a subclass of `base.Kind` in a module of its own, and list it in KINDS.
"""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from grader.assignment.scripts import Scripts
from grader.kinds import base
from grader.kinds.call import Call
from grader.kinds.code import Code
from grader.kinds.dialogue import Dialogue
from grader.kinds.notebook import NotebookChecks
from grader.kinds.program import Program
from grader.kinds.tests import Tests
from grader.kinds.tests_of import TestsOf
from grader.kinds.world import World
from grader.model.assignment import Case, Exercise, Expected
from grader.model.observed import Observed

if TYPE_CHECKING:
    from grader.notebooks.model import NotebookTests

# A [[case]] table goes to the first kind that claims it.
KINDS: list[type[base.Kind]] = [
    Tests,
    TestsOf,
    NotebookChecks,
    World,
    Code,
    Dialogue,
    Call,
    Program,
]
_RUN_TOGETHER = {kind.name for kind in KINDS if issubclass(kind, base.RunsTogether)}


class Kinds(dict[str, base.Kind]):
    """One exercise's instance of each kind, by name. The methods call the optional protocols."""

    def __init__(self, exercise: Exercise) -> None:
        self.scripts = Scripts(exercise.scripts)
        super().__init__({kind.name: kind(exercise, self.scripts) for kind in KINDS})

    def script_files(self) -> dict[str, str]:
        """The paths of the scripts that kinds run, by the top-level key that names each."""
        scripted = [kind for kind in self.values() if isinstance(kind, base.Scripted)]
        return {key: path for kind in scripted for key, path in kind.script_files().items()}

    def collect_tables(self) -> list[dict[str, Any]]:
        """The [[case]] tables that kinds find in their own files."""
        collecting = [kind for kind in self.values() if isinstance(kind, base.CollectsCases)]
        return [table for kind in collecting for table in kind.collect_tables()]

    def validate_cases(self, cases: list[Case]) -> list[str]:
        """Raise AssignmentError if the cases can't be run. Returns warnings."""
        warnings: list[str] = []
        for name, kind in self.items():
            own = [case for case in cases if case.kind == name]
            if own and isinstance(kind, base.SelfJudging):
                warnings += kind.validate_cases(own)
        return warnings

    def validate_reference(self, case: Case, reference: Observed) -> str:
        """Why the reference's run can't be the case's expected result, or "" if it can."""
        kind = self[case.kind]
        return kind.validate_reference(case, reference) if isinstance(kind, base.Recorded) else ""

    def validate_recording(self, case: Case, recorded: Mapping[str, Expected]) -> None:
        """Raise AssignmentError if the case can't be graded, given the runs of all the cases."""
        kind = self[case.kind]
        if isinstance(kind, base.Recorded):
            kind.validate_recording(case, recorded)

    def pack(self, cases: list[Case], settings: dict[str, Any], for_students: bool) -> base.Packed:
        """The cases, extra files and top-level keys of a copy. `settings` are the original's."""
        copies: list[Case] = []
        files: dict[str, bytes] = {}
        collecting = [kind for kind in self.values() if isinstance(kind, base.CollectsCases)]
        replaced = {key for kind in collecting for key in kind.Keys.key_names()}
        keys = {key: value for key, value in settings.items() if key not in replaced}
        for name, kind in self.items():
            own = [case for case in cases if case.kind == name]
            if isinstance(kind, base.CollectsCases):
                packed = kind.pack(own, for_students)
                own = packed.cases
                files |= packed.files
                keys |= packed.keys
            copies += own
        for key, path in self.script_files().items():
            keys[key] = PurePosixPath(path.replace("\\", "/")).name
        return base.Packed(copies, files, keys)

    def secrets(self) -> dict[str, str]:
        """Text of the hidden cases that must not be in a kit, each with a name for the error."""
        collecting = [kind for kind in self.values() if isinstance(kind, base.CollectsCases)]
        return {key: value for kind in collecting for key, value in kind.secrets().items()}


def from_notebook(exercise: Exercise) -> base.FromNotebook | None:
    """The kind that took the exercise's cases from a teacher's notebook, if one did."""
    return next((k for k in _in_use(exercise) if isinstance(k, base.FromNotebook)), None)


def adjusted(exercise: Exercise) -> Exercise:
    """The exercise with the settings that its kind decides, such as the reference."""
    for kind in _in_use(exercise):
        if isinstance(kind, base.FromNotebook):
            return kind.with_notebook_settings()
        if isinstance(kind, base.Adjusts):
            return kind.adjusted()
    return exercise


def tested_module(exercise: Exercise) -> str:
    """The name of the file that students write tests of, or "" if they write no tests."""
    return next((kind.module for kind in _in_use(exercise) if isinstance(kind, TestsOf)), "")


def notebook_tests(exercise: Exercise) -> "NotebookTests | None":
    """The exercise's otter-grader or nbgrader tests, if it has those."""
    kind = from_notebook(exercise)
    return kind.notebook_tests() if kind else None


def starter(exercise: Exercise) -> bytes | None:
    """The teacher's `starter`, or else the students' copy of the teacher's notebook."""
    kind = from_notebook(exercise)
    return kind.students_notebook() if kind and not exercise.starter else exercise.starter


def summary(exercise: Exercise) -> list[str]:
    """What the kinds have guessed about the teacher's files."""
    summarized = [kind for kind in _in_use(exercise) if isinstance(kind, base.Summarized)]
    return [line for kind in summarized for line in kind.summary()]


def _in_use(exercise: Exercise) -> list[base.Kind]:
    names = {case.kind for case in exercise.cases}
    return [kind(exercise, Scripts(exercise.scripts)) for kind in KINDS if kind.name in names]


def runs_together(case: Case) -> bool:
    """Whether the case may depend on earlier ones, so that one worker has to run them all."""
    return case.kind in _RUN_TOGETHER


def is_recorded(case: Case) -> bool:
    """Whether the case is judged by comparing it with a recording."""
    return any(issubclass(kind, base.Recorded) for kind in KINDS if kind.name == case.kind)


def declared_keys() -> set[str]:
    """The top-level keys of assignment.toml that belong to some kind."""
    return {key for kind in KINDS for key in kind.Keys.key_names()}


def default_function(exercise: Exercise) -> str | None:
    """The function that a case calls unless it names its own."""
    return exercise.kind_keys.get("function")
