"""What is worth knowing about a class. It keeps a line per student, never their results."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from statistics import median

from grader.assignment.model import Case
from grader.common import text
from grader.common.results import SubmissionResult, Verdict

_BINS = 10


def score_text(score: Decimal | None) -> str:
    return "no score" if score is None else text.number(score)


def tally(result: SubmissionResult) -> str:
    """Such as "38 passed, 2 wrong"."""
    counts = Counter(case.verdict for case in result.cases)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])


@dataclass(frozen=True, slots=True)
class Row:
    id: str
    name: str
    score: Decimal | None
    tally: str
    remark: str
    all_passed: bool

    @property
    def label(self) -> str:
        return self.name or self.id


@dataclass
class Overview:
    max_score: Decimal
    rows: list[Row] = field(default_factory=list)
    passes: Counter[str] = field(default_factory=Counter)
    causes: dict[tuple[str, str], list[Row]] = field(default_factory=lambda: defaultdict(list))
    mistakes: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    attention: list[tuple[Row, str, str]] = field(default_factory=list)  # who, what kind, what

    def add(self, result: SubmissionResult) -> Row:
        failed = [case for case in result.cases if not case.passed]
        causes = Counter((case.verdict.value, case.cause) for case in failed)
        commonest = causes.most_common(1)[0][0][1] if causes else ""
        remarks = [
            result.override and "score overridden",
            result.reading and f"reading: {result.reading}",
            f"known mistake: {result.mistake}" if result.mistake else commonest,
            any(case.warnings for case in result.cases) and "rule warning",
        ]
        remark = "; ".join(remark for remark in remarks if isinstance(remark, str) and remark)
        row = Row(result.id, result.name, result.score, tally(result), remark, not failed)
        self.rows.append(row)
        self.passes.update(case.name for case in result.cases if case.passed)
        for cause in causes:
            self.causes[cause].append(row)
        if result.mistake:
            self.mistakes[result.mistake].append(row)

        if errors := [case for case in failed if case.verdict is Verdict.ERROR]:
            self.attention.append((row, "error", errors[0].message))
        if close := [f"{c.name} ({c.seconds:.2f} s)" for c in result.cases if c.borderline]:
            self.attention.append(
                (row, "borderline", f"near the time limit: {text.listing(close, 3)}")
            )
        self.attention += [(row, "intake", doubt) for doubt in result.doubts]
        return row

    @property
    def has_errors(self) -> bool:
        return any(kind == "error" for _, kind, _ in self.attention)

    @property
    def scores(self) -> list[Decimal]:
        return [row.score for row in self.rows if row.score is not None]

    @property
    def median(self) -> Decimal | None:
        return median(self.scores) if self.scores else None

    @property
    def spread(self) -> list[int]:
        """How many scores fall in each tenth of the maximum. The last tenth includes its top."""
        tenths = (int(_BINS * s / self.max_score) if self.max_score else 0 for s in self.scores)
        counts = Counter(min(tenth, _BINS - 1) for tenth in tenths)
        return [counts[tenth] for tenth in range(_BINS)]

    @property
    def commonest_causes(self) -> list[tuple[tuple[str, str], list[Row]]]:
        return sorted(self.causes.items(), key=lambda item: -len(item[1]))

    def hardest_first(self, cases: Iterable[Case]) -> list[tuple[Case, int]]:
        return sorted(((case, self.passes[case.name]) for case in cases), key=lambda pair: pair[1])
