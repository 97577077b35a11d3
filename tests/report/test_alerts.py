"""Alerts point at the set-up, and stay quiet about students' ordinary mistakes."""

from decimal import Decimal

import pytest
from made_up import case, crashed, overview_of, student, wrong

from grader.model.judgement import Cause, Verdict
from grader.model.results import ExerciseResult, Timing
from grader.report import class_summary
from grader.report.overview import percent
from grader.review.overrides import Overrides
from grader.review.tables import DecisionFile, SymptomDecision

IPYTHON = crashed("ModuleNotFoundError", "No module named 'IPython'", missing="IPython")
NO_PNG = crashed("NameError", "name 'png' is not defined", missing="png")
IN_PNG = crashed("TypeError", "'float' object cannot be interpreted as an integer", inside="png")


def some(count, label, *cases, **more):
    return [student(f"{label}{number}", *cases, **more) for number in range(count)]


def alerts(*groups):
    return overview_of([result for group in groups for result in group]).alerts


def ordinary_mistakes():
    unset = crashed("NameError", "name 'total' is not defined", missing="total")
    none = crashed("AttributeError", "'NoneType' object has no attribute 'sort'", missing="sort")
    return [
        *some(7, "none", none),
        *some(20, "index", crashed("IndexError", "list index out of range")),
        *some(6, "scope", unset, source="def helper():\n    total = 0\n"),
        *some(5, "trial", crashed("FileNotFoundError", "No such file: 'a.png'", inside="images")),
        *some(9, "off", wrong(answer="2")),
        *some(25, "unfinished", wrong(answer="None", cause=Cause.NO_VALUE)),
        *some(8, "slow", case(verdict=Verdict.TIMEOUT)),
        student("typo", crashed("NameError", "name 'pritn' is not defined", missing="pritn")),
        student("own", crashed("ModuleNotFoundError", "No module named 'mine'", missing="mine")),
        student("misuse", crashed("ValueError", "rows differ in length", inside="png")),
    ]


def test_ordinary_mistakes_are_no_alert():
    assert alerts(some(110, "right", case()), ordinary_mistakes()) == []


def test_faults_of_the_set_up_are_found_among_them_largest_first():
    faults = some(2, "i", IPYTHON), some(6, "n", NO_PNG), some(7, "t", IN_PNG)
    found = alerts(some(110, "right", case()), ordinary_mistakes(), *faults)
    assert [(alert.kind, len(alert.students)) for alert in found] == [
        ("library", 7),
        ("missing name", 6),
        ("missing module", 2),
    ]
    assert "cannot be interpreted as an integer (raised inside png)" in found[0].message
    assert found[2].students == ("i0", "i1")


def test_the_cases_that_nearly_everyone_fails_are_one_alert():
    failures = [crashed("TypeError", "'str' and 'int'", name) for name in ("one", "two")]
    right = student("right", case("one"), case("two"), case("fair"))
    (alert,) = alerts([right], some(24, "s", *failures, case("fair")))
    assert "fails one and two. On one, 24 of 25 students fail" in alert.message
    assert len(alert.students) == 24


def test_students_who_hand_in_nothing_do_not_make_a_case_look_broken():
    nothing = some(30, "none", case(verdict=Verdict.INVALID), exercises=(ExerciseResult(),))
    assert [alert.kind for alert in alerts(nothing, some(2, "right", case()))] == ["no file"]


@pytest.mark.parametrize("right", [0, 20])
def test_an_answer_that_many_share_is_one_alert_however_many_cases_show_it(right):
    others = some(10, "other", wrong("one", "7"), wrong("two", "9"), mistake="rounds-up")
    (alert,) = alerts(some(right, "right", case("one"), case("two")), others)
    assert f"10 of {10 + right} students agree on an answer to one" in alert.message
    assert "also agree on two" in alert.message
    assert "list rounds-up under `accept`" in alert.message


def test_one_decision_reaches_all_who_share_an_answer_whatever_else_they_fail():
    everyone = [
        *some(12, "right", case("one"), case("two")),
        *some(6, "only", wrong("one", "7"), case("two")),
        *some(5, "both", wrong("one", "7"), wrong("two", "9")),
        *some(9, "other", wrong("one", "8"), case("two")),
    ]
    (alert,) = alerts(everyone)  # A case's second commonest answer is left to the symptoms.
    assert f"add points to the symptom {alert.symptom}" in alert.message
    decision = SymptomDecision(comment="Fair too.", add=Decimal(1))
    decided = Overrides({"": DecisionFile(symptom={alert.symptom: decision})})
    adjusted = [decided.apply(result) for result in everyone]
    helped = [result for result in adjusted if result.score == result.earned + 1]
    assert tuple(result.id for result in helped) == alert.students
    assert len(helped) == 11
    assert overview_of(adjusted).decisions[alert.symptom].comment == "Fair too."


@pytest.mark.parametrize(("right", "has_table"), [(20, True), (200, False)])
def test_the_terminal_starts_with_the_alerts_and_lists_only_a_small_class(right, has_table, capsys):
    class_summary.show(overview_of(some(right, "right", case()) + some(3, "i", IPYTHON)), [])
    printed = capsys.readouterr().out
    assert printed.split()[:4] == ["Alerts:", "3", "students", "import"]
    assert ("right7 " in printed) == has_table
    assert (f"Passed every case: {right}. Scored 0: 3." in printed) != has_table


def test_a_rule_that_many_break_is_an_alert():
    rule = case(verdict=Verdict.FORBIDDEN, cause=Cause.BROKEN_RULE, detail="uses math")
    assert alerts(some(20, "right", case()), some(3, "s", rule)) == []
    (alert,) = alerts(some(20, "right", case()), some(10, "s", rule))
    assert "10 students break the same rule: uses math" in alert.message


def test_unknown_times_are_one_alert_and_held_grades_come_first():
    late = student("late", case(), timing=Timing("2025-10-10"), holds=("marked late",))
    guessed = some(3, "s", case(), timing=Timing("2025-10-10"), doubts=("graded b.py",))
    absent = student("absent", case(), exercises=(ExerciseResult(),), timing=Timing("2025-10-10"))
    overview = overview_of([*guessed, absent, late])
    assert [len(alert.students) for alert in overview.alerts] == [3]
    assert [row.id for row in overview.needs_a_look] == ["late", "s0", "s1", "s2"]


def test_a_pass_rate_is_rounded_but_never_to_all_or_none():
    pairs = (0, 0), (0, 5), (1, 500), (1, 8), (2, 3), (499, 500), (5, 5)
    assert [percent(*pair) for pair in pairs] == [0, 0, 1, 13, 67, 99, 100]


def test_a_name_is_missing_however_it_was_asked_for():
    imported = crashed("ImportError", "cannot import name 'png' from 'm' (m.py)", missing="m")
    dotted = crashed("AttributeError", "module 'm' has no attribute 'png'", missing="png")
    (alert,) = alerts(
        some(30, "right", case()),
        [student("a", NO_PNG), student("b", imported), student("c", dotted)],
    )
    assert "3 students use the name png" in alert.message


def test_an_empty_result_is_an_answer_from_those_who_pass_other_cases():
    empty = wrong("two", "[]", cause=Cause.EMPTY_RESULT)
    right = some(20, "right", case("one"), case("two"))
    assert alerts(right, some(10, "s", wrong("one", "[]", cause=Cause.EMPTY_RESULT), empty)) == []
    (alert,) = alerts(right, some(10, "s", case("one"), empty))
    assert "agree on an answer to two" in alert.message
