"""`Judgement`: the verdict on one run of a case, and the reason for it."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct, field

from grader.model.listing import Place


class Verdict(StrEnum):
    """How a case ended. `ERROR` is the grader's own failure, and never the student's."""

    PASSED = "passed"
    WRONG = "wrong"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    FORBIDDEN = "forbidden"
    CRASHED = "crashed"
    INVALID = "invalid"
    ERROR = "error"


class Cause(StrEnum):
    """Why a case failed. Recordings and symptom ids contain the values, so never change one."""

    NONE = ""

    # An output differs from the expected one.
    WRONG_VALUE = "wrong value"
    WRONG_TYPE = "wrong type"
    WRONG_LENGTH = "wrong length"
    EMPTY_RESULT = "empty result"
    NO_VALUE = "no value"
    UNUSABLE_VALUE = "unusable value"
    WRONG_TEXT = "wrong text"
    NO_EXCEPTION = "no exception"
    WRONG_EXCEPTION = "wrong exception"
    MISSING_FILE = "missing file"
    UNREADABLE_FILE = "unreadable file"
    WRONG_FILE = "wrong file"
    WRONG_FOLDER = "wrong folder"
    NOT_JSON = "not JSON"
    NOT_PNG = "not a PNG"
    WRONG_PICTURE = "wrong picture"
    WRONG_SIZE = "wrong size"
    DID_NOT_ASK = "did not ask again"
    WRONG_EXIT_STATUS = "wrong exit status"

    # A teacher's checker or test decided.
    CHECKER_REFUSED = "the checker refused it"
    PARTLY_RIGHT = "partly right"
    WRONG_FORM = "wrong form"
    PARTIAL_CREDIT = "partial credit"
    SKIPPED = "skipped"
    HIDDEN_ERROR = "hidden error"
    PASSES_A_DECOY = "passes a decoy"

    # The code did not run to its end.
    NO_FILE = "no file to grade"
    DOES_NOT_COMPILE = "does not compile"
    PYTHON_2 = "Python 2"
    NO_FUNCTION = "no function"
    TOO_SLOW = "too slow"
    TOO_MUCH_MEMORY = "too much memory"
    TOO_MANY_THREADS = "threads"
    DISK_LIMIT = "disk"
    RECURSION = "RecursionError"
    EXITED = "exited"
    GARBLED_REPLY = "junk on a descriptor"
    GRADER_FAILED = "the grader failed"

    # These come with a `detail`, such as the example beside each.
    EXCEPTION = "exception"  # "KeyError"
    USED_NONE = "used None"  # "TypeError"
    SIGNAL = "signal"  # "SIGSEGV"
    WAITS_FOR_INPUT = "waits for input"  # "breakpoint()"
    BROKEN_RULE = "broken rule"  # "uses math"
    TEST_FAILED = "test failed"  # "fails at test_it.py:5"
    WORLD = "world"  # "hit a wall", in the teacher's words
    STORED = "stored"  # the `cause_label` from a recording or from results.json


class Crash(Struct, frozen=True):
    """The exception that ended a case. The report groups students by these fields."""

    type: str  # such as "TypeError"
    text: str
    missing: str = ""  # the module or name that Python could not find
    inside: str = ""  # the library or provided module that raised it; "" for the student's own code

    @property
    def is_refused_multiprocessing(self) -> bool:
        """Whether the sandbox caused it. Such work may be right under plain Python."""
        return self.type == "PermissionError" and self.inside in ("multiprocessing", "concurrent")


class Diagnosis(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The details of a verdict, which a `Judgement` and a `CaseResult` both have."""

    other_causes: tuple[Cause, ...] = ()  # of further wrong outputs
    detail: str = ""  # Reports show it in place of the cause, and group failures by it.
    summary: str = ""  # for the TA, if shorter than the message's first line
    parts: Mapping[str, bool] = {}  # whether each output was right
    expected: str = ""  # the first wrong output, formatted for display
    got: str = ""
    crash: Crash | None = None
    share: float = 0  # of the points, where a teacher's checker gives partial credit
    test_score: tuple[float, float] | None = None  # from a test's `set_score`, and its weight


class Judgement(Diagnosis, frozen=True):
    """The unscored verdict on one run, from `compare`, `explain` or a kind of exercise."""

    verdict: Verdict
    message: str = ""
    cause: Cause = Cause.NONE
    place: Place = field(default_factory=Place)  # the student's line that the message is about
    advice: str = ""  # a last line for the message, which a traced run may improve on
    picture: bytes | None = None  # a PNG file

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASSED
