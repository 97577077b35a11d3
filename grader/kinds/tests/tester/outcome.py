"""What the tester says of a test: after running it, and after collecting it."""

from dataclasses import dataclass, field
from enum import StrEnum

# The doctests in a copy of the student's file are kept in this folder, with no code between them.
DOCTESTS = ".doctests/"


class Status(StrEnum):
    """How a test ended."""

    PASSED = "passed"
    FAILED = "failed"  # `detail` is the assertion with its values
    RAISED = "raised"  # The student's code raised an exception that the test didn't expect.
    MISSING = "missing"  # `detail` is a name that the student's module lacks
    SKIPPED = "skipped"  # `detail` is the reason
    LIED = "lied"  # `detail` is a method, such as "Clock.__eq__", that says yes to anything
    TOO_LARGE = "too large"
    GARBLED = "garbled"
    BROKEN = "broken"  # The test itself is at fault.
    REFUSED = "refused"  # `detail` is what the test does, and a proxy can't


@dataclass
class Outcome:
    """One run of one test. The kind words it for the student."""

    status: str
    detail: str = ""
    where: str = ""  # such as "test_bank.py:12"
    source: str = ""  # the test's lines, up to the one that failed
    origin: str = ""  # the sandbox's description, as untrusted JSON, of an exception on the way
    defined: list[str] = field(default_factory=list)  # the student's functions and classes
    expected: str = ""  # by a doctest
    got: str = ""
    share: float | None = None  # of the points, under `@partial_credit`
    trusted: list[str] = field(default_factory=list)  # the student's operators that were believed
    bypassed: list[str] = field(default_factory=list)  # those that were not asked
    used_student: bool = True

    def as_plain_data(self) -> dict[str, object]:
        return vars(self) | {"status": str(self.status)}


@dataclass
class Found:
    """One collected test."""

    file: str
    path: list[str]  # its classes and its function; for a doctest, the docstring's owner
    parameters: str = ""  # as pytest shows them, such as "[2-3]"
    index: int = 0  # among the sets of parameters
    count: int = 1  # how many sets there are
    is_doctest: bool = False
    defined_at: str = ""  # the file and line of its `def`, such as "test_bank.py:12"
    left_out: str = ""  # why it is no case: it is always skipped, or expected to fail
    weight: float | None = None
    hidden: bool = False
    instead_of_errors: str = ""  # the only message to show, under `@hide_errors`
