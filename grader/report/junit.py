"""JUnit XML: a suite for each submission."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from grader.common import text
from grader.common.results import Verdict
from grader.report.results_json import Results


def render(results: Results) -> bytes:
    root = Element("testsuites", name=text.one_line(results.assignment))
    totals: Counter[str] = Counter()
    for result in results.submissions:
        name = text.one_line(result.id)
        suite = SubElement(root, "testsuite", name=name)
        properties = SubElement(suite, "properties")
        for key, points in ("score", result.score), ("max_score", result.max_score):
            if points is not None:
                SubElement(properties, "property", name=key, value=text.number(points))
        counts = Counter(tests=len(result.cases), failures=0, errors=0)
        for case in result.cases:
            test = SubElement(suite, "testcase", classname=name, name=case.name)
            test.set("time", f"{case.seconds:.3f}")
            if not case.passed:
                kind = "error" if case.verdict is Verdict.ERROR else "failure"
                counts[f"{kind}s"] += 1
                summary = case.message.partition("\n")[0]
                failure = SubElement(test, kind, type=case.verdict.value, message=summary)
                failure.text = case.message_with_hint
            if case.output:
                SubElement(test, "system-out").text = case.output
        suite.attrib.update({key: str(number) for key, number in counts.items()})
        totals.update(counts)
    root.attrib.update({key: str(number) for key, number in totals.items()})
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))
