"""Who fails alike, and the ids that a TA's comments hang on."""

import pytest
from made_up import case, crashed, overview_of, student, wrong
from msgspec.structs import replace

from grader.compare.matching import Matcher
from grader.compare.value import describe
from grader.model.assignment import Comparison
from grader.model.judgement import Cause, Verdict
from grader.review import symptoms


def symptom(*cases, **more):
    (found,) = student("anyone", *cases, **more).symptoms
    return found


def test_ids_never_change():
    """TAs have these in their overrides.toml. A new version has to give the very same ones."""
    ids = [
        symptom(crashed("TypeError", "'int' object is not iterable", inside="png")).id,
        symptom(crashed("NameError", "name 'png' is not defined", missing="png")).id,
        symptom(wrong("one", "7"), wrong("two", "8")).id,
        symptom(case(verdict=Verdict.TIMEOUT)).id,
        symptom(case(verdict=Verdict.INVALID, cause=Cause.DOES_NOT_COMPILE)).id,
        symptoms.answer_id(wrong("one", "7")),
    ]
    assert ids == [
        "typeerror-446df387",
        "nameerror-ec16d2f8",
        "wrong-ba2a5425",
        "timeout-d292570c",
        "invalid-ed10ef83",
        "answer-3f3165ca",
    ]


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        ("KeyError", "'rain'", "(3, 4)"),
        ("ValueError", "invalid literal with base 10: 'a'", 'invalid literal with base 10: "\'"'),
        ("UnboundLocalError", "local variable 'total' unset", "local variable 'n' unset"),
        ("TypeError", "walk() takes 1 argument but 2 were", "go() takes 1 argument but 3 were"),
        ("ValueError", "<Box at 0x7f01> is not in list", "<Box at 0x7fa2> is not in list"),
        ("ImportError", "cannot import name 'a' (/one/m.py)", "cannot import name 'a' (/two/m.py)"),
    ],
)
def test_a_students_own_names_and_values_split_no_group(kind, first, second):
    assert symptom(crashed(kind, first, line=3)) == symptom(crashed(kind, second, line=9))


def test_different_causes_are_different_symptoms_and_their_words_say_so():
    found = [
        symptom(crashed("TypeError", "'int' object is not iterable")),
        symptom(crashed("TypeError", "'NoneType' object is not iterable")),
        symptom(crashed("TypeError", "'int' object is not iterable", inside="png")),
        symptom(crashed("NameError", "name 'png' is not defined", missing="png")),
        symptom(crashed("NameError", "name 'math' is not defined", missing="math")),
        symptom(crashed("AttributeError", "'str' object has no attribute 'add'", missing="add")),
        symptom(crashed("AttributeError", "'list' object has no attribute 'add'", missing="add")),
        symptom(crashed("ImportError", "cannot import name 'png' from 'm' (m.py)", missing="m")),
        symptom(crashed("ImportError", "cannot import name 'draw' from 'm' (m.py)", missing="m")),
        symptom(wrong("one", "", cause=Cause.WORLD, detail="hit a wall")),
        symptom(wrong("one", "", cause=Cause.WORLD, detail="stopped too soon")),
        symptom(wrong("one", "7")),
        symptom(wrong("one", "8")),
        symptom(wrong("one", "7"), wrong("two", "7")),
        symptom(wrong("one", "7", exercise="other")),
    ]
    assert len({each.id for each in found}) == len({each.words for each in found}) == len(found)
    assert found[2].words == "TypeError: 'int' object is not iterable (raised inside png)"


def test_wording_order_and_a_new_known_mistake_leave_the_id_alone():
    cases = [wrong("one"), wrong("two"), crashed("KeyError", "1", "three")]
    reworded = [replace(each, message="altro", detail="altro") for each in reversed(cases)]
    named = symptom(*reworded, mistake="off-by-one")
    assert (named.id, named.words) == (symptom(*cases).id, "known mistake: off-by-one")


def test_an_added_case_counts_only_for_those_who_pass_the_older_ones():
    ages = {"one": 0, "new": 1}
    assert symptoms.find(student("a", wrong("one"), wrong("new")), ages) == (symptom(wrong()),)
    assert symptoms.find(student("b", case("one"), wrong("new")), ages) == (symptom(wrong("new")),)


def test_passing_and_the_graders_own_failure_are_no_symptom():
    assert student("a", case()).symptoms == ()
    assert student("a", wrong(), case("two", Verdict.ERROR)).symptoms == ()


def test_each_exercise_has_a_symptom_and_the_worst_comes_first():
    cases = [wrong("a/1", exercise="a"), wrong("b/1", exercise="b"), wrong("b/2", exercise="b")]
    assert [found.case for found in student("s", *cases).symptoms] == ["b/1", "a/1"]


def test_groups_that_agree_on_their_first_case_are_told_apart_by_another():
    everyone = [student(f"s{n}", wrong("one"), wrong("two", str(8 + n // 3))) for n in range(5)]
    start = "fails one and two (expected 1, got 7); on two, expected 1, got"
    assert [group.words for group in overview_of(everyone).shared_symptoms] == [
        f"{start} 8",
        f"{start} 9",
    ]


def test_a_wrong_answers_words_name_the_cases_and_give_the_difference_once():
    found = describe([1], [1, 2], "ls", Matcher(Comparison()))
    assert found.message == "ls: expected [1], got [1, 2] (should not have 2)"
    extra = replace(wrong("tie", "[1, 2]"), message=found.message, summary=found.summary)
    assert symptom(extra, wrong()).words == "fails tie and one (ls: expected [1], got [1, 2])"
    many = [wrong(f"a-rather-long-name-{number}") for number in range(5)]
    assert symptom(*many).words.startswith("fails a-rather-long-name-0 and 4 more cases (")


def test_exercises_that_fail_alike_share_one_remark():
    missing = {"verdict": Verdict.INVALID, "cause": Cause.NO_FILE}
    cases = [case(f"{name}/1", exercise=name, **missing) for name in "ac"]
    (row,) = overview_of([student("s", *cases, wrong("b/1", exercise="b"))]).rows
    assert row.remark == "a and c: no file to grade; b: fails 1 (expected 1, got 7)"


def test_only_the_tests_that_passed_a_decoy_are_named_for_it():
    cheat = case(
        "one", Verdict.WRONG, "this makes it wrong:\n    1 == 2", cause=Cause.PASSES_A_DECOY
    )
    plain = case(
        "two", Verdict.WRONG, "the test failed.", cause=Cause.TEST_FAILED, detail="fails at t.py:4"
    )
    assert symptom(cheat, plain).words == "passes a decoy on one; also fails two"
    assert symptom(plain, cheat).words == (
        "fails at t.py:4 on two (the test failed.); passes a decoy on one"
    )


def test_a_difference_never_ends_before_its_details():
    failed = case(
        "one",
        Verdict.WRONG,
        "the test failed:\n    not sorted",
        cause=Cause.TEST_FAILED,
        detail="fails",
    )
    assert symptoms.difference_words(failed) == "the test failed: not sorted"
