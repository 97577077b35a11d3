"""One verdict, with its reasons."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from grader.common.results import Verdict


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    message: str = ""
    cause: str = ""
    line: int = 0
    parts: Mapping[str, bool] = field(default_factory=dict)
    picture: bytes | None = None

    @property
    def failure(self) -> str:
        """How a run without a result failed, as a recording keeps it."""
        return "" if self.verdict is Verdict.PASSED else f"{self.verdict}: {self.cause}"


@dataclass(frozen=True)
class Difference:
    """How one part of a result, the value or a file, is not what was expected."""

    message: str
    cause: str
    picture: bytes | None = None
