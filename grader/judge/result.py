"""Judges a function's result, its value and its files, against one reading."""

from collections.abc import Sequence

from grader.assignment.model import Assignment, Reading
from grader.common import text, values
from grader.common.results import Verdict
from grader.judge import files, image
from grader.judge.judgement import Difference, Judgement
from grader.judge.value import Comparison, show
from grader.sandbox.endings import NoFile, Returned, Run


def agree(assignment: Assignment, expected: Reading, got: Reading) -> bool:
    """Whether two readings are alike. This draws and explains nothing, so it is quick."""
    tolerance = assignment.tolerance
    return (
        expected.failure == got.failure
        and Comparison(tolerance).same(values.decode(expected.value), values.decode(got.value))
        and expected.files.keys() == got.files.keys()
        and all(files.same(n, file, got.files[n], tolerance) for n, file in expected.files.items())
    )


def judge(
    assignment: Assignment, reading: Reading, returned: Returned, run: Run, explain: image.Explain
) -> Judgement:
    found = {"value": _value_difference(assignment, values.decode(reading.value), returned.value)}
    for name, expected in reading.files.items():
        got = run.files[name]
        found[f"./{name}" if name == "value" else name] = (
            files.difference(name, expected, got, assignment.tolerance, explain)
            if isinstance(got, bytes)
            else _no_file(name, got, run.stray_files)
        )
    parts = {part: difference is None for part, difference in found.items()}
    differences = [difference for difference in found.values() if difference]
    if not differences:
        return Judgement(Verdict.PASSED, parts=parts)
    return Judgement(
        Verdict.WRONG,
        message="\n".join(difference.message for difference in differences),
        cause=" and ".join(dict.fromkeys(difference.cause for difference in differences)),
        parts=parts,
        picture=next((d.picture for d in differences if d.picture), None),
    )


def _value_difference(assignment: Assignment, expected: object, got: object) -> Difference | None:
    if got is None and expected is not None:
        return Difference(
            f"{assignment.function} returned None; expected the {type(expected).__name__} "
            f"{show(expected)}. Does it end with `return`?",
            "no value",
        )
    return Comparison(assignment.tolerance).difference(expected, got, "result", assignment.labels)


def _no_file(name: str, why: NoFile, strays: Sequence[str]) -> Difference:
    if why is not NoFile.MISSING:
        return Difference(f"{name} {why.value}", "unreadable file")
    instead = f"You wrote {text.listing(strays, 3)} instead. " if strays else ""
    advice = "Save under the name that your function is given."
    return Difference(f"{name} is missing: it {why.value}. {instead}{advice}", "missing file")
