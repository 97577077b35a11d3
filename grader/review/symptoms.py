"""Computes symptoms, which group the students who fail an exercise in the same way.

A TA writes a symptom's id in overrides.toml, so ids must be stable across runs and releases. An id
is a hash of facts about one submission. It never depends on the class or on a message's text.
A failed test's facts include its line number, so a results folder remembers the ids that it issued.
tests/review/test_symptoms.py pins the ids.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from grader.common import text
from grader.model.judgement import Cause, Crash, Verdict
from grader.model.results import CaseResult, ExerciseResult, SubmissionResult, Symptom

_WIDTH = 140  # of an exception's description
_DIFFERENCE_WIDTH = 90
_CASE_NAMES_WIDTH = 60
_QUOTED = re.compile(r"""(?<!\w)b?('[^']*'|"[^"]*")""")
_NUMBER = re.compile(r"(?<![\w.])(0x[0-9a-f]+|-?\d+(\.\d+)?(e[-+]?\d+)?)(?!\w)")
_CALLED_FUNCTION = re.compile(r"^[\w.<>]+\(\)(?= (takes|missing|got) )")
_ERROR_NUMBER = re.compile(r"^\[(Errno|WinError) \d+\] ")
_MISSING_FROM_MODULE = re.compile(r"(?:cannot import name|module '.*?' has no attribute) '(\w+)'")
_LINE_NUMBER = re.compile(r":\d+$")
_OPERATOR = re.compile(r"[<>=]{1,2}")
_TYPE_NAME = re.compile("NoneType|bool|bytes|dict|float|function|int|list|map|range|set|str|tuple")


class IssuedIds(NamedTuple):
    """The ids that a results folder has given out."""

    by_key: dict[str, str]  # by a hash that leaves out line numbers
    ids: set[str]


def find(
    result: SubmissionResult, case_ages: Mapping[str, int], issued: IssuedIds | None = None
) -> tuple[Symptom, ...]:
    """A symptom for each exercise with a failed case. The one with most such cases comes first.

    `case_ages` is 0 for the cases of the first grading, and more for those added since. A case
    that was added counts only if the older ones all pass, so adding it breaks up no group.
    New ids are added to `issued`.
    """
    issued = issued or IssuedIds({}, set())
    found = []
    for exercise in result.exercises:
        failed = [case for case in result.cases_of(exercise) if not case.passed]
        if not failed or any(case.verdict is Verdict.ERROR for case in failed):
            continue
        oldest = min(case_ages.get(case.name, 0) for case in failed)
        oldest_failed = [case for case in failed if case_ages.get(case.name, 0) == oldest]
        found.append((len(failed), _symptom(exercise, _most_common_failure(oldest_failed), issued)))
    found.sort(key=lambda pair: -pair[0])
    return tuple(symptom for _, symptom in found)


def answer_id(case: CaseResult) -> str:
    """The id of one wrong answer to one case, whatever else the student gets wrong, or "".

    A TA uses it in overrides.toml as they use a symptom's, to answer a "same answer" alert.
    """
    if case.verdict is not Verdict.WRONG or not case.answer:
        return ""
    return f"answer-{text.digest(case.name, case.answer)[:8]}"


def failure_facts(case: CaseResult) -> tuple[str, ...]:
    """A key that is equal for cases that failed in the same way. All wrong answers share one."""
    if case.crash and _is_undefined(case.crash):
        return case.crash.type, case.crash.missing
    if case.crash:
        return case.crash.type, case.crash.inside, _generic_text(case.crash)
    if case.verdict in (Verdict.WRONG, Verdict.TIMEOUT, Verdict.MEMORY):
        return (case.verdict.value,)
    return case.verdict.value, case.cause_label


def failure_words(case: CaseResult) -> str:
    """Describes a failure in a way that fits every case with the same `failure_facts`."""
    crash = case.crash
    if crash is None:
        return case.cause_label or case.verdict.value
    if _is_undefined(crash):
        return f"{crash.type}: {crash.missing} can't be found"
    words = f"{crash.type}: {_generic_text(crash)}".removesuffix(": ")
    words = text.shorten(text.one_line(words), _WIDTH)
    return f"{words} (raised inside {crash.inside})" if crash.inside else words


def difference_words(case: CaseResult) -> str:
    """How a wrong answer differs from the expected one, in one short line."""
    if case.cause is Cause.PASSES_A_DECOY:
        return case.cause_label
    words = text.one_line(case.summary or case.message.partition("\n")[0])
    is_heading = words.endswith(":")  # The details are on the lines that follow.
    if (is_heading or len(words) > _DIFFERENCE_WIDTH) and case.expected and case.got:
        return _expected_and_got(case.expected, case.got)
    if is_heading:
        words = text.one_line(" ".join(case.message.split()).removesuffix(":"))
    return text.shorten(words, _DIFFERENCE_WIDTH)


