"""JUnit XML for `grader export junit`: a test suite for each submission."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from grader.common import text
from grader.model.judgement import Verdict
from grader.model.results import CaseResult, SubmissionResult
from grader.report.results_json import Results


def render(results: Results) -> bytes:
    root = Element("testsuites", name=text.one_line(results.assignment))
    root.extend([_suite(result) for result in results.submissions])
    _add_counts(root)
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _suite(result: SubmissionResult) -> Element:
    student = text.one_line(result.id)
    suite = Element("testsuite", name=student)
    scores = {"score": result.score, "max_score": result.max_score}
    scores |= {f"rubric:{item.name}": item.points for item in result.rubric}
    if result.penalty and result.score is not None:
        scores["score_before_penalty"] = result.score_before_penalty
        scores["penalty"] = result.penalty.points
    properties = SubElement(suite, "properties")
    for name, points in scores.items():
        if points is not None:
            SubElement(properties, "property", name=name, value=text.number(points))
    for member in result.origin.members or ():
        SubElement(properties, "property", name="student", value=text.one_line(member.name))
    suite.extend([_test(student, case) for case in result.cases])
    for item in *result.unmarked, *result.disputed, *result.over_maximum:  # Or it looks complete.
        test = SubElement(suite, "testcase", classname=student, name=f"rubric:{item}")
        SubElement(test, "skipped", message="It waits for a marker.")
    _add_counts(suite)
    return suite


def _test(student: str, case: CaseResult) -> Element:
    test = Element("testcase", classname=student, name=case.name, time=f"{case.seconds:.3f}")
    if not case.passed:
        tag = "error" if case.verdict is Verdict.ERROR else "failure"
        first_line = case.message.partition("\n")[0]
        failure = SubElement(test, tag, type=case.verdict.value, message=first_line)
        failure.text = case.message_with_hint
        if not case.hidden:
            parts = case.about, case.input, case.message_with_hint
            failure.text = "\n".join(part for part in parts if part)
    if case.output:
        SubElement(test, "system-out").text = case.output
    return test


def _add_counts(element: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))
