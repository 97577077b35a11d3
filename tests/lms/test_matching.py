"""Rows are found by student number, and dates are read alike within a file."""

import pytest

from grader.lms import dates, gradescope, matching
from grader.lms.interface import Item
from grader.lms.sheets import Row
from grader.model.results import Origin
from grader.model.submission import Submission

METADATA = """
submission_1:
  :submitters:
  - {":name": Zed, ":sid": '00702', ":email": z@example.org}
  - {":name": Addie, ":sid": '701', ":email": a@example.org}
"""


def matched(rows, *submissions):
    words = {Row(cells, cells, "\n"): cells for cells in rows}
    return {row[0]: found.id for row, found in matching.by_identity(words, submissions).items()}


@pytest.mark.parametrize("written", ["00702", "702", "702.0"])
def test_each_member_is_found_by_number_however_a_spreadsheet_wrote_it(written):
    item = Item("submission_metadata.yml", False, False, lambda: METADATA)
    claim = gradescope.claim([item])["submission_1"]
    rows = [["Adelaide", "701"], ["Zedekiah", written], ["Zed", "703"]]
    found = matched(rows, Submission(claim.id, claim.name, origin=claim.origin))
    assert found == {"Adelaide": claim.id, "Zedekiah": claim.id}


def test_a_number_that_is_another_students_gives_nobody_the_grade():
    ada = Submission("a@example.org", "Ada", origin=Origin("gradescope", numbers=("702",)))
    assert matched([["Ada", "701", "a@example.org"], ["Ben", "702", "b@example.org"]], ada) == {}


def test_dates_of_both_orders_settle_nothing():
    orders = dates.possible_orders(["3/13/2026 9:05", "13/3/2026 9:05"])
    with pytest.raises(dates.UnclearDateError, match="told apart"):
        dates.read("3/7/2026 9:05", orders)
    assert len(dates.possible_orders(["2026-03-13 09:05", "13 March 2026, 22.10.05"])) == 2
