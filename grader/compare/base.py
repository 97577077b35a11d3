"""The interface of a comparator."""

from collections.abc import Callable
from typing import Any, Protocol

from msgspec import Struct, field

from grader.model.assignment import Comparison
from grader.model.judgement import Cause
from grader.model.observed import Output


class Difference(Struct, frozen=True):
    """How one output differs from the expected one."""

    message: str  # for the student
    cause: Cause
    summary: str = ""  # as in `Diagnosis`
    picture: bytes | None = None
    line: int | None = None  # in text: the submission's first line that differs, from 0


class Context(Struct, frozen=True):
    """What a comparator may need beside the two outputs."""

    options: Comparison = field(default_factory=Comparison)
    # False if only the verdict matters. Hooks and difference pictures are then skipped.
    detailed: bool = True
    lenient: bool = False  # as in `numbers.allowance`
    # Calls the named function in the teacher's hooks.py. It returns None if there is no such hook.
    hook: Callable[[str, Any, Any], Any] = lambda name, expected, got: None


class Comparator(Protocol):
    """A module that compares one kind of output."""

    def handles(self, name: str, expected: Output, context: Context) -> bool:
        """Whether this is its kind of output. The name of a file's output is the file's path."""

    def compare(self, expected: Output, got: Output, context: Context) -> Difference | None:
        """How `got` differs, or None. Both have the same form, and `got` is untrusted."""
