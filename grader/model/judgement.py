"""`Judgement`: a verdict on one case, with its reasons."""

from collections.abc import Mapping

from msgspec import Struct, field

from grader.model.listing import Place
from grader.model.results import Crash, Verdict


class Judgement(Struct, frozen=True, omit_defaults=True):
    """What `compare`, `explain` or a kind of exercise makes of one run. Points come later."""

    verdict: Verdict
    message: str = ""
    cause: str = ""  # a few English words that are the same for failures of one kind
    place: Place = field(default_factory=Place)  # the student's line that the message is about
    parts: Mapping[str, bool] = {}  # whether each output was right
    share: float = 0  # of the points, where a teacher's checker gives partial credit
    score: tuple[float, float] | None = None  # from a test's `set_score`, and the test's weight
    crash: Crash | None = None
    expected: str = ""  # the outputs that differ, written out
    got: str = ""
    picture: bytes | None = None  # a PNG file, until it is stored
    picture_name: str = ""  # the name that it is stored under

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASSED
