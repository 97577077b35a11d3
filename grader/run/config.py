"""`GradingConfig`: everything, apart from the submission, that decides a verdict."""

import os
import platform
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import astuple

from grader.common import text
from grader.intake import notebooks
from grader.model.assignment import Assignment, Case, Exercise
from grader.model.limits import Limits
from grader.model.submission import Work
from grader.sandbox import Isolation, machine

_PACKAGE = Path(__file__).parents[1]
_NOT_THE_GRADER = {"bundled", "__pycache__"}  # The first holds assignments.


@cache
def grader_digest() -> str:
    """A hash of the grader's code, for cache keys. Unlike a version, it needs no manual bump."""
    contents = []
    for folder, subfolders, names in os.walk(_PACKAGE):
        subfolders[:] = sorted(set(subfolders) - _NOT_THE_GRADER)
        for name in sorted(names):
            if name.endswith((".py", ".po", ".mo")):  # Python, and translations
                contents.append(Path(folder, name).read_bytes().replace(b"\r\n", b"\n"))
    return text.digest(*contents)


def work_digest(work: Work) -> str:
    """A hash of what a student handed in for one exercise."""
    data = [part for item in sorted(work.data_files.items()) for part in item]
    data += [notebooks.metadata_of(work.notebook)] if work.notebook else []
    return text.digest(work.problem, work.source, sorted(work.modules.items()), work.cells, *data)


class GradingConfig(Struct, frozen=True, dict=True):
    """Sent to each worker. Its hash is part of every result's cache key."""

    assignment: Assignment
    isolation: Isolation
    time_scale: float = 1
    python: str = platform.python_version()
    libraries: str = field(default_factory=machine.installed_libraries)
    # Paths that student code can't read, in addition to the assignment's folders.
    unreadable_paths: tuple[Path, ...] = ()
    # False if results aren't cached. That skips the slow hashes of the grader and the cases.
    keeps_results: bool = True

    @property
    def limits(self) -> Limits:
        """The assignment's limits, for a report. Exercises and cases may have their own."""
        return self.assignment.exercises[0].limits.scaled(self.time_scale)

    def limits_of(self, case: Case) -> Limits:
        return case.limits.scaled(self.time_scale)

    @cached_property
    def cases_by_name(self) -> dict[str, Case]:
        return {case.name: case for case in self.assignment.cases}

    @cached_property
    def conditions(self) -> dict[str, str]:
        """Hashes of the settings that all cases depend on, by the label shown when one changes."""
        each = [
            self._exercise_conditions[exercise.prefix] for exercise in self.assignment.exercises
        ]
        return {what: text.digest([conditions[what] for conditions in each]) for what in each[0]}

    @cached_property
    def case_digests(self) -> dict[str, str]:
        """For each case, a hash of it and of its recording."""
        return {
            case.name: _case_digest(exercise, case)
            for exercise in self.assignment.exercises
            for case in exercise.cases
        }

    def result_keys(self, work: Work, cases: list[Case]) -> list[str]:
        """The cache key for each case of one exercise: a hash of all that affects its result."""
        handed_in = work_digest(work)
        keys = (f"{handed_in}{self._keys[case.name]}".encode() for case in cases)
        return [sha256(key).hexdigest()[:32] for key in keys]

    @cached_property
    def _keys(self) -> dict[str, str]:
        if not self.keeps_results:  # Within one run, a case's name is enough.
            return {name: ascii(name) for name in self.cases_by_name}
        shared = {prefix: text.digest(each) for prefix, each in self._exercise_conditions.items()}
        return {
            c.name: shared[c.exercise] + self.case_digests[c.name] for c in self.assignment.cases
        }

    @cached_property
    def _exercise_conditions(self) -> dict[str, dict[str, str]]:
        return {each.prefix: self._conditions_of(each) for each in self.assignment.exercises}

    def _conditions_of(self, exercise: Exercise) -> dict[str, str]:
        """All that can change a verdict or a message belongs here, or in `_case_digest`."""
        rules = [sorted(v) if isinstance(v, frozenset) else v for v in astuple(exercise.rules)]
        conditions = {
            "the grader": grader_digest(),
            "the Python version": self.python,
            "the installed libraries": self.libraries,
            "the isolation": self.isolation.level,
            "the language": self.assignment.language,
            "the limits": exercise.limits.scaled(self.time_scale),
            "the rules": rules,
            "a provided module": sorted(exercise.provides.items()),
            "the hooks or the world": sorted(exercise.scripts.items()),
            "the accepted readings": exercise.accept,
            "the known mistakes": sorted(exercise.hints),
            "the file's name": exercise.file,
            "the starter": exercise.starter,
        }
        return {what: text.digest(condition) for what, condition in conditions.items()}


def _case_digest(exercise: Exercise, case: Case) -> str:
    parts: list[object] = [case.name, case.digest, case.limits, case.comparison]
    parts += case.inputs.values()
    parts += [case.run_digest] if case.run_digest else []
    expected = exercise.expected.get(case.name)
    if expected:
        for name, observed in {"": expected.reference, **expected.mistakes}.items():
            parts += [name, observed.failure, observed.redefined, observed.recursed]
            # Skip unset fields, so that results cached before they existed stay valid.
            parts += filter(None, [observed.reseeded, observed.also_written, observed.as_main])
            for key, output in observed.outputs.items():
                parts += [key, output.content]
                parts += filter(None, [output.with_prompts, output.without_questions])
    return text.digest(*parts)
