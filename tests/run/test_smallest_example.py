"""Which failure comes first, and what it shows of its input files."""

import pytest
from msgspec.structs import replace

from grader.model.assignment import Case
from grader.model.judgement import Judgement, Verdict
from grader.model.limits import Limits
from grader.model.observed import Observed, Step
from grader.model.ordering import smallest_first
from grader.run import transcript

CASE = Case("c", "call", None, "", Limits(), required_names=("f",))


def shown(inputs, verdict=Verdict.WRONG):
    observed = Observed(steps=[Step(">>> f('a.txt')")])
    return transcript.of(replace(CASE, inputs=inputs), observed, Judgement(verdict)).split("\n")[1:]


def test_cases_are_sorted_by_size_only_within_a_function():
    cases = [
        replace(CASE, name=f"{function}{size}", required_names=(function,), size=size)
        for function, size in [("helper", 9), ("main", 1), ("helper", 5)]
    ]
    assert [case.name for case in smallest_first(cases)] == ["helper5", "helper9", "main1"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_failure_shows_a_text_file(encoding):
    inputs = {"a.txt": "però\r\n\r\nsì\r\n".encode(encoding), "b.bin": b"\0\1", "folder/": b""}
    assert shown(inputs) == ["where a.txt contains:", "  però", "  ", "  sì"]
    assert shown(inputs, Verdict.PASSED) == []


def test_what_is_shown_of_files_is_capped():
    lines = shown({"words": b"w\n" * 50, "e": b"", "x": b"x", "a.txt": b"a\n" * 13})
    assert lines == [
        *["where a.txt contains:", *["  a"] * 12, "  ... and 1 more line"],
        *["where words contains:", *["  w"] * 3, "  ... and 47 more lines"],
        "where e is empty",
        "Not shown: x",
    ]
    assert len("".join(shown({"a.txt": (b"a" * 9000 + b"\n") * 20}))) < 1000
