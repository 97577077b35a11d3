"""Data types for a teacher's tests: a collected test, the guest's replies, and one run's result."""

from typing import Any, Literal

from msgspec import Struct

from grader.sandbox.outcomes import Ending, Frame, Violation

# The folder for the doctests that are extracted from a starter or a solution, without its code.
DOCTESTS = ".doctests/"


class Test(Struct, frozen=True, cache_hash=True):
    """One collected test. `guest/testing/collecting.py` fills in most of it."""

    __test__ = False  # pytest is not to collect this class.

    file: str
    path: tuple[str, ...]  # its classes and its function; for a doctest, the docstring's owner
    index: int = 0  # among the function's sets of parameters
    parameters: str = ""  # as pytest shows them, such as "[2-3]"
    is_doctest: bool = False
    defined_at: tuple[str, int] = "", 0  # the file and the first line of its function
    left_out: str = ""  # why it is not graded, such as "skipped"
    broken: str = ""  # why it fails without any student's code
    hidden: bool = False
    seconds: float | None = None  # from `@pytest.mark.timeout`
    # The rest is from gradescope-utils' decorators.
    weight: float | None = None
    sets_score: bool = False
    visibility: str = "visible"
    hide_errors_message: str = ""  # the only message to show

    @property
    def key(self) -> tuple[str, tuple[str, ...], int]:
        """Identifies the test in commands to the guest."""
        return self.file, self.path, self.index

    @property
    def shown_file(self) -> str:
        return self.file.removeprefix(DOCTESTS)

    @property
    def full_name(self) -> str:
        """As pytest writes it: "test_bank.py::TestAccount::test_deposit[5]"."""
        return "::".join([self.shown_file, *filter(None, self.path)]) + self.parameters


class Outcome(Struct, frozen=True, tag="outcome"):
    """The guest's reply to "run"."""

    status: Literal["passed", "failed", "skipped"]
    score: float | None = None  # from `set_score`
    marker_reached: bool = False  # The test got past the assertion that a decoy changed.
    xfailed: bool = False  # It ran, and was marked as expected to fail.


class ExampleOutputs(Struct, frozen=True, tag="outputs"):
    """The guest's reply to "run doctest". If the import fails, it sends an `Outcome` instead."""

    outputs: list[tuple[str, str | None]]  # each example: (output, exception text)


class Assertion(Struct, frozen=True):
    """The values in a failed assertion. See `guest/testing/assertions.py`."""

    check: str  # an operator such as "==", or a method such as "assertEqual"
    values: list[Any]  # for `values.decode`; empty if they were too large
    message: str = ""  # the teacher's, if the assertion is unittest's


class Failure(Struct, frozen=True):
    """The reply to "describe": why a test failed. See `guest/testing/failures.py`."""

    type: str = ""
    text: str = ""
    notes: str = ""
    lines: list[tuple[str, int]] = []  # the teacher's lines in its traceback, outermost first
    is_skip: bool = False
    raised: Any = None  # for `wire.raised`, if it came out of the student's code
    caused_by: Any = None  # the same, if the test caught such an exception and then failed
    missing: str = ""  # a name that the student's module lacks
    defined: list[str] = []  # the functions and classes that it has
    used_student: bool = True
    assertion: Assertion | None = None


class Collected(Struct, frozen=True):
    """The guest's reply to "list"."""

    tests: list[Test]
    errors: list[Failure]
    doctest_flags: list[str]
    opened_files: list[str]


class Mismatch(Struct, frozen=True):
    """The first failing example of a doctest."""

    sources: list[str]  # of the examples up to that one
    line: int
    expected: str
    got: str
    is_unexpected_exception: bool


class TestRun(Struct):
    """One run of one test. `outcome` is None if the guest was stopped before it replied."""

    __test__ = False

    test: Test
    outcome: Outcome | None = None
    failure: Failure | None = None
    mismatch: Mismatch | None = None
    ending: Ending | None = None  # how the guest was stopped, or died
    stack: tuple[Frame, ...] = ()
    seconds: float = 0
    borderline: bool = False
    printed: str = ""
    warnings: tuple[Violation, ...] = ()
    trouble: str = ""  # a problem with the machine that may have failed the test
    trace: bytes = b""  # the tracer's file, if the test was traced

    @property
    def passed(self) -> bool:
        """Whether it earns all its points."""
        if self.ending or self.outcome is None or self.outcome.status != "passed":
            return False
        return self.score is None or self.score >= (self.test.weight or 0)

    @property
    def score(self) -> float | None:
        """The score that a `@partial_credit` test has set."""
        if self.outcome is None or self.ending or not self.test.sets_score:
            return None
        return self.outcome.score
