"""The records of a teacher's tests: a collected test, and how one run of it went."""

from typing import Any, Literal

from msgspec import Struct

from grader.sandbox.outcomes import Ending, Frame, Violation

# The doctests in a copy of the student's file are kept in this folder, with no code between them.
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
    left_out: str = ""  # why it is no case, such as "skipped"
    broken: str = ""  # why it fails without any student's code
    hidden: bool = False
    seconds: float | None = None  # from `@pytest.mark.timeout`
    # The rest is from gradescope-utils' decorators.
    weight: float | None = None
    sets_score: bool = False
    visibility: str = "visible"
    instead_of_errors: str = ""  # the only message to show

    @property
    def key(self) -> tuple[str, tuple[str, ...], int]:
        """What the guest knows it by."""
        return self.file, self.path, self.index

    @property
    def shown_file(self) -> str:
        return self.file.removeprefix(DOCTESTS)

    @property
    def full_name(self) -> str:
        """As pytest writes it: "test_bank.py::TestAccount::test_deposit[5]"."""
        return "::".join([self.shown_file, *filter(None, self.path)]) + self.parameters


class Outcome(Struct, frozen=True):
    """What the guest says of a test that it has run."""

    status: Literal["passed", "failed", "skipped"]
    score: float | None = None  # from `set_score`
    decoy_held: bool = False  # A decoy's changed assertion was reached, and passed.
    # Of a doctest: what each example printed, and the text of its exception if it raised one.
    outputs: list[tuple[str, str | None]] = []


class Failure(Struct, frozen=True):
    """The exception that failed a test, from `guest/testing/failures.py`."""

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


class Mismatch(Struct, frozen=True):
    """The first example of a doctest that went wrong."""

    sources: list[str]  # of the examples up to that one
    line: int
    expected: str
    got: str
    is_unexpected_exception: bool


class TestRun(Struct):
    """One run of one test. It has an `outcome` unless it has an `ending`."""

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
    trouble: str = ""  # what is wrong with the machine, if the test failed

    @property
    def passed(self) -> bool:
        """Whether it earns all its points."""
        if self.ending or self.outcome is None or self.outcome.status != "passed":
            return False
        return self.score is None or self.score >= (self.test.weight or 0)

    @property
    def score(self) -> float | None:
        """What a test under `@partial_credit` has given."""
        if self.outcome is None or self.ending or not self.test.sets_score:
            return None
        return self.outcome.score
