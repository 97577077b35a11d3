"""Serializes a notebook's tests for a kit or an autograder zip, which can't hold the master."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from grader.common import text
from grader.common.errors import AssignmentError
from grader.notebooks.model import NotebookTests, Question

_MIN_SECRET_LENGTH = 30  # A shorter line may well be in the students' notebook too.


def dump(tests: NotebookTests, for_students: bool) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_copy(tests, for_students)))


def load(path: Path) -> NotebookTests:
    try:
        return msgspec.json.decode(text.decode(path.read_bytes()), type=NotebookTests)
    except (OSError, msgspec.DecodeError) as error:
        raise AssignmentError(f"tests: {path.name} can't be read: {error}") from None


def digest(tests: NotebookTests, for_students: bool) -> str:
    """A hash that is the same for the original and for its copy."""
    return text.digest(msgspec.json.encode(_copy(tests, for_students)))


def secrets(tests: NotebookTests) -> dict[str, str]:
    """The code of each hidden check that no public one repeats, with a name for an error."""
    checks = tests.checks
    public = [check.code for check in checks if not check.hidden]
    return {
        check.code.strip(): f"the hidden test {check.name}"
        for check in checks
        if len(check.code) >= _MIN_SECRET_LENGTH
        and not any(check.code.strip() in code for code in public)
    }


def _copy(tests: NotebookTests, for_students: bool) -> NotebookTests:
    tests = replace(tests, home=".", notebook="", has_solutions=False, unused_files=(), warnings=())
    tests = replace(tests, solution="", sources=())
    if not for_students:
        return tests
    seed = tests.seed
    if seed and seed.student_value is not None:  # The grader's seed is a secret.
        seed = replace(seed, value=seed.student_value)
    questions = tuple(map(_public_part, tests.questions))
    if questions != tests.questions:  # The threshold is a share of the hidden points too.
        tests = replace(tests, threshold=None)
    return replace(tests, questions=questions, hidden_files={}, seed=seed)


def _public_part(question: Question) -> Question:
    public = tuple(check for check in question.checks if not check.hidden)
    if question.all_or_nothing and public != question.checks:  # as in `tables.py`
        public = tuple(replace(check, points=0.0) for check in public)
    return replace(question, checks=public)