def _expected_and_got(expected: str, got: str) -> str:
    """Both values in one short line. Long ones are shown from just before they first differ."""
    expected, got = text.one_line(expected), text.one_line(got)
    room = _DIFFERENCE_WIDTH - len("expected , got ")
    start = text.first_difference(expected, got) - 10
    if len(expected) + len(got) > room and start > 3:
        expected, got = f"...{expected[start:]}", f"...{got[start:]}"
    expected = text.shorten(expected, max(room // 2, room - len(got)))
    return f"expected {expected}, got {text.shorten(got, room - len(expected))}"


def missing_name(crash: Crash) -> str:
    """The name that was not defined, or that a module did not have. Otherwise it is ""."""
    if crash.type == "NameError":
        return crash.missing
    found = _MISSING_FROM_MODULE.match(crash.text)
    return found[1] if found else ""


def _generic_text(crash: Crash) -> str:
    """An exception's text, without the values and names that differ between students."""
    if crash.type == "KeyError":
        return "a key that is not there"
    if crash.type == "RecursionError":
        return "the recursion went too deep"
    words = crash.text.partition("\n")[0][:500]
    if crash.type in ("AttributeError", "ImportError"):
        return words.partition(" (")[0]  # The names are the cause. A path may follow in brackets.
    words = _CALLED_FUNCTION.sub("a function", words)
    words = _ERROR_NUMBER.sub("", words)
    words = _QUOTED.sub(_mask_quoted, words)
    return _NUMBER.sub("N", words)


def _is_undefined(crash: Crash) -> bool:
    """Whether `missing` is the whole cause. An AttributeError's also needs the object's type."""
    return bool(crash.missing) and crash.type in ("NameError", "ModuleNotFoundError")


def _mask_quoted(quoted: re.Match[str]) -> str:
    """Replace quoted text with '...', unless it is a builtin type name or an operator."""
    inside = quoted[1][1:-1]
    if _TYPE_NAME.fullmatch(inside) or _OPERATOR.fullmatch(inside):
        return quoted[0]
    return "'...'"


def _most_common_failure(failed: Sequence[CaseResult]) -> list[CaseResult]:
    """The largest set of cases that failed in one way. Ties don't depend on the cases' order."""
    alike = defaultdict(list)
    for case in failed:
        alike[failure_facts(case)].append(case)
    return alike[max(sorted(alike), key=lambda facts: len(alike[facts]))]


def _symptom(exercise: ExerciseResult, cases: Sequence[CaseResult], issued: IssuedIds) -> Symptom:
    example = min(cases, key=lambda case: case.hidden)  # the first public one, if there is one
    facts = list(failure_facts(example))
    stable_facts = list(facts)
    words = failure_words(example)
    if example.verdict is Verdict.WRONG and not example.crash:
        # A world or a teacher's test gives no answer to compare, but it does give a cause.
        facts += sorted(f"{case.name}={case.answer or case.cause_label}" for case in cases)
        stable_facts += sorted(
            f"{case.name}={case.answer or _stable_cause(case)}" for case in cases
        )
        words = _describe_wrong_answers(example, cases)
    if exercise.mistake:
        words = f"known mistake: {exercise.mistake.removeprefix(exercise.name + '/')}"
    if exercise.name:
        words = f"{exercise.name}: {words}"
    label = re.sub(r"[^a-z0-9]", "", facts[0].lower())[:30] or "crashed"
    key = text.digest(exercise.name, *stable_facts)
    if key not in issued.by_key:
        usual = f"{label}-{text.digest(exercise.name, *facts)[:8]}"
        # After an edit to the tests, the same line number may belong to another assertion.
        issued.by_key[key] = f"{label}-{key[:8]}" if usual in issued.ids else usual
        issued.ids.add(issued.by_key[key])
    return Symptom(issued.by_key[key], words, example.name)


def _stable_cause(case: CaseResult) -> str:
    """Identifies a failed test by its source lines, which stay the same when it is moved."""
    if case.cause is Cause.TEST_FAILED and _LINE_NUMBER.search(case.detail):
        _heading, _, quoted = case.input.partition("\n")
        return quoted or case.detail
    return case.cause_label


def _describe_wrong_answers(example: CaseResult, cases: Sequence[CaseResult]) -> str:
    """Describe wrong answers by the failed cases' names, which usually hint at the cause."""
    in_order = [example, *(case for case in cases if case is not example)]
    if example.answer or example.cause_label == f"fails {example.name}":
        return f"fails {_case_names(in_order)} ({difference_words(example)})"
    label = example.cause_label
    words = f"{label} on {_case_names([case for case in in_order if case.cause_label == label])}"
    if example.cause is not Cause.PASSES_A_DECOY:
        words += f" ({difference_words(example)})"
    others = [case for case in cases if case.cause_label != label]
    if failed := [case for case in others if case.cause is not Cause.PASSES_A_DECOY]:
        words += f"; also fails {_case_names(failed)}"
    if cheated := [case for case in others if case.cause is Cause.PASSES_A_DECOY]:
        words += f"; {Cause.PASSES_A_DECOY} on {_case_names(cheated)}"
    return words


def _case_names(cases: Sequence[CaseResult]) -> str:
    names = [case.name.removeprefix(f"{case.exercise}/") for case in cases]
    listed = text.listing(names, len(names))
    if len(names) > 1 and len(listed) > _CASE_NAMES_WIDTH:
        return f"{names[0]} and {text.count(len(names) - 1, 'more case')}"
    return listed
