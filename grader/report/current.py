"""Reads a results folder for an export, and refuses one whose grades are out of date."""

from pathlib import Path

from grader.common import text
from grader.common.errors import UsageError
from grader.engine import overrides, store
from grader.report import results_json
from grader.report.results_json import Results


def read(folder: Path) -> Results:
    """Totals must be equal everywhere, so a TA's decision has to reach the reports first."""
    results, decisions = results_json.read(folder), overrides.read(folder)
    if (folder / store.UNFINISHED).exists():
        raise UsageError("the last `grader grade` on this folder has not finished. Run it again")
    changed = [result.id for result in results.submissions if not decisions.are_applied_to(result)]
    if changed:
        raise UsageError(
            f"the override for {text.listing(changed, 3)} has changed. Run `grader grade` again"
        )
    return results
