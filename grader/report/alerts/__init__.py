"""Finds what suggests a fault in the assignment's set-up, rather than in a student's work.

The overview gives `AlertFinder` each result. The terminal summary, the class page and
results.json show what it finds. Each module here looks for one family of faults.
"""

from collections import Counter

from grader.model.results import SubmissionResult
from grader.report.alerts.alert import Alert
from grader.report.alerts.cases import SuspectCases
from grader.report.alerts.causes import SharedCauses
from grader.report.alerts.paperwork import Paperwork

__all__ = ["Alert", "AlertFinder"]

_MOST_OF_A_KIND = 5  # alerts. The rest are still there to see, as symptoms.


class AlertFinder:
    """Call `add` with each student's result, and then `alerts`."""

    def __init__(self) -> None:
        self._class_size = 0
        self._families = Paperwork(), SuspectCases(), SharedCauses()

    def add(self, result: SubmissionResult) -> None:
        self._class_size += 1
        for family in self._families:
            family.add(result)

    def alerts(self) -> list[Alert]:
        """Those that concern the most students come first."""
        found = []
        for family in self._families:
            found += family.alerts(self._class_size)
        found.sort(key=lambda alert: -len(alert.students))

        kept = []
        kinds: Counter[str] = Counter()
        for alert in found:
            kinds[alert.kind] += 1
            if kinds[alert.kind] <= _MOST_OF_A_KIND:
                kept.append(alert)
        return kept
