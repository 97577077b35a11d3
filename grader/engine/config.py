"""Everything, apart from the submission, that decides a verdict."""

import platform
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from grader.assignment.model import Assignment, Case, Reading
from grader.common import text
from grader.sandbox import Budget, Isolation

_PACKAGE = Path(__file__).parents[1]


@cache
def grader_digest() -> str:
    """A hash of the code that reaches verdicts. Unlike a version number, it can't be forgotten."""
    folders = "assignment", "sandbox", "sandbox/guest", "judge", "engine", "common", "."
    files = [file for folder in folders for file in sorted((_PACKAGE / folder).glob("*.py"))]
    return text.digest(*(file.read_bytes().replace(b"\r\n", b"\n") for file in files))


@dataclass(frozen=True)
class GradingConfig:
    assignment: Assignment
    isolation: Isolation
    time_scale: float = 1
    python: str = platform.python_version()
    secrets: tuple[Path, ...] = ()  # beside the assignment's own: the submissions, the results

    @property
    def budget(self) -> Budget:
        return Budget(self.assignment.seconds * self.time_scale, self.assignment.memory_mb)

    @cached_property
    def conditions(self) -> dict[str, str]:
        """What every case depends on, under the words that a regrade uses for its change."""
        assignment, rules = self.assignment, self.assignment.rules
        parts = {
            "the grader": grader_digest(),
            "the Python version": self.python,
            "the isolation": self.isolation.level,
            "the limits": self.budget,
            "the rules": [
                sorted(v) if isinstance(v, frozenset) else v for v in vars(rules).values()
            ],
            "a provided module": sorted(assignment.provides.items()),
            "the hooks or the world": sorted(assignment.scripts.items()),
            "the accepted readings": assignment.accept,
            "the known mistakes": sorted(assignment.hints),
            "the comparison": (assignment.file, assignment.labels, assignment.tolerance),
            "the starter": assignment.starter,
        }
        return {what: text.digest(part) for what, part in parts.items()}

    @cached_property
    def case_digests(self) -> dict[str, str]:
        return {case.name: self._case_digest(case) for case in self.assignment.cases}

    @cached_property
    def digest(self) -> str:
        return text.digest(self.conditions)

    def result_keys(self, source: str, cases: tuple[Case, ...]) -> list[str]:
        """For each case, a hash of all that could change this source's result."""
        shared = text.digest(self.digest, source.encode(errors="surrogatepass"))
        return [text.digest(f"{shared}{self.case_digests[case.name]}".encode()) for case in cases]

    def _case_digest(self, case: Case) -> str:
        readings: dict[str, Reading] = {}
        if expected := self.assignment.expected.get(case.name):
            readings = {"": expected.reference, **expected.mistakes}
        parts = [(name, r.value, r.failure, *r.files.values()) for name, r in readings.items()]
        flat = [part for reading in parts for part in reading]
        return text.digest(case.name, case.digest, *case.inputs.values(), *flat)
