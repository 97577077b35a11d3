"""The late policy: how it is written, how days are counted, and what they cost."""

import tomllib
from datetime import datetime
from decimal import Decimal

import pytest
from made_up import case, student, wrong

from grader.assignment import schema
from grader.common.errors import AssignmentError
from grader.model.judgement import Verdict
from grader.model.late import LatePolicy
from grader.model.results import Adjustment, Override
from grader.review import lateness

THREE_OF_FOUR = student("s", case("a"), case("b"), case("c"), wrong("d"))


def policy(due="2025-10-10T23:59:00", more='timezone = "Europe/Rome"\nper_day = 0.1'):
    return schema.validate(LatePolicy, tomllib.loads(f"due = {due}\n{more}"), "assignment.toml")


def late(handed_in, rules=None, result=THREE_OF_FOUR, **more):
    return lateness.apply(result, rules or policy(), datetime.fromisoformat(handed_in), **more)


@pytest.mark.parametrize(
    ("due", "handed_in", "days"),
    [
        ("2025-10-10T23:59:00", "2025-10-10 23:59", 0),
        ("2025-10-10T23:59:00", "2025-10-10 23:59:59.9", 0),
        ("2025-10-10T23:59:00", "2025-10-11 00:00", 1),
        ("2025-10-10T23:59:00", "2025-10-11 23:59:30", 1),
        ("2025-10-10T12:00:30", "2025-10-10 12:00:31", 1),
        ("2025-10-10", "2025-10-10 23:59:59.9", 0),
        ("2025-10-10T23:59:00", "2025-10-11 23:59", 1),
        ("2025-10-10T23:59:00", "2025-10-12 00:00", 2),
        ("2025-10-10T23:59:00", "2025-10-10 22:30Z", 1),
        ("2025-10-10T23:59:00Z", "2025-10-11 01:30", 0),
        ('"2025-10-10 23:59"', "2025-10-11 00:00", 1),
        ("2025-10-10", "2025-10-10 23:59:59", 0),
        ('"2025-10-10"', "2025-10-10 12:00", 0),
        # The clocks go back at 03:00 on 26 October, and forward at 02:00 on 30 March.
        ("2025-10-25T12:00:00", "2025-10-26 12:00", 1),
        ("2025-10-25T12:00:00", "2025-10-26 12:01", 2),
        ("2025-03-29T12:00:00", "2025-03-30 12:00", 1),
        ("2025-03-29T12:00:00", "2025-03-30 12:30", 2),
        ("2025-03-29T02:30:00", "2025-03-30 03:15", 1),
        ("2025-10-25T02:30:00", "2025-10-26 01:15Z", 1),
        ("2025-10-24T12:00:00", "2025-10-27 12:00", 3),
        ("2025-10-26T02:30:00", "2025-10-26 02:45", 0),
        ("2025-10-27T12:00:00", "2025-10-27 10:30Z", 0),
    ],
)
def test_each_day_begun_on_the_clock_counts(due, handed_in, days):
    result = late(handed_in, policy(due))
    assert result.timing.days_late == days
    assert result.score == 3 - days * Decimal("0.3")


def test_grace_cut_off_and_extension():
    rules = policy(more='timezone = "UTC"\nper_day = 0.25\ngrace_minutes = 10\ncutoff_days = 2')
    times = "11 00:09", "11 00:10", "12 23:59", "13 00:00"
    assert [late(f"2025-10-{time}", rules).score for time in times] == [3, 2.25, 1.5, 0]
    assert "past the cut-off" in late("2025-10-13 00:00", rules).penalty.reason
    assert late("2025-10-15 12:00", rules, extension=datetime(2025, 10, 15)).score == 2.25
    assert late("2026-01-01 00:00").score == 0


def test_the_reason_gives_the_times_on_the_courses_clock():
    assert late("2025-10-11 22:30Z").penalty.reason == (
        "Handed in 2025-10-12 00:30, which is 2 days late: it was due 2025-10-10 23:59. "
        "Each day begun costs 10% of the score."
    )


def test_added_points_are_penalised_but_a_fixed_score_or_no_score_is_not():
    def score(*cases, **more):
        return late("2025-10-11 12:00", result=student("s", *cases, **more)).score

    assert score(wrong(), adjustments=(Adjustment("", Decimal(1)),)) == Decimal("0.9")
    assert score(wrong(), override=Override(Decimal(1), "Ill.")) == 1
    assert score(case(verdict=Verdict.ERROR)) is None


def test_an_unknown_time_costs_nothing():
    result = lateness.apply(THREE_OF_FOUR, policy(), None)
    assert (result.score, result.penalty, result.timing.handed_in) == (3, None, "")


@pytest.mark.parametrize(
    ("due", "more", "complaint"),
    [
        ("2025-10-10", "per_day = 0.1", "say which `timezone`"),
        ("2025-10-10", 'per_day = 0.1\ntimezone = "Europe"', "not a time zone's name"),
        ("2025-10-10", 'per_day = 10\ntimezone = "UTC"', "such as 0.1 for 10%"),
        ("2025-10-10", 'per_day = nan\ntimezone = "UTC"', "per_day"),
        ('"10/11/2025"', 'per_day = 0.1\ntimezone = "UTC"', "due: write a date and a time"),
        ("2025-10-10", 'per_day = 0.1\ntime_zone = "UTC"', "Did you mean 'timezone'"),
    ],
)
def test_a_policy_that_could_be_misread_is_refused(due, more, complaint):
    with pytest.raises(AssignmentError, match=complaint):
        policy(due, more)
