"""Made-up results, for tests of the reports that need no case to be run."""

from decimal import Decimal

from msgspec.structs import replace

from grader.model.judgement import Cause, Crash, Verdict
from grader.model.results import CaseResult, ExerciseResult, SubmissionResult
from grader.report.overview import Overview
from grader.review import symptoms


def case(name="one", verdict=Verdict.PASSED, message="", hidden=False, **more):
    score = {Verdict.PASSED: Decimal(1), Verdict.ERROR: None}.get(verdict, Decimal(0))
    return CaseResult(name, verdict, score, Decimal(1), hidden, 0.01, message, **more)


def wrong(name="one", answer="7", **more):
    facts = {"cause": Cause.WRONG_VALUE, "expected": "1", "got": answer} | more
    return case(name, Verdict.WRONG, f"expected 1, got {answer}", answer=answer, **facts)


def crashed(kind, text, name="one", missing="", inside="", **more):
    crash = Crash(kind, text, missing, inside)
    return case(
        name,
        Verdict.CRASHED,
        f"{kind}: {text}",
        cause=Cause.EXCEPTION,
        detail=kind,
        crash=crash,
        **more,
    )


def student(name, *cases, source="pass\n", mistake="", **more):
    """A result with its symptoms. It has an exercise for each that its cases name."""
    names = dict.fromkeys(case.exercise for case in cases)
    exercises = tuple(ExerciseResult(n, "answer.py", source, mistake=mistake) for n in names)
    result = SubmissionResult(name, cases, **{"exercises": exercises} | more)
    return replace(result, symptoms=symptoms.find(result, {}))


def overview_of(results):
    overview = Overview(results[0].max_score)
    for result in results:
        overview.add(result)
    return overview
